import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement
from support.commands import finish, output, rows, start, wait_for
from support.invented import invented_row, written
from support.sweeps import ODD_NAMES, SMALL, assert_one_run_a_job, mlflow_runs, odd_sweep, run_jobs, saved

from fer_bench.results.store import Store
from fer_bench.tracking import sync
from fer_bench.tracking.contents import _corners
from fer_bench.tracking.destination import Destination
from fer_bench.tracking.experiment import Experiment

RIGHT = np.ones((2, 6, 4), bool)
PARENT = "mlflow.parentRunId"


def parents(runs):
    return [run for run in runs if PARENT not in run.data.tags]


def no_plot(row, folder):
    pass


def test_mlflow_mirrors_the_leaderboard_through_edits_and_a_move(tmp_path, empty_store):
    folder = empty_store(tmp_path / "première place 100%")
    run_jobs(folder, odd_sweep())
    for _ in range(2):
        sync.sync([Store(folder)], no_plot)
    assert [each.name for each in tmp_path.iterdir()] == [folder.name]
    assert_one_run_a_job(folder, runs := mlflow_runs(folder))
    by_name = {(run.data.params["dataset"], run.data.params["pipeline"]): run for run in parents(runs)}
    assert {pipeline for _, pipeline in by_name} == set(ODD_NAMES)
    for row in rows("leaderboard", folder):
        run = by_name[row["dataset"], row["pipeline"]]
        for key in ("accuracy", "macro_f1", "feature_seconds", "search_seconds", "fit_seconds", "predict_seconds"):
            assert run.data.metrics[key] == float(f"{row[key]:.4g}")
        assert run.data.metrics.keys().isdisjoint({"alone_seconds", "estimated_alone_seconds"})
        assert run.data.tags["interval_95"] == f"{row['accuracy_low']:.3f} to {row['accuracy_high']:.3f}"
        assert run.info.end_time - run.info.start_time == round(1000 * row["search_seconds"])
        assert run.info.run_name.startswith(f"grid: {row['pipeline']} on {row['dataset']}, ")
        assert run.inputs.dataset_inputs[0].dataset.name == row["dataset"]

    run_jobs(folder, SMALL)
    output("sync", folder)
    moved = folder.rename(tmp_path / "second place")
    assert_one_run_a_job(moved, runs := mlflow_runs(moved))
    client, run_id = Destination.of(moved).client(), parents(runs)[0].info.run_id
    assert [each.path for each in client.list_artifacts(run_id)] == ["confusion.png"]
    curve = [point.value for point in client.get_metric_history(run_id, "best_so_far")]
    assert curve[-1] == pytest.approx(rows("leaderboard", moved)[0]["tuning_score"], abs=1e-4)


@given(st.lists(st.sampled_from([np.nan, 0.25, 0.5, 0.75, 1.0]), max_size=40))
def test_straight_lines_through_the_logged_points_give_the_whole_tuning_curve(scores):
    curve = np.fmax.accumulate(np.array(scores, float))
    known, logged = np.flatnonzero(~np.isnan(curve)), _corners(curve)
    assert set(logged) <= set(known)
    if len(known):
        assert np.interp(known, logged, curve[logged]).tolist() == curve[known].tolist()


def test_an_sqlalchemy_that_cannot_open_such_paths_is_ruled_out():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    (needed,) = (each for each in map(Requirement, project["dependencies"]) if each.name == "sqlalchemy")
    assert "2.0.99" not in needed.specifier


def test_jobs_written_together_are_stored_as_the_client_stores_them(tmp_path, empty_store):
    store, found = Store(tmp_path / "results"), []
    run_jobs(store.folder)
    for name in ("together", "by the client"):
        destination = Destination(empty_store(tmp_path / name), None)
        experiment, client = Experiment([store], destination, no_plot), destination.client()
        if name == "by the client":
            experiment._database = None
        experiment.update()
        jobs = {}
        for run in (run for run in mlflow_runs(destination.folder) if PARENT in run.data.tags):
            values = run.to_dictionary() | {"curve": client.get_metric_history(run.info.run_id, "fold_best_so_far")}
            assert values["curve"]
            assert values["info"].pop("artifact_uri") == f"{destination.artifacts}/{run.info.run_id}/artifacts"
            del values["info"]["run_id"]
            values["data"]["tags"] = run.data.tags | {PARENT: ""}
            jobs[run.info.run_name] = values | {"inputs": None, "outputs": None}
        found.append(jobs)
    assert len(found[0]) == 2 and found[0] == found[1]


