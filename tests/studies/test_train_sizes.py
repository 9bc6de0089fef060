from dataclasses import replace
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.commands import refusal, rows
from support.sweeps import SMALL, answers, run_jobs, saved

from fer_bench import load_results, protocols
from fer_bench.config.studies import read_train_sizes
from fer_bench.learners.feature_input import SampleRows
from fer_bench.protocols.train_sizes import with_train_size
from fer_bench.results.store import Store


def officially_split(faces):
    person = np.unique(faces.subjects, return_inverse=True)[1]
    return replace(faces, splits=np.select([person < 6, person < 10], ["train", "validation"], "test"))


@pytest.fixture(scope="module")
def cases(faces):
    official, identity = officially_split(faces), replace(faces, labels=faces.subjects)
    return [
        (faces, protocols.subject_kfold(faces, 0, folds=3), faces.groups),
        (official, protocols.official(official, 0), faces.groups),
        (identity, protocols.within_person_kfold(identity, 0, folds=2), identity.near_groups),
    ]


@settings(max_examples=10)
@given(st.integers(0, 2), st.lists(st.floats(0.35, 0.99), min_size=2, max_size=2), st.integers(0, 99))
def test_sizes_nest_whole_people_and_tune_on_them_alone(cases, case, shares, seed):
    faces, whole, people = cases[case]
    curve = [*(with_train_size(faces, whole, share, seed) for share in sorted(shares)), whole]
    for smaller, larger in pairwise(curve):
        for fold, above, full in zip(smaller.folds, larger.folds, whole.folds, strict=True):
            assert np.array_equal(fold.test, full.test) and np.isin(fold.train, above.train).all()
            assert len(set(people[fold.train])) == round(smaller.train_size * len(set(people[full.train])))
            assert not np.isin(people[np.setdiff1d(full.train, fold.train)], people[fold.train]).any()
            assert set(faces.labels[fold.train]) == set(faces.labels)
            validation = faces.in_split("validation")
            for train, held_out in fold.inner:
                assert np.isin(train, fold.train).all() and np.isin(held_out, np.r_[fold.train, validation]).all()
                assert not np.isin(people[held_out], people[train]).any()
            if len(validation):
                assert len(set(people[fold.inner[0].test])) == round(4 * smaller.train_size)


def test_a_size_reads_only_its_own_people_and_leaves_the_row_as_it_was(tmp_path, faces):
    sweep = SMALL | {"datasets": {"faces": {"synthetic": {"people": 12}, "protocol": {"subject_kfold": {"folds": 2}}}}}
    run_jobs(tmp_path, sweep)
    before, board, read, plain_rows = answers(tmp_path), rows("leaderboard", tmp_path), [], SampleRows.rows

    def watched(self, *arguments):
        read.append(self.samples.faces)
        return plain_rows(self, *arguments)

    with patch.object(SampleRows, "rows", watched):
        assert run_jobs(tmp_path, sweep | {"train_sizes": "50%"}) == (2, 2, [])
    assert before.items() <= answers(tmp_path).items() and rows("leaderboard", tmp_path) == board
    # Each job ends by reading its six test people, and reads three others before that.
    people = [frozenset(faces.subjects[each]) for each in read]
    end = next(at for at, each in enumerate(people) if len(each) == 6)
    for *tuned, tested in (people[: end + 1], people[end + 1 :]):
        assert (len(frozenset().union(*tuned)), len(tested)) == (3, 6) and tested.isdisjoint(frozenset().union(*tuned))
    curve = load_results(tmp_path).learning_curve
    assert curve[["train_size", "people", "images"]].to_numpy().tolist() == [[0.5, 3, 42], [1, 6, 84]]
    store = Store(tmp_path)
    half = [store.record(each) for each in store.sweep().smaller_rows[0].job_ids]
    assert curve.accuracy[0] == np.mean([each.outcome.test.classes.unpacked() == each.tested.truth for each in half])
    assert sum(line["done"] for line in rows("status", tmp_path)) == 4


def test_sizes_are_shares_or_percent():
    assert read_train_sizes([1, "50 %", 0.25, 0.5]) == [0.25, 0.5]


@pytest.mark.parametrize(("written", "words"), [(25, "25%"), (0, "25%"), ([1], "below 1"), (0.1, "tuning needs two")])
def test_a_size_that_cannot_be_used_is_refused(tmp_path, written, words):
    assert words in refusal("plan", saved(tmp_path, train_sizes=written))
