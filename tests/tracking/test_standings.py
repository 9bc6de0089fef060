"""What a row's run shows of the other rows: the order, and its speed-up."""

import json

from support.commands import rows
from support.sweeps import SMALL, assert_one_run_a_job, mlflow_runs, run_jobs

from fer_bench.results.store import Store
from fer_bench.tracking.sync import sync


def test_the_order_is_the_metrics_and_speed_ups_are_those_of_compare(tmp_path, empty_store):
    folder = empty_store(tmp_path)
    for samplers in (["ssa", "random"], ["ssa", "random", "grid"]):
        run_jobs(folder, SMALL | {"metric": "macro_f1", "samplers": samplers})
        view = next(iter(sync([Store(folder)], lambda row, folder: None).views.values()))
        assert json.loads(json.loads(view)["state"])["orderByKey"] == "metrics.`macro_f1`"
        assert_one_run_a_job(folder, runs := mlflow_runs(folder))
        shown = {run.data.params["sampler"]: run.data for run in runs if "interval_95" in run.data.tags}
        for row in rows("compare", folder):
            metrics, tags = shown[row["sampler"]].metrics, shown[row["sampler"]].tags
            for key in ("speed_up", "speed_up_low", "speed_up_high", "search_seconds"):
                assert metrics[key] == float(f"{row[key]:.4g}")
            assert "alone_seconds" not in metrics
            assert metrics["estimated_alone_seconds"] == float(f"{row['alone_seconds']:.4g}") > 0
            assert (tags["speed_up_against"], tags["clock"]) == (samplers[-1], "CPU seconds")
            assert tags["interval_95"] == f"{row['macro_f1_low']:.3f} to {row['macro_f1_high']:.3f}"