def test_a_joint_experiment_has_every_rows_jobs_and_names_say_what_leaks(tmp_path, empty_store):
    noted = invented_row("a", RIGHT, [1, 1], pipeline_notes=["Trained on the web."], seen=[0])
    first = written(empty_store(tmp_path / "first"), [noted, invented_row("a", RIGHT, [1, 1], leaks=True)])
    second = written(empty_store(tmp_path / "second"), [invented_row("a", RIGHT, [1, 1], seeds=(0, 1))], folder_id="1")
    for _ in range(2):
        joint = sync.sync([Store(first), Store(second)], no_plot)
    runs = Destination.of(first).client().search_runs([joint.id])
    children = [sum(each.data.tags.get(PARENT) == run.info.run_id for each in runs) for run in parents(runs)]
    assert sorted(children) == [2, 2, 4]
    assert all(run.info.run_name.startswith("LEAKS ") == (run.data.params["protocol"] == "holdout") for run in runs)
    (with_copies,) = (run for run in runs if "accuracy_unseen" in run.data.metrics)
    assert with_copies.data.tags["notes"] == "Trained on the web."


def test_a_replayed_row_says_so_and_has_no_child_runs(tmp_path, empty_store):
    sync.sync([Store(written(empty_store(tmp_path), [invented_row("a", RIGHT, [1, 1], replay=True)]))], no_plot)
    (run,) = mlflow_runs(tmp_path)
    assert "(replayed)" in run.info.run_name and "times are estimates" in run.data.tags["notes"]


def test_two_sweeps_create_one_sqlite_store_at_once(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address := f"sqlite:///{tmp_path}/shared.db")
    folders = [written(tmp_path / name, [invented_row(name, RIGHT, [1, 1])], folder_id=name) for name in "ab"]
    for process in [start("sync", folder) for folder in folders]:
        assert finish(process).status == 0
    assert sorted(run.data.params["pipeline"] for run in mlflow_runs(tmp_path, address)) == list("aaabbb")


def test_the_leaderboard_is_printed_before_mlflow_is_loaded_and_a_finished_sweep_never_loads_it(tmp_path, empty_store):
    command = [sys.executable, "-X", "importtime", "-m", "fer_bench", "run", saved(tmp_path), "--workers", "1"]
    command += ["--out", empty_store(tmp_path / "out")]
    first, again = (subprocess.check_output(command, stderr=subprocess.STDOUT, text=True) for _ in range(2))
    assert first.index("Accuracy %") < first.index(" mlflow\n")
    assert "Accuracy %" in again and not any(f" {library}\n" in again for library in ("mlflow", "numba", "ray"))
    assert_one_run_a_job(tmp_path / "out", mlflow_runs(tmp_path / "out"))
    (tmp_path / "out" / "mlflow.db").unlink()
    assert sync.is_behind(Store(tmp_path / "out"))


@pytest.mark.slow
def test_the_store_is_made_before_any_job_ends(tmp_path, monkeypatch):
    store = Store(written(tmp_path, [(invented_row("a", RIGHT, [1, 1])[0], [])]))
    monkeypatch.setattr(sync, "_LOWEST_PRIORITY", psutil.Process().nice())
    with sync.following(store):
        wait_for((tmp_path / "mlflow.db").exists)
    assert mlflow_runs(tmp_path) == []


def test_mlflow_fills_while_jobs_finish_from_a_process_that_gives_way(tmp_path, empty_store, monkeypatch):
    plan, (early, late) = invented_row("a", RIGHT, [1, 1])
    store = Store(written(empty_store(tmp_path / "out"), [(plan, [])]))
    # At the real priority it would starve beside the other tests.
    priority = psutil.Process().nice() + 1
    for name, value in (("_LEAST_PAUSE_SECONDS", 0.2), ("_PAUSE_FACTOR", 0), ("_LOWEST_PRIORITY", priority)):
        monkeypatch.setattr(sync, name, value)
    others = set(psutil.Process().children())
    with sync.following(store):
        store.write_record(early)
        wait_for(lambda: not sync.is_behind(store))
        assert [run.info.status for run in parents(mlflow_runs(store.folder))] == ["RUNNING"]
        wait_for(lambda: set(psutil.Process().children()) <= others)
        store.write_record(late)
        (child,) = wait_for(
            lambda: [each for each in set(psutil.Process().children()) - others if each.nice() == priority]
        )
    # It was ended, not waited for.
    assert not child.is_running() and sync.is_behind(store)
    sync.catch_up(store, no_plot)
    assert_one_run_a_job(store.folder, mlflow_runs(store.folder))
