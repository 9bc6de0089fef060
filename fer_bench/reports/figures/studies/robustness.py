"""A score's curve over the levels of each corruption, and a sheet of one face under them all."""

from collections.abc import Iterator
from textwrap import fill

from matplotlib.figure import Figure

from fer_bench.analysis.rows import Row
from fer_bench.analysis.studies.study import Line, RowLines, lines_of
from fer_bench.datasets.rendered import synthetic
from fer_bench.faces.corruptions.corrupted import Corruption
from fer_bench.faces.corruptions.examples import corrupted_examples
from fer_bench.faces.loading import Faces, faces_of
from fer_bench.reports.figures.drawing import COLUMN_INCHES, Drawing
from fer_bench.reports.figures.studies import MOST_LINES, band, legend_above, legend_names, score_axis

_PANELS_ACROSS, _FACES_ACROSS = 4, 8


def drawings(found: list[RowLines]) -> Iterator[Drawing]:
    found, metric = found[:MOST_LINES], found[0].board.metric
    units = {line["corruption"]: line["unit"] for line in lines_of(found)}
    across = min(len(units), _PANELS_ACROSS)
    down = -(-len(units) // across)
    figure = Figure((COLUMN_INCHES * (1 + (across > 2)), 2.1 * down), layout="constrained")
    for place, (name, unit) in enumerate(units.items()):
        axes = figure.add_subplot(down, across, place + 1, sharey=figure.axes[0] if place else None)
        for number, each in enumerate(found):
            lines = [line for line in each.lines if line["corruption"] == name and line["level"]]
            plain = each.row.scores.of(metric)
            start: Line = dict(zip((metric, f"{metric}_low", f"{metric}_high"), plain, strict=True))
            band(axes, [0, *(line["level"] for line in lines)], [start, *lines], metric, number)
        axes.set(title=name, ylabel="" if place % across else score_axis(metric))
        axes.locator_params("x", nbins=4, integer=True)
        axes.set_xlabel(fill(unit, 26), size=7)
    legend_above(figure, figure.axes[0], legend_names(found))
    caption = "The score on corrupted test faces, by level, with 95% intervals. Level 0 is the faces as they are."
    yield Drawing("robustness", caption, figure, lines_of(found))


def corruption_sheet(row: Row, faces: Faces | None) -> Drawing:
    """One of the row's test faces, as it is and under each corruption. Without `faces`, a rendered one stands in."""
    tests, whose, position = row.plan.corruptions, "a test face", row.jobs[0].tested.positions[0]
    if faces is None:
        faces, position = faces_of(synthetic(people=2, takes=1)), 0
        whose = "a rendered face. `fer-bench report --faces` shows one of the set's"
    corruptions = [Corruption(name=each.corruption, level=each.level) for each in tests]
    plain = corruptions[0].model_copy(update={"level": 0})
    images = corrupted_examples(faces, position, [plain, *corruptions])
    across = min(len(images), _FACES_ACROSS)
    down = -(-len(images) // across)
    figure = Figure((0.875 * across, 1.05 * down), layout="constrained")
    for place, (image, title) in enumerate(zip(images, ["as it is", *map(str, corruptions)], strict=True), start=1):
        axes = figure.add_subplot(down, across, place)
        axes.imshow(image, cmap="gray", vmin=0, vmax=255, interpolation="nearest")
        axes.set_title(title, size=6.5, pad=2)
        axes.axis("off")
    data = [each.model_dump(include={"corruption", "level", "unit"}) for each in tests]
    return Drawing("corruptions", f"Each corruption on {whose}.", figure, data)
