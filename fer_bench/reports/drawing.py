"""What the figures share: their style, and saving them."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from io import BytesIO
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8c6d31")

_CJK_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Microsoft YaHei", "WenQuanYi Zen Hei")
# One column of a two-column journal.
COLUMN_INCHES = 3.5
_PANEL_INCHES = (COLUMN_INCHES, 2.7)


class Drawing(NamedTuple):
    """A figure of one board. The report adds the data set and protocol to its name and caption."""

    # What is drawn, such as "convergence". With `pipeline` it names the files, and must be unique on the board.
    kind: str
    # Empty if the figure is about several.
    pipeline: str
    caption: str
    figure: Figure
    # The plotted numbers, as the rows of a CSV file.
    data: list[dict[str, Any]]


@contextmanager
def styled() -> Iterator[None]:
    """Draw and save inside this. Text is never read as mathematics, so a name with $ stays as typed."""
    settings: Any = {
        "text.parse_math": False,
        "font.family": _fonts(),
        "font.size": 8,
        "axes.titlesize": 8,
        "legend.fontsize": 7,
        "axes.spines.top": False,
        "axes.spines.right": False,
        # The browser sets the text, so it has every script, and journals want TrueType in a PDF.
        "svg.fonttype": "none",
        "pdf.fonttype": 42,
    }
    logging.getLogger("fontTools").setLevel(logging.ERROR)
    with mpl.rc_context(settings), warnings.catch_warnings(action="ignore"):
        yield


def panels(count: int, across: int = 2) -> tuple[Figure, list[Axes]]:
    across = min(across, count)
    down = -(-count // across)
    figure = Figure((_PANEL_INCHES[0] * across, _PANEL_INCHES[1] * down), layout="constrained")
    return figure, [figure.add_subplot(down, across, number + 1) for number in range(count)]


def logarithmic(axis: Any) -> None:
    """A log scale with plain numbers, because the usual labels are mathematics."""
    getattr(axis.axes, f"set_{axis.axis_name}scale")("log")
    low, high = axis.get_view_interval()
    axis.set_major_locator(mpl.ticker.LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("{x:g}" if high < 3 * low else "")


def encoded(figure: Figure, form: str) -> bytes:
    buffer = BytesIO()
    figure.savefig(buffer, format=form, dpi=150)
    return buffer.getvalue()


@cache
def _fonts() -> list[str]:
    installed = {font.name for font in fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in _CJK_FONTS if name in installed), "sans-serif"]
