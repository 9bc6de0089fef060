import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fer_bench.datasets.copies import duplicates
from fer_bench.datasets.copies.copy_search import PeopleAndPoses, find_copies
from tests.support.alterations import ALTERATIONS, altered, mirrored, rotated
from tests.support.pictures import face


def thumbnails(files):
    return np.stack([duplicates.thumbnail(np.asarray(Image.open(file).convert("L"))) for file in files])


def strangers(count):
    return np.stack([face(person) for person in range(count)])


def planted(originals):
    """The originals, then one copy of each, by each alteration in turn."""
    parts = np.split(originals, len(ALTERATIONS))
    return np.concatenate([originals, *map(altered, parts, ALTERATIONS)])


def found_by_kind(groups):
    originals, copies = groups.reshape(2, len(ALTERATIONS), -1)
    return {alter.__name__: share for alter, share in zip(ALTERATIONS, (originals == copies).mean(axis=1), strict=True)}


def mixed_groups(groups, people):
    return len(set(zip(groups, people, strict=True))) - len(set(groups))


def test_each_kind_of_copy_is_found_as_by_comparing_all_keypoints():
    images = planted(strangers(160))
    hashed, plain = find_copies(images), find_copies(images, exhaustive=True)
    found = found_by_kind(hashed)
    assert sum(found.values()) >= sum(found_by_kind(plain).values()) - 0.15
    # Rendered faces are more alike than real ones, and hide more of the zoomed copies.
    assert found.pop("zoomed") >= 0.7
    assert min(found.values()) >= 0.9
    assert len(set(hashed[:160])) == 160


def test_copies_are_joined_without_their_original():
    originals = strangers(30)
    copies = [altered(originals, rotated, 1), altered(originals[:, :, ::-1], rotated, 2)]
    first, second = find_copies(np.concatenate(copies)).reshape(2, -1)
    assert first.tolist() == second.tolist()
    assert len(set(first)) == 30


def test_people_before_one_detailed_background_stay_apart():
    room = np.kron(np.random.default_rng(0).integers(0, 256, (16, 16)), np.ones((6, 6))).astype(np.uint8)
    photos = np.tile(room, (40, 1, 1))
    photos[:, 24:72, 24:72] = strangers(40)
    images = np.stack([duplicates.thumbnail(photo) for photo in photos])
    groups = find_copies(np.r_[images, altered(photos[:5], mirrored)])
    assert len(set(groups[:40])) == 40
    assert groups[40:].tolist() == groups[:5].tolist()


def test_two_poses_of_a_person_are_joined_only_if_they_are_one_photo():
    originals = strangers(20)
    nodding = altered(originals, lambda image, _: image.resize((48, 48), box=(0, 1, 48, 47)))
    images = np.r_[originals, nodding, altered(originals, rotated)]
    assert len(set(find_copies(images))) == 20
    first, second, copies = find_copies(images, PeopleAndPoses(np.tile(range(20), 3), np.arange(60))).reshape(3, -1)
    assert (first == copies).mean() >= 0.9
    assert (first == second).mean() <= 0.1


@pytest.mark.parametrize("count", [0, 1, 2])
def test_blank_images_are_copies_of_nothing(count):
    images = np.array([*(np.full((48, 48), shade) for shade in (0, 3, 255)), *map(face, range(count))], np.uint8)
    assert duplicates.near_groups(images, np.arange(len(images))).tolist() == list(range(len(images)))


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=15))
def test_merging_splits_no_group(pairs):
    first, second = np.array(pairs).T
    merged = duplicates.merged_groups(first, second)
    assert all(len(set(merged[side == group])) == 1 for side in (first, second) for group in side)
    assert duplicates.merged_groups(first, first).max() + 1 == len(set(first))


def test_copies_planted_in_fer2013_are_found(real_data):
    groups = find_copies(planted(thumbnails(sorted(real_data.glob("fer2013/train/neutral/*.jpg"))[:400])))
    assert min(found_by_kind(groups).values()) >= 0.9
    # The set has a few copies of its own.
    assert len(set(groups[:400])) >= 396


@pytest.mark.parametrize(
    ("pattern", "person"),
    [
        ("london/*/*.jpg", lambda file: file.name[:3]),
        ("cmu_faces/**/*_straight_*_open.pgm", lambda file: file.parent.name),
        ("CK+48/*/*.png", lambda file: file.name[:4]),
    ],
    ids=["london", "cmu", "ck+"],
)
def test_a_studios_people_stay_apart_even_among_wild_faces(real_data, pattern, person):
    if not (files := sorted(real_data.glob(pattern))):
        pytest.skip(f"FER_BENCH_DATA has no {pattern}")
    studio, people = thumbnails(files), list(map(person, files))
    wild = thumbnails(sorted(real_data.glob("fer2013/train/happy/*.jpg"))[:500])
    assert mixed_groups(find_copies(studio), people) == 0
    assert mixed_groups(find_copies(np.r_[studio, wild])[: len(files)], people) == 0
