from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fer_bench import protocols
from fer_bench.core.errors import InputError
from fer_bench.datasets.face_set import joined
from tests.support.sets import every_split, of_images


def face_set(people=12, classes=3, frames=2, seed=0, keep=1.0):
    generator = np.random.default_rng(seed)
    shots = np.array([(p, c) for p in range(people) for c in range(classes) if p < 4 or generator.random() < keep])
    subjects, labels = np.repeat(shots, frames, axis=0).T.astype(str)
    images = generator.integers(0, 256, (len(labels), 24, 24), np.uint8)
    return of_images(images, labels, np.arange(len(labels)).astype(str), subjects)


@pytest.mark.slow
@given(
    st.integers(4, 25),
    st.integers(2, 5),
    st.integers(1, 3),
    st.integers(0, 99),
    st.sampled_from(["default", "subject_kfold", "leave_one_subject_out"]),
)
def test_no_subject_crosses_an_inner_or_outer_fold(people, classes, frames, seed, name):
    faces = face_set(people, classes, frames, seed, keep=0.6)
    protocol = getattr(protocols, name)(faces, seed)
    assert not protocol.leaks
    assert all(set(faces.subjects[train]).isdisjoint(faces.subjects[test]) for train, test in every_split(protocol))
    assert sorted(np.concatenate([fold.test for fold in protocol.folds])) == list(range(len(faces)))


@pytest.mark.parametrize(
    "name", ["subject_kfold", "leave_one_subject_out", "duplicate_kfold", "stratified_kfold", "holdout", "n_per_class"]
)
def test_tuning_never_sees_the_outer_test_images(name):
    for fold in getattr(protocols, name)(face_set(), 0).folds:
        assert set(fold.train).isdisjoint(fold.test)
        assert all(sorted(np.r_[split]) == sorted(fold.train) for split in fold.inner)


@pytest.mark.parametrize("name", ["stratified_kfold", "holdout", "n_per_class"])
def test_a_papers_split_is_labelled_as_leaking(name):
    for faces, words in ((face_set(), "leaks subjects"), (replace(face_set(), subjects=None), "may leak subjects")):
        protocol = getattr(protocols, name)(faces, 0)
        assert protocol.leaks
        assert words in protocol.name


def test_without_subjects_neighbouring_frames_stay_together(faces):
    noise = np.random.default_rng(0).integers(-2, 3, (3 * len(faces), 48, 48))
    frames = (np.repeat(faces.images, 3, axis=0) + noise).clip(0, 255).astype(np.uint8)
    protocol = protocols.default(of_images(frames, np.repeat(faces.labels, 3), np.repeat(faces.names, 3)), 0)
    assert "no subject ids" in protocol.name
    assert all(set(train // 3).isdisjoint(test // 3) for train, test in every_split(protocol))


def test_one_photo_under_two_names_joins_its_people():
    faces = face_set()
    faces.pixel_digests[-1], faces.thumbnails[-1] = faces.pixel_digests[0], faces.thumbnails[0]
    assert all((0 in test) == (len(faces) - 1 in test) for _, test in every_split(protocols.default(faces, 0)))


def test_identity_is_split_within_each_person():
    faces = face_set()
    protocol = protocols.default(replace(faces, labels=faces.subjects), 0)
    assert (protocol.name, protocol.leaks) == ("within_person_kfold (6 folds)", False)
    assert all(len(set(faces.subjects[fold.test])) == 12 for fold in protocol.folds)


def test_an_official_split_tunes_on_validation_and_reports_test():
    faces = replace(face_set(), splits=np.repeat(["train", "validation", "test"], 24))
    ((train, test, ((inner_train, validation),)),) = protocols.default(faces, 0).folds
    assert [set(faces.splits[each]) for each in (train, inner_train, validation, test)] == [
        {"train"},
        {"train"},
        {"validation"},
        {"test"},
    ]


def test_an_official_split_that_shares_people_is_not_the_default():
    faces = replace(face_set(), splits=np.tile(["train", "test"], 36))
    assert protocols.default(faces, 0).name.startswith("subject_kfold")
    assert protocols.official(faces, 0).leaks


def test_n_per_class_draws_exactly():
    faces = face_set()
    for fold in protocols.n_per_class(faces, 0, train=5, test=3).folds:
        assert [np.unique(faces.labels[side], return_counts=True)[1].tolist() for side in fold[:2]] == [
            [5] * 3,
            [3] * 3,
        ]


def test_across_sets_only_common_classes_are_used():
    both, _ = joined(face_set(classes=4), face_set(classes=3, seed=1))
    (fold,) = protocols.cross_dataset(both, 0).folds
    assert (set(both.labels), len(fold.train), len(fold.test)) == ({"0", "1", "2"}, 72, 72)
    with pytest.raises(InputError, match="same images"):
        protocols.cross_dataset(joined(face_set(), face_set())[0], 0)


def test_a_class_too_small_is_named_with_a_file_and_a_remedy():
    faces = face_set()
    faces.labels[5] = "x"
    with pytest.raises(InputError, match=r"class 'x' \(5\).*Add images"):
        protocols.default(faces, 0)


@pytest.mark.parametrize(
    ("kind", "given_options", "options"),
    [
        ("default", {}, {"folds": 10}),
        ("stratified_kfold", {"folds": 4, "inner_folds": 2}, {"folds": 4, "inner_folds": 2}),
        ("holdout", {"test_size": 0.3}, {"test_size": 0.3, "repeats": 5}),
        ("n_per_class", {"train": 5}, {"train": 5, "test": None, "repeats": 5}),
    ],
)
def test_a_protocol_carries_its_kind_and_options(kind, given_options, options):
    protocol = getattr(protocols, kind)(face_set(), 0, **given_options)
    assert (protocol.kind, protocol.options) == (kind.replace("default", "subject_kfold"), options)
