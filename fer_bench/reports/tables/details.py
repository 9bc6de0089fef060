"""The tables behind a leaderboard row: its classes, people, predictions, jobs and candidates."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fer_bench.analysis import breakdown
from fer_bench.analysis.boards import Board
from fer_bench.analysis.predictions import interval_values
from fer_bench.analysis.rows import Row
from fer_bench.reports import tables
from fer_bench.reports.tables import Column, Printout, Section

MOST_MATRIX_CLASSES = 12
_COUNTS = "An image counts once for each seed and repeat that tested it."


class Detail(NamedTuple):
    """A table that each row has. It is also a frame of `load_results`, and a choice of `fer-bench show`."""

    title: str
    columns: list[Column]
    values: Callable[[Row], Iterable[dict[str, Any]]]
    notes: Callable[[Row], list[str]] = lambda row: []

    def rows(self, row: Row) -> list[dict[str, Any]]:
        names = row.names()
        return [names | values for values in self.values(row)]

    def section(self, row: Row) -> Section:
        return _section(self.title, row, self.columns, self.rows(row), self.notes(row))

    def printout(self, rows: list[Row]) -> Printout:
        sections = [self.section(row) for row in rows]
        return Printout(sections, [each for section in sections for each in section.rows])


def confusion(row: Row) -> Section:
    """The matrix or, for many classes, a list of its cells that are mistakes."""
    counts, classes = breakdown.confusion_counts(row), row.classes
    if len(classes) <= MOST_MATRIX_CLASSES:
        keys = [f"as {label}" for label in classes]
        columns = [tables.text("True", "label"), *map(tables.number, classes, keys)]
        rows = [
            {"label": label, **dict(zip(keys, line, strict=True))}
            for label, line in zip(classes, counts.tolist(), strict=True)
        ]
        notes = [f"Columns are the predicted classes. {_COUNTS}"]
        return replace(_section("Confusion matrix", row, columns, rows, notes), is_matrix=True)
    wrong = [(true, called) for true, called in zip(*np.nonzero(counts), strict=True) if true != called]
    rows = [
        {"label": classes[true], "predicted": classes[called], "count": int(counts[true, called])}
        for true, called in sorted(wrong, key=lambda cell: -counts[cell])
    ]
    columns = [_TRUE, _PREDICTED, tables.high_first(tables.number("Count", "count"))]
    return _section("Confusions", row, columns, rows, [f"The matrix's cells that hold mistakes. {_COUNTS}"])


def differences(board: Board, row: Row) -> Section:
    """A complete row against each other one on its board: an ablation table."""
    rows = []
    for other in board.ranked:
        if other is not row:
            found = board.difference(row, other)
            rows.append(
                {
                    **other.names(),
                    board.score_name: board.score(other),
                    **interval_values("difference", found),
                    "p": found.p_value,
                    "corrected_p": board.p_value(row, other),
                }
            )
    columns = [
        tables.text("Other pipeline", "pipeline"),
        tables.text("Sampler", "sampler"),
        tables.interval("Difference", "difference", sign="+"),
        tables.share("Other %", board.score_name),
        tables.p_value("p", "p"),
        tables.p_value("Holm p", "corrected_p"),
    ]
    metric, score = tables.METRIC_NAMES[board.metric].words, tables.percent(board.score(row))
    note = (
        f"Points of {metric} by which {row.name} ({score}%) is above the other row, on the same test images, with the "
        "95% interval. Holm p is corrected for every pair of rows."
    )
    return _section("Paired differences", row, columns, rows, [note])


def _section(title: str, row: Row, columns: list[Column], rows: list[dict[str, Any]], notes: list[str]) -> Section:
    unfinished = [] if row.complete else [f"Only {len(row.jobs)} of {len(row.plan.job_ids)} jobs have finished."]
    full_title = f"{title} of {row.name} on {row.plan.dataset}: {row.plan.protocol}"
    notes = [*notes, *unfinished, *row.notes]
    return Section(full_title, columns, rows, notes, row.plan.dataset, is_fitted=True, heading=title)


def _subject_notes(row: Row) -> list[str]:
    if breakdown.has_numbered_subjects(row):
        return ["People are numbered, because the release that wrote these results did not store their ids."]
    return [] if row.data.subjects or row.data.identity else ["The set has no subject ids."]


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
                "state": "failed" if at in history.failures else "stopped" if at in stopped else "scored",
                "chosen": at == best,
                "failure": history.failures.get(at),
                "seconds": history.seconds[at],
                "replayed": row.is_replayed,
                **{f"param_{name}": value for name, value in history.candidate(at).items()},
            }


def _parameters_tried(values: tables.Values) -> str:
    return tables.parameters({key.removeprefix("param_"): values[key] for key in values if key.startswith("param_")})


_TRUE, _PREDICTED = tables.text("True", "label"), tables.text("Predicted", "predicted")
_JOB = [tables.number("Seed", "seed", str), tables.number("Fold", "fold", str)]
_IMAGE = [tables.text("Image", "image"), tables.text("Person", "subject"), _TRUE, _PREDICTED, *_JOB]

DETAILS = {
    "per_class": Detail(
        "Classes",
        [
            tables.text("Class", "label"),
            tables.share("Precision %", "precision"),
            tables.share("Recall %", "recall"),
            tables.share("F1 %", "f1"),
            tables.number("Tested", "tested"),
        ],
        lambda row: (each._asdict() for each in breakdown.by_class(row)),
    ),
    "per_subject": Detail(
        "People",
        [
            tables.text("Person", "subject"),
            tables.share("Accuracy %", "accuracy"),
            tables.number("Correct", "correct"),
            tables.number("Tested", "tested"),
        ],
        lambda row: (each._asdict() for each in breakdown.by_subject(row)),
        _subject_notes,
    ),
    "predictions": Detail("Predictions", _IMAGE, lambda row: (each._asdict() for each in breakdown.by_image(row))),
    "mistakes": Detail(
        "Mistakes", _IMAGE, lambda row: (each._asdict() for each in breakdown.by_image(row) if not each.correct)
    ),
    "jobs": Detail(
        "Jobs",
        [
            *_JOB,
            tables.share("Accuracy %", "accuracy"),
            tables.share("Tuning %", "tuning_score"),
            tables.number("Evals", "evaluations"),
            tables.number("Search CPU s", "search_seconds", tables.seconds),
            Column("Best parameters", lambda values: tables.parameters(values["best_params"])),
        ],
        _jobs,
    ),
    "candidates": Detail(
        "Candidates",
        [
            *_JOB,
            tables.number("Proposal", "proposal"),
            tables.share("Tuning %", "tuning_score"),
            tables.text("State", "state"),
            Column("Parameters", _parameters_tried),
        ],
        _candidates,
        lambda row: ["These are scores on the inner folds, and are not results."],
    ),
}
