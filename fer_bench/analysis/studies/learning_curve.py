"""How does a row's score grow with its training people?"""

from collections.abc import Iterator

from fer_bench.analysis.boards import Board
from fer_bench.analysis.predictions import PooledPredictions
from fer_bench.analysis.rows import Row
from fer_bench.analysis.studies.retested import DROP_COLUMNS, SCORE_COLUMNS, counted_scores, drop_values, retested
from fer_bench.analysis.studies.study import Line, Metric, Question, RowLines, Study, with_interval
from fer_bench.analysis.wording import in_points, percent
from fer_bench.results.schema import RowPlan


def _values(board: Board, row: Row) -> Iterator[Line]:
    """A line for each size whose jobs have all finished, and last the row itself."""
    if not (row.complete and (smaller := row.sweep.smaller_than(row.plan))):
        return
    whole, finished = row.predictions(), row.store.finished_ids()

    def line(plan: RowPlan, predictions: PooledPredictions) -> Line:
        sizes = plan.training.model_dump(include={"images", "people"}) if plan.training else {}
        scores = counted_scores(predictions) | drop_values(whole, predictions, board.metric)
        return {"train_size": plan.train_size, **sizes, **scores}

    for plan in smaller:
        if finished.issuperset(plan.job_ids):
            yield line(plan, retested(whole, (row.store.record(job_id).outcome.test for job_id in plan.job_ids)))
    yield line(row.plan, whole)


def _metrics(lines: Iterator[Line]) -> Iterator[Metric]:
    """The step is the number of training images."""
    return (Metric(line["metric"], line[line["metric"]], line["images"]) for line in lines)


def _answer(found: RowLines) -> str:
    board, row, lines = found
    least, whole = lines[0], lines[-1]
    if least is whole:
        return ""
    return (
        f"With {100 * least['train_size']:g}% of its training fold, {row.name} scores {percent(least[board.metric])}% "
        f"in place of {percent(whole[board.metric])}%. The rest brings {in_points(with_interval(least, 'drop'))}."
    )


STUDY = Study(
    _values,
    ["train_size", "images", "people", *SCORE_COLUMNS, *DROP_COLUMNS],
    _metrics,
    "Add a line such as `train_sizes: [0.25, 0.5]` to the sweep, and run it to its end.",
    question=Question("How much data does it need?", _answer),
)
