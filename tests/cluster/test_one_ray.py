"""Scenarios that share one local Ray, because its start takes most of their time."""

import json
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from support.commands import output
from support.sweeps import answers, records, run_jobs, saved
from support.training import FACES, ONE_SPLIT, network_sweep

from fer_bench import load_results
from fer_bench.results.store import Store

FUNCTIONS = ["ssa", "de", "--only=F1,F9", "--runs=3", "--budget=200", "--dim=4", "--no-figures", "--format=json"]
FAULTY = """
import os
import time

from sklearn.linear_model import RidgeClassifier


class Stuck(RidgeClassifier):
    def fit(self, X, y):
        time.sleep(3600)


class Crashes(RidgeClassifier):
    def fit(self, X, y):
        os.abort()


class Raises(RidgeClassifier):
    def fit(self, X, y):
        return super().fit(X, y[1:])
"""
# One fixture runs every sweep, and counts against the first test.
pytestmark = pytest.mark.timeout(900)

DRIVER = """
import json
import shutil
import sys
import threading
import time
from pathlib import Path

from support.commands import output
from support.pieces import scenario
from support.sweeps import records, run_jobs

from fer_bench.execution.on_ray.session import local_ray


def make_garbage(cycles):
    while ray.is_initialized():
        time.sleep(0.001)
    while cycles:
        cycles.pop()
        # Enough new objects to start a collection.
        [[] for _ in range(200_000)]


folder = Path(sys.argv[1])
with local_ray(2):
    import ray

    run_jobs(folder / "two", folder / "sweep.yaml", workers=2)
    shutil.copytree(folder / "two", folder / "spread")
    (folder / "spread" / "jobs" / f"{records(folder / 'two')[0].id}.json.gz").unlink()
    run_jobs(folder / "spread", folder / "sweep.yaml", settings=["spread=true"], workers=2)
    run_jobs(folder / "faults", folder / "faulty" / "sweep.yaml", workers=2)
    compared = output("functions", *sys.argv[2:], "--out", folder / "functions", "--workers", 2)
    (folder / "functions.json").write_text(compared)
    if (folder / "network").exists():
        run_jobs(folder / "network" / "out", folder / "network" / "sweep.yaml", workers=2)
    (folder / "pieces.json").write_text(json.dumps(scenario(folder)))

    cycles = [[ray.put(each)] for each in range(100)]
    for index in range(100):
        cycles[index].append(cycles[index])
    threading.Thread(target=make_garbage, args=[cycles], daemon=True).start()
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("one_ray")
    saved(folder, classifiers=["svm", "elm"], samplers=["auto", "ssa", {"grid": {"points": 6}}])
    (folder / "faulty").mkdir()
    (folder / "faulty" / "faulty.py").write_text(FAULTY)
    one_split = {"faces": {"synthetic": {"people": 6, "takes": 1}, "protocol": {"holdout": {"repeats": 1}}}}
    classifiers = ["faulty:Stuck", "faulty:Crashes", "faulty:Raises", "ridge"]
    saved(folder / "faulty", datasets=one_split, classifiers=classifiers, time_limit="3s", samplers="default")
    if find_spec("torch"):
        network_sweep(
            folder / "network", faces=FACES | {"protocol": ONE_SPLIT}, spread=True, corruptions={"dim": [0, 100]}
        )
    return folder


@pytest.fixture(scope="module", autouse=True)
def driver(folder):
    command = [sys.executable, "-c", DRIVER, folder, *FUNCTIONS]
    return subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)


def test_references_that_another_thread_drops_while_ray_stops_do_no_harm(driver):
    assert driver.returncode == 0, driver.stderr


def test_workers_and_spreading_change_no_prediction(folder):
    run_jobs(folder / "none", folder / "sweep.yaml")
    assert answers(folder / "two") == answers(folder / "spread") == answers(folder / "none")
    assert records(folder / "spread")[0].outcome.search.workers == 2


def test_workers_change_no_error_on_a_test_function(folder):
    here = output("functions", *FUNCTIONS, "--out", folder / "functions here", "--workers", 0)
    on_ray = (folder / "functions.json").read_text()
    assert len({tuple(row["mean"] for row in json.loads(each)) for each in (here, on_ray)}) == 1


def test_a_lone_network_takes_both_cores_and_is_tested_on_corrupted_faces(folder):
    pytest.importorskip("torch")
    (record,) = records(out := folder / "network" / "out")
    unchanged, black = load_results(out).robustness["drop"]
    assert (record.outcome.training.threads, unchanged) == (2, 0) and black > 0.1


def test_jobs_that_are_stuck_crash_or_raise_fail_alone_each_with_its_cause(folder):
    store = Store(folder / "faults")
    crashed, raised, stuck = sorted(store.failures(), key=lambda failure: failure.title)
    assert re.fullmatch(r"ValueError: .* \(faulty.py, line 20\)", raised.reason)
    assert "time limit of 3 s" in stuck.reason
    # On a busy machine Ray may report the lost connection before it learns of the crash.
    assert re.match("it was cut short 3 times, last because (its worker crashed|contact with)", crashed.reason)
    assert len(store.finished_ids()) == 1


def test_the_same_workers_serve_each_stage_and_no_piece_waits_behind_a_slow_one(folder):
    ran = json.loads((folder / "pieces.json").read_text())
    assert len(set(ran["first"])) == 2
    assert {worker for worker, _ in ran["second"]} == set(ran["first"])
    assert [is_served for _, is_served in ran["second"]] == [True] * 40
