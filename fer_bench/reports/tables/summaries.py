"""Which tables `run` and `report` print. `brief` is for a terminal, where the answer should not be buried."""

from fer_bench.analysis.boards import Board
from fer_bench.analysis.headlines import PIPELINES, Headline, headlines
from fer_bench.reports.tables import Printout, Section
from fer_bench.reports.tables.best import best
from fer_bench.reports.tables.comparison import comparison
from fer_bench.reports.tables.leaderboard import leaderboard
from fer_bench.reports.tables.replication import replication


def after_run(boards: list[Board], brief: bool) -> Printout:
    """In brief, it starts with the page's first answer for each set. Programs get the leaderboard's rows."""
    leads, papers = _leads(boards), replication(boards).sections
    shown = _without_leaking_twins(boards) if brief else boards
    standings, samplers, pointers = leaderboard(shown, brief), comparison(shown).sections, []
    if brief and samplers and len({row.plan.pipeline for board in boards for row in board.rows}) > 1:
        samplers = []
        pointers.append("`fer-bench compare` sets the samplers against each other.")
    if len(shown) < len(boards):
        pointers.append("`fer-bench leaderboard` and `compare` also have the protocols that leak.")
    is_about_pipelines = all(lead.topic == PIPELINES for lead in leads)
    first, second = (standings.sections, samplers) if is_about_pipelines else (samplers, standings.sections)
    sections = [*first, *second, *papers]
    sections[-1].advice += pointers
    return Printout(sections, standings.rows, _answers(leads, sections) if brief else {})


def of_report(boards: list[Board], brief: bool) -> Printout:
    """Programs get the rows of the replication and leakage tables."""
    papers, chosen = replication(boards), best(boards)
    others = [] if brief else [*leaderboard(boards).sections, *comparison(boards).sections]
    sections = [*(chosen.sections if chosen.rows else []), *others, *papers.sections]
    answers = _answers(_leads(boards), sections) if brief and sections else {}
    return Printout(sections, papers.rows, answers)


def _leads(boards: list[Board]) -> list[Headline]:
    return [found[0] for found in headlines(boards).values() if found]


def _answers(leads: list[Headline], sections: list[Section]) -> dict[str, str]:
    """A table's answer moves up whole if a lead is its start. Nothing moves if the first table has the only lead."""
    if len(leads) == 1 and sections[0].answer.startswith(leads[0].answer):
        return {}
    answers = {}
    for lead in leads:
        own = (each for each in sections if each.dataset == lead.board.plan.dataset)
        if section := next((each for each in own if each.answer.startswith(lead.answer)), None):
            answers[section.title], section.answer = section.answer, ""
        else:
            answers[f"{lead.board.title}. {lead.question}"] = lead.answer
    return answers


def _without_leaking_twins(boards: list[Board]) -> list[Board]:
    """The leakage table has the score of each leaking row that was also tested with people apart."""
    fair = {(row.plan.dataset, row.name) for board in boards if not board.plan.leaks for row in board.ranked}
    return [
        board
        for board in boards
        if not (board.plan.leaks and all(row.complete and (row.plan.dataset, row.name) in fair for row in board.rows))
    ]
