"""The report: one HTML page that needs no network, and its figures as files."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from fer_bench.analysis.boards import Board
from fer_bench.analysis.headlines import Headline, headlines
from fer_bench.core.files import replacing
from fer_bench.core.own_files import is_our_page, require_ours
from fer_bench.reports.figures.figure_files import FigureFolder
from fer_bench.reports.page import rendering
from fer_bench.reports.page.methods_text import methods
from fer_bench.reports.page.page_figures import FaceLoader
from fer_bench.reports.page.parts import Part, PartMaker, Parts
from fer_bench.reports.page.row_panels import RowPanels, row_panels


class _BoardView(NamedTuple):
    """What the page shows of one data set and protocol."""

    board: Board
    anchor: str
    parts: list[Part]
    rows: RowPanels


class _SetView(NamedTuple):
    name: str
    # Each with the anchor of the tables behind it.
    headlines: list[tuple[Headline, str]]
    boards: list[_BoardView]


def write_report(
    boards: list[Board], path: Path, load_faces: FaceLoader | None = None, pipelines: Collection[str] = ()
) -> Path:
    """Write the page to `path`, and return the folder of figures beside it.

    Faces are shown only with `load_faces`. `pipelines` get figures of their own, as the leading ones do.
    """
    require_ours(path, is_our_page, "Write the report elsewhere with `fer-bench report -o FILE`.")
    folder = FigureFolder(path.with_name(f"{path.stem}_figures"))
    parts = PartMaker(boards, folder, pipelines, load_faces).parts()
    page = rendering.page(
        title=" + ".join(dict.fromkeys(row.sweep.name for board in boards for row in board.rows)),
        sets=[_set_view(dataset, found, boards, parts) for dataset, found in headlines(boards).items()],
        summary=parts[None],
        methods=methods(boards),
    )
    with replacing(path) as file:
        file.write(page)
    folder.remove_stale()
    return folder.path


def _set_view(dataset: str, found: list[Headline], boards: list[Board], parts: Parts) -> _SetView:
    """A board's parts follow the order of the set's headlines."""
    order = {each.topic: place for place, each in enumerate(found)}
    views = []
    for board in (each for each in boards if each.plan.dataset == dataset):
        ordered = sorted(parts[board], key=lambda part: order.get(part.topic, len(order)))
        is_only_set = all(each.plan.dataset == dataset for each in boards)
        if is_only_set and found and found[0].board is board:
            ordered[0] = _without_answers_in(found[0], ordered[0])
        views.append(_BoardView(board, _anchor(board), ordered, row_panels(board)))
    return _SetView(dataset, [(each, _anchor_behind(each, parts)) for each in found], views)


def _without_answers_in(lead: Headline, part: Part) -> Part:
    """For the part that stands right under the lead, which it need not say again."""
    said = f"{lead.answer} {lead.details}"
    return part._replace(tables=[replace(each, answer="") if each.answer in said else each for each in part.tables])


def _anchor(board: Board) -> str:
    return f"board-{board.key.digest}"


def _anchor_behind(headline: Headline, parts: Parts) -> str:
    is_on_board = any(part.topic == headline.topic for part in parts[headline.board])
    return f"{_anchor(headline.board) if is_on_board else 'summary'}-{headline.topic}"
