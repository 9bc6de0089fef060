"""Choosing from a listing: some of its classes, its people as the classes, or a subset."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from fer_bench.core.errors import InputError, unknown
from fer_bench.datasets import vocabulary
from fer_bench.datasets.listing import Listing
from fer_bench.datasets.splits import split_notes


def select(
    listing: Listing,
    *,
    classes: Sequence[str | int] | None = None,
    task: Literal["identity"] | None = None,
    subset: int | None = None,
    seed: int = 0,
) -> Listing:
    """A new listing of the chosen images. A listing that is in doubt is refused.

    Parameters
    ----------
    listing : from `layouts.read_listing`.
    classes : the classes to keep, in any spelling.
    task : "identity" makes the subjects the labels.
    subset : how many images to keep. Every class stays, in each official split.
    seed : draws the subset.

    Examples
    --------
    >>> select(listing, classes=["angry", "happy"], subset=200)  # doctest: +SKIP
    """
    # Doubts are mostly about the classes, which the people replace in an identity task.
    if listing.doubts and task != "identity":
        raise InputError(f"{listing.doubts[0]} If it is right as it is, set layout: {listing.layout}.")
    chosen = replace(listing, skipped=list(listing.skipped), notes=list(listing.notes), doubts=[])
    if classes is not None:
        _keep_classes(chosen, classes)
    if task == "identity":
        if chosen.images[0].subject is None and not chosen.labels_are_people:
            raise InputError("task: identity needs subject ids, and the set has none.")
        people = [image.subject or image.label for image in chosen.images]
        chosen.images = [each._replace(label=who, subject=who) for each, who in zip(chosen.images, people, strict=True)]
    elif not (chosen.family or chosen.labels_are_people) and _is_a_person_a_class(chosen):
        raise InputError(
            "each class is one person, so a model would learn who is shown, not what they show. "
            "Add other people to each class. To tell the people apart, set task: identity."
        )
    if subset and subset < len(chosen.images):
        _keep_subset(chosen, subset, seed)
    chosen.notes += split_notes(chosen)
    for sentence, examples in chosen.counted_notes.items():
        if used := [examples[image.name] for image in chosen.images if image.name in examples]:
            chosen.notes.append(f"{len(used):,} images {sentence} The first is {used[0]}.")
    return chosen


def _is_a_person_a_class(listing: Listing) -> bool:
    pairs = {(image.label, image.subject) for image in listing.images}
    labels, subjects = map(set, zip(*pairs, strict=True))
    return 1 < len(pairs) == len(labels) == len(subjects) < len(listing.images)


def _keep_classes(listing: Listing, classes: Sequence[str | int]) -> None:
    present = {vocabulary.caseless(label): label for label in sorted({image.label for image in listing.images})}
    wanted = set()
    for typed in map(str, [classes] if isinstance(classes, str) else classes):
        label = present.get(vocabulary.caseless(typed)) or present.get(vocabulary.expression(typed) or "")
        if label is None:
            raise unknown("class", typed, present.values())
        wanted.add(label)
    if len(wanted) < 2:
        raise InputError(f"classes must name at least two of {', '.join(present.values())}.")
    listing.skip(lambda image: image.label not in wanted, "not among the chosen classes")


def _keep_subset(listing: Listing, size: int, seed: int) -> None:
    """Keep `size` images, in their order, with the same share of each class within each official split."""
    positions = defaultdict(list)
    for position, image in enumerate(listing.images):
        positions[image.split or "", image.label].append(position)
    strata = sorted(positions)
    if size < len(strata):
        raise InputError(f"subset: {size} cannot hold an image of every class. Raise it to {len(strata)} or more.")
    shares = np.array([len(positions[stratum]) for stratum in strata]) * size / len(listing.images)
    counts = shares.astype(int)
    counts[np.argsort(counts - shares, kind="stable")[: size - counts.sum()]] += 1

    rare = np.flatnonzero(counts == 0)
    for stratum in rare:
        counts[counts.argmax()] -= 1
        counts[stratum] = 1
    if len(rare):
        names = ", ".join(sorted({strata[stratum][1] for stratum in rare}))
        listing.notes.append(f"subset: {size} keeps more than their share of these rare classes: {names}.")

    generator = np.random.default_rng(seed)
    drawn = [generator.permutation(positions[stratum])[:count] for stratum, count in zip(strata, counts, strict=True)]
    listing.images = [listing.images[position] for position in np.sort(np.concatenate(drawn))]
