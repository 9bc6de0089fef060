"""How did a network's training go? Loss and validation score by epoch, of the training that each job tested."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean

from fer_bench.analysis.boards import Board
from fer_bench.analysis.rows import Row
from fer_bench.analysis.studies.study import Line, Metric, Study
from fer_bench.results.training import Training

CURVES = ("loss", "validation_loss", "validation_score")


def epoch_lines(training: Training | None) -> list[Line]:
    if training is None:
        return []
    shared = training.model_dump(include={"validation_faces", "device", "threads"})
    return [
        {"epoch": number, **epoch._asdict(), "kept": number == training.kept_epoch, **shared}
        for number, epoch in enumerate(training.epochs, start=1)
    ]


def mean_curves(lines: Iterable[Line]) -> list[Metric]:
    """Over the jobs that had each epoch."""
    values = defaultdict[tuple[str, int], list[float]](list)
    for line in lines:
        for name in (name for name in CURVES if line[name] is not None):
            values[name, line["epoch"]].append(line[name])
    return [Metric(name, fmean(each), epoch) for (name, epoch), each in values.items()]


def _values(board: Board, row: Row) -> Iterator[Line]:
    for job in row.jobs:
        for line in epoch_lines(job.training):
            yield {"seed": job.seed, "fold": job.fold, **line}


STUDY = Study(
    _values,
    ["seed", "fold", "epoch", *CURVES, "cpu_seconds", "kept", "validation_faces", "device", "threads"],
    mean_curves,
    "Only a pipeline with a `network` is trained by epochs.",
)
