"""The tables of the studies: a module for each name in `STUDIES`, and what they share."""

from collections.abc import Callable, Sequence
from importlib import import_module

from fer_bench.analysis.boards import Board
from fer_bench.analysis.rows import Row
from fer_bench.analysis.studies import STUDIES
from fer_bench.analysis.studies.study import Line, RowLines, lines_of
from fer_bench.analysis.wording import METRIC_NAMES
from fer_bench.core.errors import some
from fer_bench.reports import tables
from fer_bench.reports.tables import Column, Printout, Section, captions

PIPELINE, SAMPLER = tables.text("Pipeline", "pipeline"), tables.text("Sampler", "sampler")
INTERVALS = "In brackets are 95% intervals."


def printout(name: str, boards: Sequence[Board], wanted: Callable[[Row], bool]) -> Printout:
    """Programs get the lines of the study's frame, however its tables lay them out."""
    found = STUDIES[name].of(boards, wanted)
    shown = [section for each in found for section in sections_of(name, each)]
    nothing = Section(f"There are no lines of {name}.", [], [], [STUDIES[name].how_to_get], is_fitted=True)
    return Printout(shown or [nothing], [line for each in found for line in lines_of(each)])


def sections_of(name: str, found: list[RowLines]) -> list[Section]:
    return import_module(f"{__name__}.{name}").sections(found)


def board_section(
    title: str,
    caption: str,
    found: list[RowLines],
    columns: list[Column],
    notes: Sequence[str] = (),
    lines: list[Line] | None = None,
) -> Section:
    """A table of one board's rows, by default with all their lines. Pipeline and sampler come before `columns`.

    `caption` is completed by where the rows were tested.
    """
    board, rows = found[0].board, [each.row for each in found]
    has_rivals = len({row.plan.pipeline for row in rows}) < len(rows)
    names = [PIPELINE, SAMPLER._replace(in_paper=has_rivals)]
    section = Section(
        f"{title} on {board.title}",
        [*names, *columns],
        lines_of(found) if lines is None else lines,
        [*notes, *row_notes(rows), *captions.protocol_notes(board)],
        board.plan.dataset,
        is_fitted=True,
        heading=title,
        caption=f"{caption}, on {captions.tested_on(board)}.",
        label=captions.label(board, title, *([rows[0].name] if len(rows) == 1 < len(board.rows) else [])),
    )
    return tables.without_repeats(section, [each.title for each in names])


def score_column(board: Board) -> Column:
    """For lines that have each metric, of the faces that rank the board's rows."""
    name = "Unshared" if board.listed[0].scores.leads_with_unseen else METRIC_NAMES[board.metric].title
    return tables.explained(tables.interval(f"{name} %", board.metric), INTERVALS)


def near_chance_notes(found: list[RowLines]) -> list[str]:
    """A row that has learned nothing has nothing to lose, which must not pass for strength."""
    guessing = [each.row.name for each in found if each.row.is_near_chance]
    return (
        [f"Not clearly above chance to begin with, which makes a small drop no merit: {some(guessing)}."]
        if guessing
        else []
    )


def row_notes(rows: list[Row]) -> list[str]:
    """Which rows are unfinished, and what a reader must know of each pipeline."""
    unfinished = [row.name for row in rows if not row.complete]
    notes = [f"Jobs are missing from {some(unfinished)}."] if unfinished else []
    return notes + list(
        dict.fromkeys(f"{row.plan.pipeline}: {note}" for row in rows for note in row.plan.pipeline_notes)
    )
