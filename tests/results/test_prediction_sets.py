"""A result's named prediction sets, and rows that have nothing but those."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from support.commands import output, rows
from support.sweeps import SMALL, records, run_jobs

from fer_bench.analysis.details import DETAILS
from fer_bench.results.outcome import Outcome
from fer_bench.results.predictions import TEST, PackedArray, PredictionSet
from fer_bench.results.store import Store

SHAPES = array_shapes(max_dims=2, min_side=0)


@given(arrays(st.sampled_from(["<f4", "<f8", ">f8"]), SHAPES) | arrays(int, SHAPES, elements=st.integers(0, 2**32 - 1)))
def test_a_packed_array_comes_back_as_it_was(values):
    for each in (values, values.T):
        stored = PackedArray.model_validate_json(PackedArray.of(each).model_dump_json())
        np.testing.assert_array_equal(stored.unpacked(), each)
        assert (stored.unpacked().shape, stored.unpacked().dtype.kind) == (each.shape, each.dtype.kind)


def test_a_negative_number_is_refused_and_not_stored_as_another():
    with pytest.raises(ValueError, match="dtype"):
        PackedArray.of(np.array([3, -1]))


def rewrite(folder, record, outcome):
    Store(folder).write_record(record.model_copy(update={"outcome": outcome}))


def test_a_further_set_is_kept_and_changes_no_score(tmp_path):
    run_jobs(tmp_path, SMALL | {"budget": 2})
    before, record = rows("leaderboard", tmp_path), records(tmp_path)[0]
    blurred = PredictionSet.of(np.array([4, 300]), np.array([0, 1]))
    sets = {"test, blur 2": blurred, **record.outcome.predictions}
    rewrite(tmp_path, record, record.outcome.model_copy(update={"predictions": sets}))
    assert records(tmp_path)[0].outcome.predictions == sets
    assert rows("leaderboard", tmp_path) == before


def test_a_row_of_bare_predictions_is_an_ordinary_row(tmp_path):
    """It has no search, scores or times. It is right every time, and yet nothing that `best` goes by speaks for it."""
    pipelines = [{"name": name, "features": "hog", "classifier": {"knn": {"n_neighbors": [1, 3]}}} for name in "ab"]
    run_jobs(
        tmp_path, {"datasets": SMALL["datasets"], "pipelines": pipelines, "samplers": ["grid", "random"], "budget": 2}
    )
    for record in records(tmp_path):
        if record.job.pipeline.name == "b":
            right = PredictionSet.of(np.array(record.tested.positions), np.array(record.tested.truth))
            rewrite(tmp_path, record, Outcome(predictions={TEST: right}, host="", versions={}))
    top = rows("leaderboard", tmp_path)[0]
    assert (top["pipeline"], top["accuracy"], top["tuning_score"], top["proposals"]) == ("b", 1, None, 0)
    assert rows("best", tmp_path)[0]["pipeline"] == "a"
    assert {row["pipeline"] for row in rows("compare", tmp_path)} == {"a"}
    shown = {table: {row["pipeline"] for row in rows("show", table, tmp_path)} for table in DETAILS}
    assert {table for table in shown if "b" not in shown[table]} == {"candidates", "mistakes"}
    assert "b" in output("report", tmp_path, "--pipeline", "b", "--format", "markdown").split()
