"""A learner that is no chain, with one file and one line of its own, through all that a sweep does."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.neighbors import NearestCentroid
from support import throwaway
from support.commands import output, refusal, rows
from support.sweeps import SMALL, answers, mlflow_runs, records, run_jobs, saved

from fer_bench.analysis.boards import read_boards
from fer_bench.api import planned
from fer_bench.core.errors import InputError
from fer_bench.features import pixels
from fer_bench.learners.kinds import LEARNERS
from fer_bench.reports.page.methods_text import methods
from fer_bench.results.store import Store

PIPELINE = {"name": "means", "throwaway": {"power": [1, 2]}}
SWEEP = SMALL | {"features": [], "classifiers": [], "pipelines": [PIPELINE], "samplers": ["grid"]}
# A worker has no monkeypatch, but it imports the user's features, and so the line that registers the learner.
FOR_WORKERS = """
from fer_bench.learners.kinds import LEARNERS
LEARNERS["throwaway"] = Throwaway
def corner(image):
    return image[::4, ::4].ravel()
"""


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(LEARNERS, "throwaway", throwaway.Throwaway)


def with_pipeline(**keys):
    return SWEEP | {"pipelines": [PIPELINE | keys]}


def test_it_is_planned_run_shown_and_tracked_but_not_exported(tmp_path):
    sweep, out = saved(tmp_path, SWEEP), tmp_path / "out"
    assert "means" in (plan := output("plan", sweep)) and "failed" not in plan
    output("run", sweep, "--workers", 0, "--out", out)
    assert [each["pipeline"] for each in rows("leaderboard", out)] == ["means"]
    assert "then throwaway (power tuned among" in methods(read_boards([Store(out)]))[-1]
    params = [run.data.params for run in mlflow_runs(out)]
    assert len(params) == 3 and all({"throwaway.power", "best.throwaway__power"} <= set(each) for each in params)
    assert "cannot hold throwaway" in refusal("export", out, "-o", tmp_path / "faces.model")


def test_it_trains_on_its_fold_and_the_mirror_images(tmp_path):
    sweep = with_pipeline(throwaway=None, mirror=True)
    run_jobs(tmp_path, sweep)
    with planned(sweep, {}, ()) as (plan, _):
        (faces,) = plan.faces.values()
    for record in records(tmp_path):
        train, test = (fold := plan.fold(record.job)).train, fold.test
        images, y = faces.images[train], faces.class_numbers[train]
        plain = NearestCentroid().fit(pixels(np.r_[images, images[:, :, ::-1]]), np.r_[y, y])
        assert record.outcome.test.classes.unpacked().tolist() == plain.predict(pixels(faces.images[test])).tolist()
        assert record.outcome.search is None


def test_a_replay_gives_the_live_answers(tmp_path):
    sweep = SWEEP | {"samplers": ["grid", "random"], "budget": 4}
    assert run_jobs(tmp_path / "live", sweep) == run_jobs(tmp_path / "replay", sweep | {"replay": True}) == (4, 0, [])
    assert list(answers(tmp_path / "live").values()) == list(answers(tmp_path / "replay").values())


def test_finished_jobs_are_kept_until_its_revision_rises(tmp_path, monkeypatch):
    assert [run_jobs(tmp_path, SWEEP) for _ in range(2)] == [(2, 0, []), (0, 2, [])]
    monkeypatch.setattr(throwaway.Throwaway, "revision", 1)
    assert run_jobs(tmp_path, SWEEP) == (2, 0, [])


def test_it_gives_the_same_answers_on_ray(tmp_path):
    (tmp_path / "with_learner.py").write_text(Path(throwaway.__file__).read_text() + FOR_WORKERS)
    sweep = saved(tmp_path, with_pipeline(features="with_learner:corner"))
    assert run_jobs(tmp_path / "here", sweep) == run_jobs(tmp_path / "ray", sweep, workers=1) == (2, 0, [])
    assert answers(tmp_path / "here") == answers(tmp_path / "ray")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"throwaway": {"powr": 1}}, "powr.*power"),
        ({"throwaway": {"power": [-1, 1]}}, "greater than 0"),
        ({"classifier": "svm"}, "classifier"),
        ({"features": {"hog": {"grid": [2, 4]}}}, "takes its features as they are"),
        ({"features": []}, "at least one feature"),
    ],
)
def test_a_faulty_pipeline_is_refused(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        run_jobs(tmp_path, with_pipeline(**keys))
