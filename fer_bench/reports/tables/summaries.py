"""Which tables `run` and `report` print. `brief` is for a terminal, where the answer should not scroll away."""

from fer_bench.analysis.boards import Board
from fer_bench.reports.tables import Printout
from fer_bench.reports.tables.best import best
from fer_bench.reports.tables.comparison import comparison
from fer_bench.reports.tables.leaderboard import leaderboard
from fer_bench.reports.tables.replication import replication


def after_run(boards: list[Board], brief: bool) -> Printout:
    """Programs get the leaderboard's rows."""
    printout, samplers = leaderboard(boards, brief), comparison(boards).sections
    compared = {row.plan.pipeline for board in boards for row in board.rows}
    # A sweep of one pipeline, or of a paper, is about its samplers. In any other they are an aside.
    if brief and samplers and len(compared) > 1 and not boards[0].rows[0].sweep.citation:
        printout.sections[-1].notes.append("`fer-bench compare` sets the samplers against each other.")
    else:
        printout.sections += samplers
    printout.sections += replication(boards).sections
    return printout


def of_report(boards: list[Board], brief: bool) -> Printout:
    """Programs get the rows of the replication and leakage tables."""
    printout = replication(boards)
    chosen = [section for section in best(boards).sections if section.rows]
    others = [] if brief else [*leaderboard(boards).sections, *comparison(boards).sections]
    return Printout([*chosen, *others, *printout.sections], printout.rows)
