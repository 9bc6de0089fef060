"""What `run` says of its data before any job starts: all that was decided for the user."""

from collections import Counter

from fer_bench.core.errors import some
from fer_bench.faces.loading import Faces
from fer_bench.planning.plan import Plan

_MOST_CLASSES = 12


def decisions(plan: Plan) -> list[str]:
    lines = []
    for name, data in plan.datasets.items():
        people = f"of {data.subjects:,} people" if data.subjects else "with no subject ids"
        classes = some([f"{label} {count:,}" for label, count in data.classes.items()], _MOST_CLASSES)
        protocols = [each for (dataset, _), each in plan.protocols.items() if dataset == name and each.train_size == 1]
        lines += [
            f"{name}: {data.images:,} images {people}, read as {data.layout}",
            f"  Classes: {classes}",
            f"  Framing: {data.framing}",
            f"  Protocol: {'; '.join(each.name for each in protocols)}",
            *(f"  {remark}" for remark in remarks(plan, name)),
        ]
    return lines


def remarks(plan: Plan, dataset: str) -> list[str]:
    """What was left out or put right while the set was read and split."""
    faces = plan.faces[dataset]
    of_folds = [note for (name, _), each in plan.protocols.items() if name == dataset for note in each.notes]
    return list(dict.fromkeys([*_skipped(faces), *faces.notes, *of_folds]))


def _skipped(faces: Faces) -> list[str]:
    examples = {each.reason: each.path for each in reversed(faces.skipped)}
    counts = Counter(each.reason for each in faces.skipped)
    return [f"Skipped {count:,} ({reason}), such as {examples[reason]}" for reason, count in counts.most_common(5)]
