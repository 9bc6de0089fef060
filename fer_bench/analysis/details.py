"""What lies behind a leaderboard row: its classes, people, predictions, jobs and candidates."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fer_bench.analysis.breakdown import ImageResult, SubjectResult, by_class, by_image, by_subject, confusion_counts
from fer_bench.analysis.rows import Row

MOST_MATRIX_CLASSES = 12


class Detail(NamedTuple):
    """A frame to which each leaderboard row adds lines of its own."""

    values: Callable[[Row], Iterable[dict[str, Any]]]
    # Those that the frame has even when it has no lines.
    columns: Sequence[str] = ()

    def lines(self, row: Row) -> list[dict[str, Any]]:
        names = row.names()
        return [names | values for values in self.values(row)]


def confusion_lines(row: Row) -> list[dict[str, Any]]:
    """The matrix or, for many classes, its cells that hold mistakes, the fullest first."""
    counts, classes = confusion_counts(row), row.classes
    if len(classes) <= MOST_MATRIX_CLASSES:
        return [
            {"label": label, **{f"as {called}": count for called, count in zip(classes, line, strict=True)}}
            for label, line in zip(classes, counts.tolist(), strict=True)
        ]
    wrong = [(true, called) for true, called in zip(*np.nonzero(counts), strict=True) if true != called]
    return [
        {"label": classes[true], "predicted": classes[called], "count": int(counts[true, called])}
        for true, called in sorted(wrong, key=lambda cell: -counts[cell])
    ]


def _jobs(row: Row) -> Iterator[dict[str, Any]]:
    timing = {"alone_is_estimated": row.alone_is_estimated, "replayed": row.is_replayed}
    for job in row.jobs:
        yield {"seed": job.seed, "fold": job.fold, **job.values(), **timing, "best_params": job.best_params}


def _candidates(row: Row) -> Iterator[dict[str, Any]]:
    for job in row.jobs:
        history = row.store.record(job.id).outcome.history
        stopped, best = set(history.stopped), history.best_position()
        for at, score in enumerate(history.scores):
            yield {
                "seed": job.seed,
                "fold": job.fold,
                "proposal": at + 1,
                "tuning_score": score,
                **({"fitness": history.fitness[at]} if history.fitness else {}),
                "state": "failed" if at in history.failures else "stopped" if at in stopped else "scored",
                "chosen": at == best,
                "failure": history.failures.get(at),
                "seconds": history.seconds[at],
                "replayed": row.is_replayed,
                **{f"param_{name}": value for name, value in history.candidate(at).items()},
            }


# Each is a frame of `load_results` and a choice of `fer-bench show`. reports/tables/details.py says how it looks.
DETAILS = {
    "per_class": Detail(lambda row: (each._asdict() for each in by_class(row))),
    "per_subject": Detail(lambda row: (each._asdict() for each in by_subject(row)), SubjectResult._fields),
    "predictions": Detail(lambda row: (each._asdict() for each in by_image(row))),
    "mistakes": Detail(lambda row: (each._asdict() for each in by_image(row) if not each.correct), ImageResult._fields),
    "jobs": Detail(_jobs),
    "candidates": Detail(_candidates, ["seed", "fold", "proposal", "tuning_score", "state"]),
}
