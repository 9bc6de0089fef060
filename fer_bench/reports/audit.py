"""What `data check` finds in a face set."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError
from fer_bench.datasets.listing import SPLITS
from fer_bench.faces import Faces
from fer_bench.features.extractor import View
from fer_bench.planning.datasets import split_faces
from fer_bench.reports import tables
from fer_bench.reports.tables import Printout, Section

# Grey levels between an image's darkest and brightest pixels.
_BLANK_RANGE = 8


def audit(faces: Faces) -> dict[str, Any]:
    """`duplicates` counts the images that repeat an earlier one, and `near_duplicates` those that nearly do."""
    exact, near = _repeated(faces.exact_groups), _repeated(faces.near_groups)
    try:
        protocol, problem = split_faces(faces, 0).name, None
    except InputError as error:
        protocol, problem = None, str(error)

    def names(groups: list[Array], keep: Callable[[Array], bool] = lambda members: True) -> list[list[str]]:
        return [faces.names[members].tolist() for members in groups if keep(members)]

    duplicates = sum(len(members) - 1 for members in exact)
    return {
        "layout": faces.layout,
        "images": len(faces),
        "size": list(faces.framing.settled(View()).shape[::-1]),
        "subjects": None if faces.subjects is None else len(set(faces.subjects)),
        "classes": dict(sorted(Counter(faces.labels.tolist()).items())),
        "images_by_subject": _counts(faces.subjects),
        "splits": {split: count for split in SPLITS if (count := len(faces.in_split(split)))},
        "alignment": _counts(faces.placements),
        "duplicates": duplicates,
        "near_duplicates": sum(len(members) - 1 for members in near) - duplicates,
        "overlap": _overlap(faces),
        "protocol": protocol,
        "problem": problem,
        "notes": faces.notes,
        "blank": faces.names[np.ptp(faces.thumbnails, axis=(1, 2)) <= _BLANK_RANGE].tolist(),
        "without_eyes": _placed(faces, "face box"),
        "without_face": _placed(faces, "whole image"),
        "skipped": [each._asdict() for each in faces.skipped],
        "conflicting_labels": names(exact, lambda members: len(set(faces.labels[members])) > 1),
        "duplicate_groups": names(exact),
        "near_duplicate_groups": names(near, lambda members: len(set(faces.exact_groups[members])) > 1),
    }


def audit_table(found: dict[str, Any]) -> Printout:
    def counts(values: dict[str, int]) -> str:
        return ", ".join(f"{name} {count:,}" for name, count in values.items())

    def such_as(count: int, examples: list[Any]) -> str:
        example = examples and (" = ".join(examples[0][:2]) if isinstance(examples[0], list) else examples[0])
        return f"{count:,}, such as {example}" if count else "none"

    per_subject = list(found["images_by_subject"].values())
    facts = {
        "Layout": found["layout"],
        "Images": f"{found['images']:,}, used at {found['size'][0]} x {found['size'][1]}",
        "Subjects": f"{len(per_subject):,}, with {min(per_subject)} to {max(per_subject)} images each"
        if per_subject
        else "not known",
        "Classes": counts(found["classes"]),
        "Official split": counts(found["splits"]) or "none",
        "Alignment": counts(found["alignment"]) or "off",
        **{
            title: such_as(len(found[key]), found[key])
            for title, key in (("Eyes not found", "without_eyes"), ("Face not found", "without_face"))
            if found["alignment"]
        },
        "Duplicates": such_as(found["duplicates"], found["duplicate_groups"]),
        "Near duplicates": such_as(found["near_duplicates"], found["near_duplicate_groups"]),
        "Conflicting labels": such_as(len(found["conflicting_labels"]), found["conflicting_labels"]),
        "Blank images": such_as(len(found["blank"]), found["blank"]),
        **{f"Overlap of {split} with train": counts(shared) for split, shared in found["overlap"].items()},
        "Protocol": found["protocol"] or "none fits",
        "Contact sheet": found["contact_sheet"],
    }
    rows = [{"what": what, "found": text} for what, text in facts.items()]
    columns = [tables.text("What", "what"), tables.text("Found", "found")]
    sections = [Section("Data check", columns, rows, [*found["notes"], "--format json lists every subject and file."])]
    by_reason = defaultdict(list)
    for each in found["skipped"]:
        by_reason[each["reason"]].append(each["path"])
    if by_reason:
        skipped = [
            {"reason": reason, "files": len(paths), "examples": ", ".join(paths[:3])}
            for reason, paths in by_reason.items()
        ]
        columns = [tables.text("Reason", "reason"), tables.number("Files", "files"), tables.text("Such as", "examples")]
        sections.append(Section("Skipped", columns, skipped))
    return Printout(sections, rows)


def _repeated(groups: Array) -> list[Array]:
    order = np.argsort(groups, kind="stable")
    return [members for members in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(members) > 1]


def _counts(values: Array | None) -> dict[str, int]:
    return {} if values is None else dict(Counter(values.tolist()))


def _placed(faces: Faces, how: str) -> list[str]:
    return [] if faces.placements is None else faces.names[faces.placements == how].tolist()


def _overlap(faces: Faces) -> dict[str, dict[str, int]]:
    train, overlap = faces.in_split("train"), {}
    for split in SPLITS[1:]:
        if len(held := faces.in_split(split)):
            exact, near = (
                int(np.isin(groups[held], groups[train]).sum()) for groups in (faces.exact_groups, faces.near_groups)
            )
            overlap[split] = {"identical": exact, "near": near - exact}
            if faces.subjects is not None:
                overlap[split]["subjects"] = len(np.intersect1d(faces.subjects[held], faces.subjects[train]))
    return overlap
