"""What `folds` prints."""

from collections import Counter

from fer_bench.planning.plan import Plan
from fer_bench.reports import tables
from fer_bench.reports.tables import Printout, Section

_HOW = (
    "--format csv lists every image. Train on a fold's train side, predict its test side, and give the sweep "
    "the file as a pipeline: {name: theirs, predictions: theirs.csv}."
)


def folds(plan: Plan, lists_images: bool) -> Printout:
    """People get the size of each fold, and programs its images, with a `protocol` where a set has several."""
    has_several = max(Counter(dataset for dataset, _ in plan.protocols).values()) > 1
    columns = [tables.number("Fold", "fold"), tables.number("Train", "train"), tables.number("Test", "test")]
    sections, rows = [], []
    for (dataset, name), protocol in plan.protocols.items():
        sizes = [
            {"fold": at, "train": len(each.train), "test": len(each.test)} for at, each in enumerate(protocol.folds)
        ]
        sections.append(Section(f"{dataset}: {name}", columns, sizes, list(protocol.notes)))
        extra = {"protocol": name} if has_several else {}
        rows += [
            {"dataset": dataset, "fold": at, "image": image, "side": side, **extra}
            for at, fold in enumerate(protocol.folds if lists_images else ())
            for side, faces in (("train", fold.train), ("test", fold.test))
            for image in plan.faces[dataset].names[faces].tolist()
        ]
    sections[-1].notes.append(_HOW)
    return Printout(sections, rows)
