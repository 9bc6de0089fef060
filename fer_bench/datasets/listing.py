"""What a reader finds, before any image is decoded."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from fer_bench.core.arrays import Array

# x and y of the eye on the image's left, then of the other, in pixels.
Eyes: TypeAlias = tuple[float, float, float, float]

SPLITS = ("train", "validation", "test")


class Entry(NamedTuple):
    name: str
    source: Path | Array
    label: str
    subject: str | None = None
    split: str | None = None
    eyes: Eyes | None = None


class Skipped(NamedTuple):
    path: str
    reason: str


@dataclass
class Listing:
    entries: list[Entry]
    skipped: list[Skipped] = field(default_factory=list)
    # Whether the images show the face alone, or None if only looking at them can tell.
    cropped: bool | None = None
    notes: list[str] = field(default_factory=list)
    layout: str = ""


def stratified_subset(entries: list[Entry], size: int, seed: int) -> list[Entry]:
    """`size` entries, in their order, with the same share of each class within each official split."""
    if size >= len(entries):
        return entries
    strata = defaultdict(list)
    for position, entry in enumerate(entries):
        strata[entry.split or "", entry.label].append(position)
    members = [strata[key] for key in sorted(strata)]
    shares = np.array([len(each) for each in members]) * size / len(entries)
    counts = shares.astype(int)
    counts[np.argsort(counts - shares, kind="stable")[: size - counts.sum()]] += 1
    generator = np.random.default_rng(seed)
    chosen = [generator.permutation(each)[:count] for each, count in zip(members, counts, strict=True)]
    return [entries[position] for position in np.sort(np.concatenate(chosen))]
