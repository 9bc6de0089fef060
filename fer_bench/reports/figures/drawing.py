"""What the figures share: their style, and saving them."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fer_bench.analysis.rows import Row
from fer_bench.analysis.samplers.styles import Style
from fer_bench.core.errors import printable
from fer_bench.core.own_files import PNG_MARK
from fer_bench.reports.figures.fonts import USUAL_FONT, supply_glyphs

# Paul Tol's, which stay apart for colour-blind readers. They are for classes and pipelines; samplers have their own.
_COLOURS = ("#4477AA", "#EE6677", "#228833", "#CCBB44", "#66CCEE", "#AA3377", "#555555")
# So that lines also differ in grey print.
_DASHES = ("-", "--", "-.", ":")

PRINT_DPI, _SCREEN_DPI = 300, 150
# One column of a two-column journal.
COLUMN_INCHES = 3.5
_PANEL_INCHES = (COLUMN_INCHES, 2.7)


class Drawing(NamedTuple):
    """A figure of one board. The report adds the data set and protocol to its name and caption."""

    # What is drawn, such as "convergence". With `subject` it names the files, and must be unique on the board.
    kind: str
    caption: str
    figure: Figure
    # The plotted numbers, as the rows of a CSV file.
    data: list[dict[str, Any]]
    # The name of its pipeline or row. Empty if the figure is about several.
    subject: str = ""
    # This keeps the files of two pipelines of one name apart.
    pipeline_digest: str = ""

    def of_pipeline(self, row: Row) -> "Drawing":
        return self._replace(subject=row.plan.pipeline, pipeline_digest=row.plan.pipeline_digest)

    def of_row(self, row: Row) -> "Drawing":
        return self.of_pipeline(row)._replace(subject=row.name)


@contextmanager
def styled() -> Iterator[None]:
    """Draw and save inside this. Text is never read as mathematics, so a name with $ stays as typed."""
    settings: Any = {
        "text.parse_math": False,
        "font.family": [USUAL_FONT, "sans-serif"],
        "font.size": 8,
        "axes.titlesize": 8,
        "legend.fontsize": 7,
        "legend.frameon": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        # The browser sets the text, so it has every script.
        "svg.fonttype": "none",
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
    axis.set_minor_formatter("")
    if high < 5 * low:
        # So short a range may hold none of those numbers.
        axis.set_major_locator(mpl.ticker.MaxNLocator(5, steps=(1, 2, 5, 10)))
        axis.set_minor_locator(mpl.ticker.NullLocator())


def line_look(number: int) -> dict[str, Any]:
    """The colour and dashes of a line that is not a sampler's."""
    return {"color": _COLOURS[number % len(_COLOURS)], "linestyle": _DASHES[number % len(_DASHES)], "linewidth": 1.2}


def sampler_look(style: Style) -> dict[str, Any]:
    """The colour and marker of a sampler's line or point."""
    # A star's points leave it smaller to the eye.
    return {"color": style.colour, "marker": style.marker, "markersize": 6 if style.marker == "*" else 4}


def shortened(name: str, most: int = 28) -> str:
    """Without its middle if it would crowd out the plot. The figure's data have it whole."""
    name = printable(name)
    return name if len(name) <= most else f"{name[: most // 2]}\u2026{name[1 - most // 2 :]}"


def encoded(figure: Figure, form: str, dpi: int = _SCREEN_DPI, metadata: dict[str, str] | None = None) -> bytes:
    """The figure as a `png`, `pdf` or `svg` file."""
    buffer = BytesIO()
    # Journals want TrueType (42), but Matplotlib embeds most Chinese and Japanese fonts validly only as Type 3.
    with mpl.rc_context({"pdf.fonttype": 3 if supply_glyphs(figure) else 42}):
        figure.savefig(buffer, format=form, dpi=dpi, metadata=PNG_MARK if form == "png" else metadata)
    return buffer.getvalue()
