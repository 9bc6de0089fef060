"""Spaces with more points than a float can count."""

import sys

import pytest
from support.commands import output
from support.sweeps import SMALL, records, run_jobs, saved

from fer_bench.core import plugins
from fer_bench.core.errors import InputError

MODULE = """
from sklearn.dummy import DummyClassifier


class Wide(DummyClassifier):
    def __init__(self, **knobs):
        super().__init__()
        self.knobs = knobs

    def get_params(self, deep=True):
        return self.knobs

    def set_params(self, **knobs):
        self.knobs = self.knobs | knobs
        return self
"""
CONTINUOUS = {f"k{number}": {"float": [0, 1]} for number in range(26)}
SWITCHES = {f"k{number}": [0, 1] for number in range(1030)}


@pytest.fixture
def wide(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(plugins, "_imported", {})
    (tmp_path / "wide.py").write_text(MODULE)
    return lambda knobs, **more: saved(tmp_path, SMALL, classifiers={"wide:Wide": knobs}, budget=6, **more)


@pytest.mark.parametrize("knobs", [CONTINUOUS, SWITCHES | {"z": {"float": [0, 1]}}], ids=["continuous", "switches"])
def test_they_are_planned_and_searched(wide, tmp_path, knobs):
    sweep = wide(knobs, samplers=["auto", "random", {"ssa": {"population": 3}}])
    assert "6 jobs" in output("plan", sweep)
    run_jobs(tmp_path / "out", sweep)
    assert [each.outcome.history.proposals for each in records(tmp_path / "out")] == [6] * 6


@pytest.mark.parametrize(
    ("more", "way_out"), [({"samplers": "grid"}, "a sampler with a budget"), ({"replay": True}, "replay: false")]
)
def test_trying_every_point_is_refused(wide, tmp_path, more, way_out):
    with pytest.raises(InputError, match=rf"has over 10\^15 points.*{way_out}"):
        run_jobs(tmp_path / "out", wide(SWITCHES, **more))
