"""The words that let a table stand alone in a paper, and the label by which the paper refers to it."""

from collections.abc import Sequence

from fer_bench.analysis.boards import Board
from fer_bench.analysis.rows import LEAK_NOTE, Row

EVALS = "Evals counts distinct candidates, so a search that repeats some has fewer than its budget."

_PROTOCOLS = {
    "subject_kfold": "subject-independent cross-validation",
    "leave_one_subject_out": "leave-one-subject-out cross-validation",
    "official": "the official split",
    "lookalike_kfold": "cross-validation grouped by look-alikes",
    "duplicate_kfold": "cross-validation grouped by duplicates",
    "within_person_kfold": "within-person cross-validation",
    "cross_dataset": "cross-dataset testing",
    "stratified_kfold": "stratified cross-validation",
    "holdout": "random hold-out",
    "n_per_class": "random draws of a fixed number per class",
}


def protocol_in_words(board: Board) -> str:
    """With its folds and marks. The user's own protocol keeps its name."""
    kind = board.plan.protocol_kind
    return board.protocol.replace(kind, _PROTOCOLS.get(kind, kind), 1)


def tested_on(board: Board) -> str:
    row = board.listed[0]
    counts = f"{row.scores.tested_images:,} test images in {len(row.classes)} classes"
    return f"{board.plan.dataset}, with {counts}, under {protocol_in_words(board)}"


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
