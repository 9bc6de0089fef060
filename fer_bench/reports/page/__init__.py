"""The report: one HTML page that needs no network, and its figures as files."""

import gzip
from base64 import b64encode
from collections import defaultdict
from collections.abc import Collection
from functools import cache
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FunctionLoader, StrictUndefined

from fer_bench.analysis.best import answer
from fer_bench.analysis.boards import Board
from fer_bench.analysis.rows import Row
from fer_bench.analysis.samplers.styles import sampler_styles
from fer_bench.analysis.selection import Selection, select
from fer_bench.core.errors import printable
from fer_bench.core.files import replacing
from fer_bench.core.own_files import is_our_page, require_ours
from fer_bench.reports import tables
from fer_bench.reports.figures.drawing import styled
from fer_bench.reports.figures.figure_files import FigureFolder, SavedFigure
from fer_bench.reports.figures.search_figures import overall_drawings
from fer_bench.reports.formats import as_csv
from fer_bench.reports.latex import as_latex
from fer_bench.reports.page import page_figures
from fer_bench.reports.page.methods_text import methods
from fer_bench.reports.page.page_figures import FaceLoader
from fer_bench.reports.page.page_studies import study_views
from fer_bench.reports.tables import Section
from fer_bench.reports.tables.best import HOW_CHOSEN, best
from fer_bench.reports.tables.comparison import comparison
from fer_bench.reports.tables.details import page_tables
from fer_bench.reports.tables.leaderboard import leaderboard
from fer_bench.reports.tables.replication import replication

# Of a board, and of each table of a row. Paired differences grow with the square of the rows.
_MOST_ROWS = 300


class _RowPanel(NamedTuple):
    name: str
    # Its tables, as HTML that is compressed until the row is chosen.
    packed: str


class _BoardView(NamedTuple):
    """What the page shows of one data set and protocol."""

    board: Board
    anchor: str
    selection: Selection | None
    leaderboard: Section
    # In the leaderboard's order; `shown` is the place of the one that the page opens with.
    panels: list[_RowPanel]
    shown: int
    shown_tables: list[Section]
    samplers: list[Section]
    figures: list[SavedFigure]


def write_report(
    boards: list[Board], path: Path, load_faces: FaceLoader | None = None, pipelines: Collection[str] = ()
) -> Path:
    """Write the page to `path`, and return the folder of figures beside it.

    Faces are shown only with `load_faces`. `pipelines` get figures of their own, as the leading ones do.
    """
    require_ours(path, is_our_page, "Write the report elsewhere with `fer-bench report -o FILE`.")
    folder = FigureFolder(path.with_name(f"{path.stem}_figures"))
    styles = sampler_styles(row.plan for board in boards for row in board.rows)
    standings, by_dataset = leaderboard(boards).sections, defaultdict(list)
    for board, section in zip(boards, standings, strict=False):
        with styled():
            figures = [folder.save(each, board) for each in page_figures.drawings(board, styles, pipelines, load_faces)]
        by_dataset[board.plan.dataset].append(_view(board, section, figures))
    with styled():
        overall_figures = [folder.save(each, None) for each in overall_drawings(boards, styles)]
    overall = [
        *best(boards).sections,
        *standings[len(boards) :],
        *replication(boards).sections,
        *(section for section in comparison(boards).sections if not section.dataset),
    ]
    script = _asset("report.js")
    page = _template("report.html").render(
        title=" + ".join(dict.fromkeys(row.sweep.name for board in boards for row in board.rows)),
        sets=by_dataset.items(),
        overall=[section for section in overall if section.rows],
        overall_figures=overall_figures,
        studies=study_views(boards, pipelines, folder, load_faces),
        methods=methods(boards),
        answer=answer,
        how_chosen=HOW_CHOSEN,
        style=_asset("report.css"),
        script=script,
        script_hash=_base64(sha256(script.encode()).digest()),
    )
    with replacing(path) as file:
        file.write(page.encode(errors="backslashreplace"))
    folder.remove_stale()
    return folder.path


def _view(board: Board, standings: Section, figures: list[SavedFigure]) -> _BoardView:
    selection, rows = select(board), board.listed[:_MOST_ROWS]
    shown = rows.index(selection.row) if selection and selection.row in rows else 0
    several = len({row.store.folder for row in board.rows}) > 1
    panels = []
    for row in rows:
        html = _template("report_row.html").render(sections=_row_tables(board, row))
        packed = _base64(gzip.compress(html.encode(errors="backslashreplace"), mtime=0))
        panels.append(_RowPanel(f"{row.name} ({row.sweep.name})" if several else row.name, packed))
    samplers = [section for section in comparison([board]).sections if section.dataset]
    anchor, shown_tables = f"board-{board.key.digest}", _row_tables(board, rows[shown])
    return _BoardView(board, anchor, selection, standings, panels, shown, shown_tables, samplers, figures)


def _row_tables(board: Board, row: Row) -> list[Section]:
    remedy = "`fer-bench show` prints a row in full"
    return [tables.first_rows(section, _MOST_ROWS, remedy) for section in page_tables(board, row)]


@cache
def _template(name: str) -> Any:
    environment = Environment(
        loader=FunctionLoader(_asset), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"base64": _base64, "printable": printable}
    environment.globals |= {"cells": tables.cells, "as_csv": as_csv, "as_latex": as_latex}
    return environment.get_template(name)


def _asset(name: str) -> str:
    return (files("fer_bench.dashboards") / name).read_text(encoding="utf-8")


def _base64(content: bytes) -> str:
    return b64encode(content).decode()
