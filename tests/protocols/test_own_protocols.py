"""The user's protocols give splits alone, and cannot give a flattering number that is not marked."""

from dataclasses import replace
from itertools import repeat

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, GroupShuffleSplit, KFold

from fer_bench.core.errors import InputError
from fer_bench.datasets.rendered import synthetic
from fer_bench.faces.loading import faces_of
from fer_bench.protocols import own_protocol


@pytest.fixture(scope="module")
def faces():
    return faces_of(synthetic(people=6, takes=1))


def made(faces, make, seed=0, **options):
    return own_protocol("mine:splits", make, options, faces, seed)


def of(faces, *splits):
    return made(faces, lambda faces, seed: splits)


def first_person_out(faces):
    tested = faces.subjects == faces.subjects[0]
    return np.flatnonzero(~tested), np.flatnonzero(tested)


def test_inner_folds_keep_people_apart_within_training(faces):
    train, test = first_person_out(faces)
    found = of(faces, (train[::-1].tolist(), test))
    (fold,) = found.folds
    assert (found.leaks, len(fold.inner), fold.train.tolist()) == (False, 3, train.tolist())
    assert found.notes == ("Its splits test 7 of the 42 images.",)
    for inner in fold.inner:
        assert sorted(np.r_[inner]) == train.tolist()
        assert set(faces.subjects[inner.train]).isdisjoint(faces.subjects[inner.test])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(people=st.sets(st.integers(0, 5), min_size=1, max_size=2), others=st.sets(st.integers(0, 41), max_size=2))
def test_it_leaks_exactly_when_a_person_is_on_both_sides(faces, people, others):
    tested = np.isin(faces.subjects, np.unique(faces.subjects)[list(people)]) | np.isin(np.arange(42), list(others))
    crosses = not set(faces.subjects[tested]).isdisjoint(faces.subjects[~tested])
    found = of(faces, (~tested, tested))
    assert (found.leaks, "leaks subjects" in found.name) == (crosses, crosses)


def test_inner_splits_that_share_a_person_leak(faces):
    train, test = first_person_out(faces)
    found = of(faces, (train, test, [(train[::2], train[1::2])]))
    assert found.leaks
    assert "inner splits leak" in found.name


def test_one_copy_in_training_leaks_in_an_identity_set(faces):
    people, tested = replace(faces, labels=faces.subjects), np.arange(42) % 7 == 0
    assert not of(people, (~tested, tested)).leaks
    order = np.r_[0, 0, 2:42]
    copied = replace(people, thumbnails=people.thumbnails[order], pixel_digests=people.pixel_digests[order])
    found = of(copied, (~tested, tested))
    assert found.leaks
    assert found.notes[0].startswith("1 of 6 test images have a copy in training")


@pytest.mark.slow
def test_without_ids_it_leaks_unless_lookalikes_stay_together(faces):
    nameless = replace(faces, subjects=None)
    together = made(nameless, GroupKFold, n_splits=2)
    assert (together.leaks, together.by_lookalikes) == (False, True)
    assert "may leak subjects" in made(nameless, KFold, n_splits=3, shuffle=True).name


def test_a_splitter_gets_the_seed(faces):
    tests = [[fold.test.tolist() for fold in made(faces, GroupShuffleSplit, seed).folds] for seed in (0, 0, 1)]
    assert tests[0] == tests[1] != tests[2]


def test_a_class_is_made_with_its_options_and_cannot_alter_the_set(faces):
    class Scribbler:
        def __init__(self, step):
            self.step = step

        def __call__(self, faces, seed):
            faces.subjects[:], faces.groups[:] = np.arange(42), np.arange(42)
            tested = np.arange(42) % self.step == 0
            yield ~tested, tested

    assert made(faces, Scribbler, step=5).name == "mine:splits (step 5, 1 split, leaks subjects)"
    assert len(set(faces.subjects)) == len(set(faces.groups)) == 6


REST, FEW = np.arange(7, 42), np.arange(7)


@pytest.mark.parametrize(
    ("splits", "message"),
    [
        (None, "must yield its splits"),
        ([], "gave none"),
        (repeat((REST, FEW)), "gave more"),
        ((REST, FEW), "Put a single one in a list"),
        ([(REST, [])], "test side is empty"),
        ([(REST, [42])], "position 42"),
        ([(REST, [-1])], "position -1"),
        ([(REST, [0.5])], "must be positions"),
        ([(REST, [True, False])], "mask of its 42 images"),
        ([(REST, [1, 1])], "lists an image twice"),
        ([(REST, [0, 7])], "both trains and tests"),
        ([(REST, FEW, [(REST[7:], FEW)])], "outside its training side"),
        ([(REST, FEW, [(REST, REST[:7])])], "both trains and tests"),
        ([(REST[:1], FEW)], "trains on no image of"),
    ],
)
def test_splits_that_break_the_contract_are_refused(faces, splits, message):
    with pytest.raises(InputError, match=message):
        made(faces, lambda faces, seed: splits)
