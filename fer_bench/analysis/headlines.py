"""The questions that a sweep answers, each in a sentence, starting with the one that it was run for."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from fer_bench.analysis.best import answer_sentences
from fer_bench.analysis.boards import Board
from fer_bench.analysis.papers.orderings import TestedOrdering, tested_orderings
from fer_bench.analysis.papers.replication import Replication, replications
from fer_bench.analysis.rows import LEAK_NOTE, Row
from fer_bench.analysis.samplers.comparison import Comparison, comparisons
from fer_bench.analysis.samplers.findings import Findings
from fer_bench.analysis.samplers.speed import SpeedUp
from fer_bench.analysis.selection import Selection, select
from fer_bench.analysis.studies import STUDIES
from fer_bench.analysis.wording import factor, in_points, in_words, percent
from fer_bench.core.plugins import is_import_path

# What a headline is about. That of a study is its name.
PAPER, SAMPLERS, PIPELINES = "paper", "samplers", "pipelines"
_MASKS = "masks"


class Headline(NamedTuple):
    topic: str
    # The set and protocol on which it was found.
    board: Board
    question: str
    # It is true on its own. `details` say more.
    answer: str
    details: str = ""


def headlines(boards: list[Board]) -> dict[str, list[Headline]]:
    """By data set, the most wanted first. A set with no complete row has none.

    A sweep does not state its purpose, so that is read from what it holds. A paper's claims on its own set come first,
    then masks, then samplers if the sweep varies little else, and otherwise the choice of a pipeline. No test score
    decides which row a headline is about.
    """
    by_dataset = defaultdict(list)
    for board in boards:
        by_dataset[board.plan.dataset].append(board)
    return {dataset: list(_of_dataset(own)) for dataset, own in by_dataset.items()}


def _of_dataset(boards: list[Board]) -> Iterator[Headline]:
    """Protocols that do not leak are first among `boards`."""
    orderings = tested_orderings(boards)
    claims = [each for each in replications(boards, orderings) if each.claim]
    yield from _paper(claims, [each for each in orderings if each.is_as_published])
    if not (selection := next(filter(None, map(select, boards)), None)):
        return
    board = selection.board
    masked = select(board, lambda plan: any(row.plan is plan and row.jobs[0].mask for row in board.rows))
    compared = _comparison(board, (masked or selection).row)
    if masked:
        yield from _study(_MASKS, board, compared.focus.row if compared else masked.row)
    samplers = [_samplers(compared)] if compared else []
    is_about_samplers = compared is not None and _is_the_purpose(compared)
    yield from samplers if is_about_samplers else []
    if not claims:
        yield from _paper([], [each for each in orderings if each.board is board and not each.is_as_published])
    yield _pipelines(selection)
    yield from [] if is_about_samplers else samplers
    for name in STUDIES:
        if name != _MASKS:
            yield from _study(name, board, selection.row)


def _paper(claims: list[Replication], orderings: list[TestedOrdering]) -> Iterator[Headline]:
    if not claims and not orderings:
        return
    is_own_set = bool(claims) or orderings[0].is_as_published
    question = "Are the paper's results reproduced?" if is_own_set else "Do the paper's orderings hold here?"
    # In the sweep's order, which starts with the paper's own method.
    claims = sorted(claims, key=lambda each: each.row.sweep.rows.index(each.row.plan))
    board = claims[0].board if claims else orderings[0].board
    first, *others = [*map(_claim, claims), *map(_ordering, orderings)]
    # A claim's own sentence speaks of a leak.
    notes = [LEAK_NOTE] if board.plan.leaks and not claims else []
    yield Headline(PAPER, board, question, first, " ".join([*others, *notes]))


def _claim(replication: Replication) -> str:
    row, values = replication.row, replication.values()
    words = (
        f"The claim of {percent(values['claimed'])}% is {replication.verdict}: {row.name} scores "
        f"{in_words(row.scores.accuracy)}"
    )
    if not row.plan.leaks:
        return f"{words}."
    fair = f", and {in_words(replication.fair.scores.accuracy)} on one that does not" if replication.fair else ""
    return f"{words} on a protocol that leaks{fair}."


def _ordering(tested: TestedOrdering) -> str:
    words = f'"{tested.values()["ordering"]}": {tested.verdict}'
    if tested.lead is None:
        return f"{words}."
    if isinstance(tested.lead, SpeedUp):
        estimated = ", estimated from a replay" * tested.values()["is_replayed"]
        return f"{words}, at {factor(tested.lead.value)} times the speed{estimated}."
    return f"{words}, at {in_points(tested.lead)}."


def _comparison(board: Board, chosen: Row) -> Comparison | None:
    """That of the chosen row's pipeline or, if that has nothing to tune, of the sweep's first that has."""
    found = {each.row: compared for compared in comparisons([board]) for each in compared.results}
    others = [] if chosen.jobs[0].mask else board.rows
    return next((found[row] for row in (chosen, *others) if row in found), None)


def _is_the_purpose(compared: Comparison) -> bool:
    """Whether the sweep has one pipeline, or else repeats its searches or brings a sampler of its own."""
    pipelines = {row.plan.pipeline_digest for row in compared.board.rows}
    return len(pipelines) == 1 or compared.has_runs or is_import_path(compared.focus.row.plan.sampler_kind)


def _samplers(compared: Comparison) -> Headline:
    findings, focus = Findings.of(compared), compared.focus.row.plan
    # With no grid to outrun, samplers have one budget, and what counts is how well they spend it.
    verdicts = [findings.cost_verdict, findings.runs_verdict]
    is_about_speed = compared.reference.row.plan.is_exhaustive or not findings.runs_verdict
    answer, details = verdicts if is_about_speed else reversed(verdicts)
    question = f"How does {focus.sampler} compare with the other samplers on {focus.pipeline}?"
    return Headline(SAMPLERS, compared.board, question, answer, details)


def _pipelines(selection: Selection) -> Headline:
    answer, details = answer_sentences(selection)
    is_contest = len(selection.wins) > 1 and not selection.is_among_samplers
    question = "Which row is best, and what will it score?" if is_contest else "What does it score?"
    return Headline(PIPELINES, selection.board, question, answer, details)


def _study(name: str, board: Board, row: Row) -> Iterator[Headline]:
    study = STUDIES[name]
    if study.question and (found := study.of_row(board, row)).lines and (answer := study.question.answer(found)):
        yield Headline(name, board, study.question.words, answer)
