"""Does a row serve all poses, sexes or sessions alike?"""

from collections.abc import Iterator

import numpy as np

from fer_bench.analysis.boards import Board
from fer_bench.analysis.predictions import PooledPredictions, interval_values
from fer_bench.analysis.rows import Row
from fer_bench.analysis.studies.study import Line, Metric, Question, RowLines, Study
from fer_bench.analysis.wording import percent
from fer_bench.core.arrays import Array
from fer_bench.datasets.files.tree import natural_key
from fer_bench.metrics.gaps import largest_gap
from fer_bench.metrics.scores import Tally

# The value of faces of which the set does not tell. They are in no gap.
NOT_GIVEN = "(not given)"


def _values(board: Board, row: Row) -> Iterator[Line]:
    """A group's lines hold each counted prediction once."""
    for group in row.jobs[0].tested.attributes:
        if all(group in job.tested.attributes for job in row.jobs):
            predictions = row.predictions()
            values = np.concatenate([job.tested.attributes[group] for job in row.jobs])
            found = set(values[predictions.counted].tolist())
            gap = _gap(predictions, values, known := sorted(found - {""}, key=natural_key))
            for value in [*known, *found.intersection([""])]:
                scores = _scores(predictions, predictions.counted & (values == value))
                yield {"group": group, "value": value or NOT_GIVEN, **scores, **gap}


def _scores(predictions: PooledPredictions, kept: Array) -> Line:
    truth, predicted, people = predictions.truth[kept], predictions.predicted[kept], predictions.groups[kept]
    accuracy = Tally.of(truth, predicted, people).estimate("accuracy", len(np.unique(predictions.positions[kept])))
    return {"tested": len(truth), "correct": int((truth == predicted).sum()), **interval_values("accuracy", accuracy)}


def _gap(predictions: PooledPredictions, values: Array, known: list[str]) -> Line:
    if len(known) < 2:
        return {**interval_values("gap", None), "best": None, "worst": None}
    kept = predictions.counted & (values != "")
    names, numbers = np.unique(values[kept], return_inverse=True)
    gap = largest_gap((predictions.truth == predictions.predicted)[kept], numbers, predictions.groups[kept])
    return {**interval_values("gap", gap.size), "best": str(names[gap.best]), "worst": str(names[gap.worst])}


def _metrics(lines: Iterator[Line]) -> Iterator[Metric]:
    gaps: Line = {}
    for line in lines:
        yield Metric(f"{line['group']}/{line['value']}/accuracy", line["accuracy"])
        gaps |= {f"{line['group']}/{name}": line[name] for name in interval_values("gap", None)}
    yield from (Metric(*each) for each in gaps.items())


def _answer(found: RowLines) -> str:
    gaps = {line["group"]: line for line in found.lines if line["best"]}
    clear = [
        f"by {group}, where {line['best']} leads {line['worst']} by {percent(line['gap'])} points"
        for group, line in gaps.items()
        if line["gap_low"] > 0
    ]
    if clear:
        return f"The accuracy of {found.row.name} clearly differs {'; and '.join(clear)}."
    return f"The accuracy of {found.row.name} shows no clear gap by {' or '.join(gaps)}." if gaps else ""


STUDY = Study(
    _values,
    [
        *("group", "value", "tested", "correct"),
        *interval_values("accuracy", None),
        *interval_values("gap", None),
        *("best", "worst"),
    ],
    _metrics,
    "The sets tell nothing of pose, sex, session or light. List the images in a manifest with such a column, name it "
    "as in `groups: [site]` among the set's keys, and run the sweep again.",
    question=Question("Does it serve all groups alike?", _answer),
)
