"""The one hold-out on which a costly learner tunes."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fer_bench import protocols
from tests.support.sets import of_images


def face_set(people, seed, copies=1):
    """Each person shows three classes twice, and each picture is there so many times."""
    subjects, labels = np.repeat([(person, label) for person in range(people) for label in range(3)], 2, axis=0).T
    images = np.random.default_rng(seed).integers(0, 256, (len(labels), 24, 24), np.uint8)
    images, subjects, labels = (np.repeat(each, copies, axis=0) for each in (images, subjects, labels))
    return of_images(images, labels.astype(str), np.arange(len(labels)).astype(str), subjects.astype(str))


@pytest.mark.slow
@given(st.integers(4, 40), st.integers(0, 99))
def test_a_tenth_of_the_training_people_are_held_out_and_the_test_is_untouched(people, seed):
    faces = face_set(people, seed)
    fold = protocols.subject_kfold(faces, seed).folds[0]
    once = protocols.validated_once(faces, fold, seed)
    ((train, validation),) = once.inner
    assert once.test is fold.test and sorted([*train, *validation]) == sorted(fold.train)
    assert set(faces.subjects[train]).isdisjoint(faces.subjects[validation])
    assert 0 < len(validation) <= len(fold.train) / 10 + 6


def test_a_protocol_that_mixes_people_trains_on_them_all_and_still_keeps_copies_whole():
    faces = face_set(8, 0, copies=2)
    ((train, validation),) = protocols.validated_once(faces, protocols.duplicate_kfold(faces, 0).folds[0], 0).inner
    assert len(set(faces.subjects[train])) == 8 and set(train // 2).isdisjoint(validation // 2)


def test_a_sets_own_validation_part_serves():
    faces = replace(face_set(9, 0), splits=np.repeat(["train", "validation", "test"], 18))
    ((_, validation),) = protocols.validated_once(faces, protocols.official(faces, 0).folds[0], 0).inner
    assert validation.tolist() == list(range(18, 36))
