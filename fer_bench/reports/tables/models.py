"""What `export`, `predict`, `explain` and `evaluate` print."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from fer_bench.analysis.evaluation import Evaluation
from fer_bench.analysis.predictions import score_values
from fer_bench.analysis.wording import METRIC_NAMES, in_words
from fer_bench.core.errors import some
from fer_bench.datasets.listing import Skipped
from fer_bench.models.description import Description, MetricExpectation
from fer_bench.models.model import Prediction
from fer_bench.models.speed import ModelCost
from fer_bench.reports import tables
from fer_bench.reports.tables import Column, Printout, Section, Values

_MOST_ROWS_A_VIDEO = 1000
_HOW_TO_READ_MAPS = (
    "Covering a red part lowers the label's probability, and covering a blue part raises it. Drops are in points."
)
_NO_TEST = "No image is left that tests it, so evaluate it on other people."


def expectation(about: Description) -> list[str]:
    """What a user of the model must know. Format 1 stored no estimate."""
    if (estimate := about.estimate) is None:
        return about.notes
    accuracy = in_words((estimate.accuracy, estimate.accuracy_low, estimate.accuracy_high))
    if isinstance(estimate, MetricExpectation):
        score = in_words((estimate.score, estimate.score_low, estimate.score_high))
        accuracy = f"{score} in {METRIC_NAMES[estimate.metric].words}, and {accuracy} in accuracy,"
    return [
        f"Expect {accuracy} by {estimate.protocol}{', which leaks' if estimate.leaks else ''}. That holds for photos "
        f"like those of {about.dataset}. On others it can be far lower, so measure it with `fer-bench evaluate`.",
        *about.notes,
    ]


def cost_in_words(cost: ModelCost, about: Description) -> str:
    beside = ", beside its pretrained weights" * any(each.name == "embedding" for each in about.features)
    size = tables.size(cost.model_bytes) if cost.model_bytes >= 1e6 else f"{cost.model_bytes / 1e3:.0f} kB"
    return (
        f"From photo to label it takes {cost.milliseconds_a_face:,.1f} ms a face on one core here. "
        f"Its file has {size}{beside}."
    )


def prediction_values(found: Prediction, keys: Sequence[str]) -> dict[str, Any]:
    return {key: getattr(found, key) for key in keys} | {"box": found.box and list(found.box)}


def predictions(about: Description, found: Iterable[Prediction], skipped: list[Skipped]) -> Printout:
    """For people, who get the start of each video, and its labels counted."""
    rows, labels = [], defaultdict[str, Counter[str]](Counter)
    for each in found:
        if each.frame is not None:
            labels[each.image][each.label or each.face] += 1
        if each.frame is None or labels[each.image].total() <= _MOST_ROWS_A_VIDEO:
            rows.append(prediction_values(each, Prediction._fields))
    moments = [tables.number("Frame", "frame"), tables.number("Seconds", "seconds", "{:.2f}".format)]
    columns = [
        tables.text("Image", "image"),
        *(moments if labels else []),
        tables.text("Label", "label"),
        Column("Face", lambda row: row["face"] + (f", turned {row['turned']} degrees" if row["turned"] else "")),
        Column("Left, top, width, height", lambda row: ", ".join(map(str, row["box"] or ()))),
        Column("Top scores" if about.temperature is None else "Probabilities", _top_scores, is_prose=True),
    ]
    notes = [_counted(name, counts) for name, counts in labels.items()] + _skipped(skipped)
    return Printout([Section(_title(about), columns, rows, notes + expectation(about))], rows)


def explanations(about: Description, rows: list[dict[str, Any]], skipped: list[Skipped]) -> Printout:
    columns = [
        tables.text("Image", "image"),
        Column("Label", lambda row: row["label"] or row["face"]),
        tables.share("Probability %", "probability"),
        tables.share("Largest drop", "largest_drop"),
        tables.text("Picture", "picture"),
    ]
    return Printout([Section(_title(about), columns, rows, [_HOW_TO_READ_MAPS, *_skipped(skipped)])], rows)


def _counted(video: str, labels: Counter[str]) -> str:
    counts = ", ".join(f"{label} {count:,}" for label, count in labels.most_common())
    rest = f" The first {_MOST_ROWS_A_VIDEO:,} are listed; --format csv has all."
    return f"{video}: {counts}.{rest * (labels.total() > _MOST_ROWS_A_VIDEO)}"


def _skipped(skipped: list[Skipped]) -> list[str]:
    return [f"{len(skipped)} files were skipped, such as {skipped[0].path}: {skipped[0].reason}."] if skipped else []


def evaluation(found: Evaluation, about: Description, cost: ModelCost, tested_on: str) -> Printout:
    row = found.values() | cost._asdict()
    lines = [row | {"tested": "all, which leaks" if found.leaks else "all"}]
    if found.leaks and found.unseen:
        unshared = {"tested": "unshared", "images": found.images - found.seen_in_training, "calibration_error": None}
        lines.insert(0, unshared | score_values(found.unseen))
    columns = [
        *([tables.text("Tested", "tested")] if found.leaks else []),
        tables.number("Images", "images"),
        *(tables.interval(f"{name.title} %", metric) for metric, name in METRIC_NAMES.items()),
        tables.number("Calibration error", "calibration_error", "{:.3f}".format),
    ]
    counts = [{"true": label, "predicted": each} for label, each in found.confusion.items()]
    by_class = [tables.text("True class", "true"), *tables.grouped("Predicted", map(_count_column, about.classes))]
    model, label = f"{_title(about)} and tested on {tested_on}", f"{about.pipeline} on {tested_on}"
    scores = Section(
        _title(about),
        columns,
        lines,
        [*caveats(found), cost_in_words(cost, about)],
        caption=f"The scores of {model}, with 95% intervals.",
        label=f"{label} scores",
    )
    caption = f"The confusion matrix of {model}."
    return Printout(
        [scores, Section("Predicted as", by_class, counts, caption=caption, label=f"{label} matrix")], [row]
    )


def caveats(found: Evaluation) -> list[str]:
    notes = []
    if found.leaks:
        kinds = {
            "are training images or look nearly the same as one": found.copies,
            "seem to be other photos of the people that it was trained on": found.photos_of_known_people,
        }
        what = ", and ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
        rest = f"On the others it gets {in_words(found.unseen['accuracy'])}." if found.unseen else _NO_TEST
        notes.append(f"This set leaks: of its {found.images:,} images, {what}. {rest}")
    if not found.knows_people:
        notes.append("A model of this format cannot know its training people or altered images again. Export it anew.")
    if found.left_out:
        names = some([f"{label} ({count:,})" for label, count in found.left_out.items()])
        notes.append(f"Left out, because the model does not know their class: {names}.")
    if found.without_face:
        notes.append(f"No face was found in {found.without_face:,} images, which were scored whole.")
    return notes


def _title(about: Description) -> str:
    return f"{about.pipeline}, trained on {about.dataset}"


def _count_column(label: str) -> Column:
    return Column(label, lambda row: f"{row['predicted'][label]:,}", "predicted")


def _top_scores(row: Values) -> str:
    likeliest = sorted(row["scores"].items(), key=lambda pair: (-pair[1], pair[0] != row["label"]))
    return ", ".join(f"{name} {score:.2f}" for name, score in likeliest[:3])
