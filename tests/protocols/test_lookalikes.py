from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage

from fer_bench import load_faces, protocols
from fer_bench.core.errors import InputError
from fer_bench.datasets.face_set import joined
from fer_bench.people.axes import numbered
from fer_bench.people.linkage import average_linkage
from fer_bench.people.lookalikes import lookalike_groups
from fer_bench.people.textures import textures, unit_rows
from tests.support.people import cast, part_of, share_split_off, without_ids
from tests.support.sets import every_split, of_images


def crossing(people, protocol):
    return [set(people[train]) & set(people[test]) for train, test in every_split(protocol)]


@pytest.mark.slow
@pytest.mark.parametrize(("people", "takes"), [(3, 5), (6, 3), (10, 2), (40, 1)])
def test_without_ids_no_person_crosses_an_outer_or_inner_fold(people, takes):
    faces = cast(range(people), takes)
    protocol = protocols.default(without_ids(faces), 0)
    assert (protocol.name, protocol.leaks) == (f"lookalike_kfold ({len(protocol.folds)} folds, no subject ids)", False)
    assert not any(crossing(faces.subjects, protocol))
    assert all(crossing(faces.subjects, protocols.duplicate_kfold(without_ids(faces), 0)))
    assert 0.7 * min(people, 10) <= len(protocol.folds) <= min(people, 10)
    assert sorted(np.concatenate([fold.test for fold in protocol.folds])) == list(range(len(faces)))


def test_two_people_are_tested_on_each_other_and_more_folds_are_refused():
    faces = cast(range(2), 5)
    folds = protocols.default(without_ids(faces), 0).folds
    assert sorted(set(faces.subjects[fold.test]).pop() for fold in folds) == ["0", "1"]
    with pytest.raises(InputError, match=r"look-alikes for only 2\. Lower folds"):
        protocols.lookalike_kfold(without_ids(faces), 0, folds=5)


def test_rendered_people_who_differ_little_mostly_stay_together(faces):
    assert share_split_off(lookalike_groups(without_ids(faces)), faces.subjects) < 0.1


def test_the_folds_do_not_depend_on_the_order_or_names_of_the_files(faces, tmp_path, monkeypatch):
    def named_splits(each):
        return [
            [set(each.pixel_digests[side].astype(str)) for side in split]
            for split in every_split(protocols.default(each, 0))
        ]

    first = named_splits(without_ids(faces))
    monkeypatch.setenv("FER_BENCH_CACHE", str(tmp_path))
    assert named_splits(without_ids(part_of(faces, np.random.default_rng(0).permutation(len(faces))))) == first


def test_intervals_resample_the_groups_and_not_the_images():
    faces = without_ids(cast(range(6), 3))
    assert len(set(protocols.default(faces, 0).groups_in(faces))) <= 6
    assert len(set(protocols.duplicate_kfold(faces, 0).groups_in(faces))) > 30


@pytest.mark.slow
def test_every_tuning_without_ids_keeps_people_apart():
    faces, others = cast(range(12), 2), cast(range(20, 26), 2)
    split = replace(without_ids(faces), splits=np.where(faces.subjects.astype(int) < 9, "train", "test"))
    for both in (joined(without_ids(faces), each)[0] for each in (others, without_ids(others))):
        assert not any(crossing(np.r_[faces.subjects, others.subjects], protocols.cross_dataset(both, 0)))
    assert len(set(protocols.cross_dataset(both, 0).groups_in(both)[len(faces) :])) <= 6
    assert protocols.default(split, 0).kind == "official"
    assert not any(crossing(faces.subjects, protocols.default(split, 0)))
    for folds in (None, 10):
        inner = protocols.everything(without_ids(faces), 0, folds).inner
        assert all(set(faces.subjects[train]).isdisjoint(faces.subjects[test]) for train, test in inner)


def test_a_class_that_one_person_shows_stays_in_training_and_is_marked():
    faces = cast(range(6), 4)
    faces.labels[(faces.subjects == "0") & (faces.labels == "anger")] = "bored"
    protocol = protocols.default(without_ids(faces), 0)
    assert all(set(faces.labels[train]) == set(faces.labels) for train, _ in every_split(protocol))
    assert (protocol.leaks, "may leak subjects" in protocol.name) == (True, True)
    assert "bored" in protocol.notes[-1]


@pytest.mark.slow
@settings(max_examples=8)
@given(st.integers(2, 4), st.integers(4, 8), st.integers(1, 3), st.integers(0, 99))
def test_any_set_trains_on_every_class_and_keeps_copies_whole(classes, each, repeats, seed):
    count = classes * each
    originals = np.repeat(np.arange(count), repeats)
    images = np.random.default_rng(seed).integers(0, 256, (count, 24, 24), np.uint8)[originals]
    labels = (originals % classes).astype(str)
    protocol = protocols.default(of_images(images, labels, originals.astype(str)), seed)
    assert not any(crossing(originals, protocol))
    assert all(set(labels[fold.train]) == set(labels) and len(fold.inner) > 1 for fold in protocol.folds)
    assert sorted(np.concatenate([fold.test for fold in protocol.folds])) == list(range(len(labels)))


def test_a_mirror_image_has_the_same_texture(faces):
    assert np.allclose(textures(faces.thumbnails[:5]), textures(faces.thumbnails[:5, :, ::-1]), atol=1e-6)


@given(st.integers(0, 99), st.floats(0, 0.6))
def test_linking_is_average_linkage(seed, least):
    vectors = unit_rows(np.random.default_rng(seed).standard_normal((60, 8), np.float32))
    plain = fcluster(linkage(vectors, "average", "cosine"), 1 - least, "distance")
    assert (
        average_linkage(vectors, np.arange(60), lambda _, cosines: cosines > least).tolist() == numbered(plain).tolist()
    )


def test_linking_in_blocks_finds_the_groups_that_comparing_all_does():
    generator, truth = np.random.default_rng(0), np.arange(1200) % 60
    vectors = unit_rows(generator.standard_normal((60, 100))[truth] + generator.standard_normal((1200, 100)))
    whole, in_blocks = (
        average_linkage(vectors, np.arange(1200), lambda _, each: each > 0.25, most) for most in (1200, 128)
    )
    assert whole.tolist() == truth.tolist()
    assert share_split_off(in_blocks, whole) < 0.01 and share_split_off(whole, in_blocks) < 0.01


def test_real_people_stay_together(real_data):
    faces = load_faces(real_data / "orl")
    arbitrary = (faces.class_numbers % 3).astype(str)
    assert share_split_off(lookalike_groups(replace(without_ids(faces), labels=arbitrary)), faces.subjects) < 0.1
