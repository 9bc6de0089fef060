"""The words that let a table stand alone in a paper, and the label by which the paper refers to it."""

from collections.abc import Sequence

from fer_bench.analysis.boards import Board
from fer_bench.analysis.rows import LEAK_NOTE, Row


def tested_on(board: Board) -> str:
    row = board.listed[0]
    counts = f"{row.scores.tested_images:,} test images, {len(row.classes)} classes"
    return f"{board.plan.dataset} ({counts}) under {board.protocol}"


def protocol_notes(board: Board) -> list[str]:
    return [*([LEAK_NOTE] if board.plan.leaks else []), *board.plan.protocol_notes]


def label(board: Board, table: str, *more: str) -> str:
    """It names the protocol only where the sweep has several for the set."""
    sweep, plan = board.rows[0].sweep, board.plan
    has_several = len({each.protocol for each in sweep.rows if each.dataset == plan.dataset}) > 1
    return " ".join([sweep.name, table, plan.dataset, plan.protocol_kind * has_several, *more])


def shortest_names(rows: Sequence[Row]) -> dict[Row, str]:
    """The pipeline or the sampler alone, if that tells them apart."""
    pipelines = {row.plan.pipeline for row in rows}
    if len(pipelines) == len(rows):
        return {row: row.plan.pipeline for row in rows}
    if len(pipelines) == 1:
        return {row: row.plan.sampler for row in rows}
    return {row: row.name for row in rows}
