"""Does a pipeline that was trained on one set work on another?"""

from collections.abc import Iterator

from fer_bench.analysis.boards import Board
from fer_bench.analysis.rows import Row
from fer_bench.analysis.studies.retested import SCORE_COLUMNS, counted_scores
from fer_bench.analysis.studies.study import Line, Metric, Question, RowLines, Study, with_interval
from fer_bench.analysis.wording import in_words
from fer_bench.results.schema import RowPlan


def _values(board: Board, row: Row) -> Iterator[Line]:
    """A row across two sets is a cell of the matrix. So is a row within one of those sets, on its leading protocol."""
    if row.complete and (sets := _sets_of(row.plan) or _own_cell(row)):
        counts = {"classes": len(row.classes), "tested_images": row.scores.tested_images}
        yield {"train": sets[0], "test": sets[1], **counted_scores(row.predictions()), **counts, "metric": board.metric}


def _sets_of(plan: RowPlan) -> tuple[str, str] | None:
    if plan.protocol_kind != "cross_dataset":
        return None
    # Earlier formats have only the two names joined.
    test = plan.tested_on or plan.dataset.rpartition(" to ")[2]
    return plan.dataset.removesuffix(f" to {test}"), test


def _own_cell(row: Row) -> tuple[str, str] | None:
    dataset, plans = row.plan.dataset, row.sweep.rows
    if not any(dataset in (_sets_of(plan) or ()) for plan in plans):
        return None
    leading = min((plan for plan in plans if plan.dataset == dataset), key=lambda plan: plan.leaks)
    return (dataset, dataset) if leading.protocol == row.plan.protocol else None


def _metrics(lines: Iterator[Line]) -> Iterator[Metric]:
    return (Metric(f"{line['train']} to {line['test']}", line[line["metric"]]) for line in lines)


def _answer(found: RowLines) -> str:
    board, row, (line,) = found
    if line["train"] == line["test"]:
        return ""
    return (
        f"Trained on {line['train']}, {row.name} scores {in_words(with_interval(line, board.metric))} on "
        f"{line['test']}, in the {line['classes']} classes that they share."
        f"{' That is not clearly above chance.' * row.is_near_chance}"
    )


STUDY = Study(
    _values,
    ["train", "test", *SCORE_COLUMNS, "classes", "tested_images", "metric"],
    _metrics,
    "Give the sweep two or more sets and `protocol: [default, cross_dataset]`, and run it to its end.",
    spans_boards=True,
    question=Question("Does it work on another set?", _answer),
)


def matrices(lines: list[Line]) -> dict[str, dict[tuple[str, str], Line]]:
    """By row name, the line of each pair of a training and a test set. Of several protocols, the first stands."""
    found: dict[str, dict[tuple[str, str], Line]] = {}
    for line in lines:
        found.setdefault(f"{line['pipeline']} / {line['sampler']}", {}).setdefault((line["train"], line["test"]), line)
    return found


def set_names(lines: list[Line]) -> tuple[list[str], list[str]]:
    """The training sets and the test sets, in one order, so that a set's own score lies on the diagonal."""
    order = list(dict.fromkeys(line[side] for line in lines for side in ("train", "test")))
    trains, tests = {line["train"] for line in lines}, {line["test"] for line in lines}
    return sorted(trains, key=order.index), sorted(tests, key=order.index)
