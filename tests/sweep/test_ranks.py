from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.commands import refusal
from support.sweeps import SMALL, records, run_jobs, saved

from fer_bench.config.files import built_in, read_yaml
from fer_bench.core.ranges import Range
from fer_bench.planning.pipelines import class_sizes
from fer_bench.protocols import Fold, Split

TINY = SMALL | {"classifiers": "nearest", "samplers": "grid"}


def listed(values):
    return [values.value(step) for step in range(values.count)]


@given(st.integers(1, 50), st.integers(0, 20), st.integers(1, 12), st.integers(1, 300))
def test_a_cut_range_keeps_what_fits_and_is_never_empty(low, steps, step, rank):
    values = Range.parse({"int": [low, low + steps * step], "step": step, "up_to_rank": True}, is_bound_by_rank=True)
    assert listed(values.cut_at(rank)) == ([each for each in listed(values) if each <= rank] or [rank])


def test_choices_end_at_the_rank_which_is_no_edge():
    values = Range.parse({"choice": [2, 5, 10, 20, 40], "up_to_rank": True}, is_bound_by_rank=True)
    assert listed(values.cut_at(17)) == [2, 5, 10, 17]
    assert [values.cut_at(17).is_edge(value) for value in (2, 17)] == [True, False]
    assert values.cut_at(100) == Range.parse([2, 5, 10, 20, 40])


def test_a_count_of_one_is_no_edge():
    assert [Range.parse({"int": [low, 15]}).is_edge(low) for low in (1, 2)] == [False, True]
    assert Range.parse([1, 10, 100]).is_edge(1)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("reducer", ["pca", "within_class_pca"])
def test_a_default_range_fails_no_candidate_and_leaves_out_none_that_fits(tmp_path, reducer, mirror):
    run_jobs(tmp_path / "default", TINY | {"reduce": reducer, "mirror": mirror})
    histories = [record.outcome.history for record in records(tmp_path / "default")]
    assert not any(history.failures for history in histories)

    sizes = histories[0].params[f"{reducer}__n_components"]
    beyond = max(sizes) + (10 if reducer == "pca" else 1)
    run_jobs(tmp_path / "written", TINY | {"reduce": {reducer: {"n_components": [1, beyond]}}, "mirror": mirror})
    reasons = [reason for each in records(tmp_path / "written") for reason in each.outcome.history.failures.values()]
    assert reasons
    assert all(f"n_components={beyond} is above" in reason for reason in reasons)


def test_a_narrow_feature_bounds_the_range_of_its_branch(tmp_path):
    branch = {"pixels": {"size": 4, "standardize": False, "reduce": "pca"}}
    run_jobs(tmp_path, TINY | {"datasets": {"faces": {"synthetic": {"people": 12}}}, "features": branch, "reduce": []})
    assert records(tmp_path)[0].outcome.history.params == {"pixels_pca__n_components": [10]}


def test_exact_copies_do_not_count_toward_the_rank(faces):
    train = np.r_[np.arange(7), np.arange(7)]
    protocol = SimpleNamespace(folds=[Fold(train, train, [Split(train, train)])])
    assert [sizes.sum() for sizes in class_sizes(faces, protocol)] == [7]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"classifiers": {"elm": {"hidden": {"int": [1, 9], "up_to_rank": True}}}}, "is for n_components"),
        ({"reduce": {"pca": {"n_components": {"float": [0.5, 0.9], "up_to_rank": True}}}}, "needs whole numbers"),
        ({"reduce": {"pca": {"n_components": {"int": [1, 9], "up_to_rank": "maybe"}}}}, "true or false"),
    ],
)
def test_a_misplaced_mark_is_refused(tmp_path, change, message):
    assert message in refusal("run", saved(tmp_path, **change), "--workers", 0, "--out", tmp_path)


def test_no_built_in_range_can_pass_the_rank():
    def unmarked(content):
        if isinstance(content, list):
            return [found for each in content for found in unmarked(each)]
        if not isinstance(content, dict):
            return []
        sizes = [(content.get(name) or {}).get("n_components") for name in ("pca", "within_class_pca")]
        ranges = [Range.parse(each, is_bound_by_rank=True) for each in sizes if isinstance(each, dict | list)]
        counts = [each for each in ranges if any(type(end) is int for end in each.extremes)]
        return [each for each in counts if not each.up_to_rank] + unmarked(list(content.values()))

    assert unmarked({"reduce": [{"pca": {"n_components": [5, 500]}}]})
    assert not unmarked([read_yaml(path) for folder in ("", "pipelines") for path in built_in(folder).values()])
