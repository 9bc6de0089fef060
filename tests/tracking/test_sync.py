import re
import signal

import psutil
import pytest
from support import browser
from support.commands import output, rows, start
from support.sweeps import ODD_NAMES, SMALL, assert_one_run_a_job, mlflow_runs, odd_sweep, run_jobs

from fer_bench.tracking.destination import Destination


def parents(runs):
    return [run for run in runs if "mlflow.parentRunId" not in run.data.tags]


def test_mlflow_mirrors_the_leaderboard_through_edits_and_a_move(tmp_path):
    folder = tmp_path / "first place"
    run_jobs(folder, odd_sweep())
    for _ in range(2):
        output("sync", folder)
    assert_one_run_a_job(folder, runs := mlflow_runs(folder))
    by_name = {(run.data.params["dataset"], run.data.params["pipeline"]): run for run in parents(runs)}
    assert {pipeline for _, pipeline in by_name} == set(ODD_NAMES)
    for row in rows("leaderboard", folder):
        run = by_name[row["dataset"], row["pipeline"]]
        for key in ("accuracy", "macro_f1", "feature_seconds", "search_seconds", "fit_seconds", "predict_seconds"):
            assert run.data.metrics[key] == row[key]
        assert run.info.start_time <= run.info.end_time
        assert (run.info.run_name, run.inputs.dataset_inputs[0].dataset.name) == (
            f"{row['pipeline']} / grid",
            row["dataset"],
        )

    run_jobs(folder, SMALL)
    output("sync", folder)
    moved = folder.rename(tmp_path / "second place")
    assert_one_run_a_job(moved, runs := mlflow_runs(moved))
    client, run_id = Destination.of(moved).client(), parents(runs)[0].info.run_id
    assert [each.path for each in client.list_artifacts(run_id)] == ["confusion.png"]
    curve = [point.value for point in client.get_metric_history(run_id, "best_so_far")]
    assert curve == sorted(curve)
    assert curve[-1] == pytest.approx(rows("leaderboard", moved)[0]["tuning_accuracy"])


def test_ui_opens_on_one_honest_leaderboard_across_sweeps(tmp_path):
    protocols = "datasets.faces.protocol=[{holdout: {repeats: 1}}, {subject_kfold: {folds: 2}}]"
    folders = [tmp_path / "first", tmp_path / "second"]
    for folder, features in zip(folders, ("[lbp, gabor]", "[hog, pixels]"), strict=True):
        run_jobs(folder, settings=[protocols, f"features={features}", "budget=8"])
    expected = [row for row in rows("leaderboard", *folders) if not row["leaks"]]
    with browser.page() as page, start("ui", *folders, "--no-browser") as server:
        try:
            address = server.stdout.readline().strip()
            family = psutil.Process(server.pid).children(recursive=True)
            assert {
                each.laddr.ip for process in family for each in process.net_connections() if each.status == "LISTEN"
            } == {"127.0.0.1"}
            page.goto(address)
            page.wait_for_selector("[role=columnheader]:has-text('search_seconds')", timeout=90_000)
            page.wait_for_function("document.querySelectorAll('[role=gridcell][col-id*=search_seconds]').length == 4")

            def column(name):
                cells = page.locator(f"[role=gridcell][col-id='metrics.`{name}`']").all()
                return [cell.inner_text() for cell in sorted(cells, key=lambda cell: cell.bounding_box()["y"])]

            assert [float(each) for each in column("accuracy")] == pytest.approx(
                [row["accuracy"] for row in expected], abs=1e-3
            )
            assert all(float(each) > 0 for each in column("search_seconds"))
            assert page.locator("[role=columnheader]:has-text('search_seconds')").last.bounding_box()["x"] < 1400
            assert not re.search("leaks subjects", page.inner_text("[role=grid], [role=treegrid]"))
        finally:
            server.send_signal(signal.SIGTERM)
    assert not psutil.wait_procs(family, timeout=10)[1] or all(
        each.status() == "zombie" for each in family if each.is_running()
    )
