"""The tables behind a leaderboard row: its classes, people, predictions, jobs and candidates."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from fer_bench.analysis.boards import Board
from fer_bench.analysis.breakdown import has_numbered_subjects
from fer_bench.analysis.details import DETAILS, MOST_MATRIX_CLASSES, confusion_lines
from fer_bench.analysis.rows import Row
from fer_bench.analysis.studies import STUDIES
from fer_bench.reports import tables
from fer_bench.reports.tables import Column, Section, captions
from fer_bench.reports.tables.studies import sections_of

_COUNTS = "An image counts once for each seed and repeat that tested it."


class DetailTable(NamedTuple):
    """How a frame of `DETAILS` is shown."""

    title: str
    # How a paper's caption starts.
    caption: str
    columns: list[Column]
    notes: Callable[[Row], list[str]] = lambda row: []
    # Whether the page has it among that row's tables.
    is_on_page: Callable[[Row], bool] = lambda row: False
    # What draws a row's figures of it for the page. It is an import path, so that `show` need not load Matplotlib.
    figures: str | None = None


def detail(name: str, row: Row) -> Section:
    table = TABLES[name]
    return _section(table.title, table.caption, row, table.columns, DETAILS[name].lines(row), table.notes(row))


def page_tables(board: Board, row: Row) -> list[Section]:
    sections = [confusion(row), *(detail(name, row) for name, table in TABLES.items() if table.is_on_page(row))]
    differences = STUDIES["differences"].of_row(board, row)
    return [*sections, *sections_of("differences", [differences])] if differences.lines else sections


def confusion(row: Row) -> Section:
    rows = confusion_lines(row)
    if len(row.classes) <= MOST_MATRIX_CLASSES:
        columns = [_TRUE, *tables.grouped("Predicted", (tables.number(label, f"as {label}") for label in row.classes))]
        notes = [f"Columns are the predicted classes. {_COUNTS}"]
        return replace(_section("Confusion matrix", "The confusion matrix", row, columns, rows, notes), is_matrix=True)
    columns = [_TRUE, _PREDICTED, tables.high_first(tables.number("Count", "count"))]
    notes = [f"The matrix's cells that hold mistakes. {_COUNTS}"]
    return _section("Confusions", "The confusions", row, columns, rows, notes)


def _section(
    title: str, caption: str, row: Row, columns: list[Column], rows: list[dict[str, Any]], notes: list[str]
) -> Section:
    unfinished = [] if row.complete else [f"Only {len(row.jobs)} of {len(row.plan.job_ids)} jobs have finished."]
    full_title = f"{title} of {row.name} on {row.plan.dataset}: {row.plan.protocol}"
    notes = [*notes, *unfinished, *row.notes]
    board = Board([row])
    return Section(
        full_title,
        columns,
        rows,
        notes,
        row.plan.dataset,
        is_fitted=True,
        heading=title,
        caption=f"{caption} of {row.name} on {captions.tested_on(board)}.",
        label=captions.label(board, title, row.name),
    )


def _subject_notes(row: Row) -> list[str]:
    if has_numbered_subjects(row):
        return ["People are numbered, because the release that wrote these results did not store their ids."]
    return [] if row.data.subjects or row.data.identity else ["The set has no subject ids."]


def _parameters_tried(values: tables.Values) -> str:
    return tables.parameters({key.removeprefix("param_"): values[key] for key in values if key.startswith("param_")})


_TRUE, _PREDICTED = tables.text("True", "label"), tables.text("Predicted", "predicted")
_JOB = [tables.number("Seed", "seed", str), tables.number("Fold", "fold", str)]
_IMAGE = [tables.text("Image", "image"), tables.text("Person", "subject"), _TRUE, _PREDICTED, *_JOB]

TABLES = {
    "per_class": DetailTable(
        "Classes",
        "The scores for each class",
        [
            tables.text("Class", "label"),
            tables.share("Precision %", "precision"),
            tables.share("Recall %", "recall"),
            tables.share("F1 %", "f1"),
            tables.number("Tested", "tested"),
        ],
        is_on_page=lambda row: True,
        figures="fer_bench.reports.figures.row_figures:class_rocs",
    ),
    "per_subject": DetailTable(
        "People",
        "The accuracy for each person",
        [
            tables.text("Person", "subject"),
            tables.share("Accuracy %", "accuracy"),
            tables.number("Correct", "correct"),
            tables.number("Tested", "tested"),
        ],
        _subject_notes,
        # In an identity set the people are the classes.
        is_on_page=lambda row: bool(row.data.subjects) and not row.data.identity,
    ),
    "predictions": DetailTable("Predictions", "The predictions", _IMAGE),
    "mistakes": DetailTable("Mistakes", "The mistakes", _IMAGE),
    "jobs": DetailTable(
        "Jobs",
        "The scores and chosen parameters in each fold",
        [
            *_JOB,
            tables.share("Accuracy %", "accuracy"),
            tables.share("Tuning %", "tuning_score"),
            tables.number("Evals", "evaluations"),
            tables.number("Search CPU s", "search_seconds", tables.seconds),
            Column("Best parameters", lambda values: tables.parameters(values["best_params"]), is_prose=True),
        ],
    ),
    "candidates": DetailTable(
        "Candidates",
        "The settings tried in the tuning",
        [
            *_JOB,
            tables.number("Proposal", "proposal"),
            tables.share("Tuning %", "tuning_score"),
            tables.text("State", "state"),
            Column("Parameters", _parameters_tried, is_prose=True),
        ],
        lambda row: ["These are scores on the inner folds, and are not results."],
    ),
}
