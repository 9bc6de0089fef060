"""Checking a set's own split into train, validation and test."""

from collections import Counter, defaultdict

from fer_bench.core.errors import InputError, some
from fer_bench.datasets.listing import ListedImage, Listing


def split_all_or_none(listing: Listing) -> None:
    """Leave every image with a split, or none with one."""
    splits = {image.split for image in listing.images if image.split}
    if splits and (outside := [image.name for image in listing.images if image.split is None]):
        problem = (
            f"{some(outside)} {'is' if len(outside) == 1 else 'are'} in none of the train, validation and test "
            "folders. Move them into one or away, or give their folder one of those names."
        )
        if len(splits) > 1:
            raise InputError(problem)
        listing.doubts.append(problem)
    if len(splits) == 1:
        listing.notes.append(f"The only split with images is {splits.pop()}, so the set has no official split.")
        listing.images = [image._replace(split=None) for image in listing.images]
    elif splits and "train" not in splits:
        listing.notes.append("No image is in train, so the set's validation and test images are pooled.")


def split_notes(listing: Listing) -> list[str]:
    """What keeps the split of these images from being used, or from scoring every class."""
    trained = _classes_in(listing, "train")
    if not trained:
        return []
    tested = "test" if _classes_in(listing, "test") else "validation"
    notes = []
    if untrained := _classes_in(listing, tested) - trained:
        notes.append(f"No training image shows {some(untrained)}, so the official split can never get them right.")
    if untested := trained - _classes_in(listing, tested):
        notes.append(f"No {tested} image shows {some(untested)}, so the official split does not score them.")
    if listing.images[0].subject and any(image.label != image.subject for image in listing.images):
        notes += _people_on_both_sides(listing.images, tested)
    return notes


def _classes_in(listing: Listing, split: str) -> set[str]:
    return {image.label for image in listing.images if image.split == split}


def _people_on_both_sides(images: list[ListedImage], tested: str) -> list[str]:
    by_person = defaultdict(list)
    for image in images:
        by_person[image.subject].append(image)
    misfiled = []
    crossing: set[str | None] = set()
    for person, shown in by_person.items():
        splits = Counter(image.split for image in shown)
        if len(splits) > 1:
            usual = next(image for image in shown if image.split == splits.most_common(1)[0][0])
            misfiled += [
                f"{image.place} has {person} in {image.split}, but {usual.place} in {usual.split}"
                for image in shown
                if image.split != usual.split
            ]
            crossing |= splits.keys()
    if not misfiled:
        return []
    outcome = "the set's own split is not the default" if tested in crossing else "validation is not used for tuning"
    more = f"; and {len(misfiled) - 3:,} more" if len(misfiled) > 3 else ""
    return [
        f"A person is on both sides, so {outcome}: {'; '.join(misfiled[:3])}{more}. "
        "To use the split, keep each person on one side."
    ]
