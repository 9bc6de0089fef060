"""What a user adds in MLflow outlasts the runs that a sync makes again."""

from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from support.invented import invented_row, written
from support.sweeps import assert_one_run_a_job, mlflow_runs

from fer_bench.reports.figures.row_figures import plot_row
from fer_bench.results.store import Store
from fer_bench.tracking import tags
from fer_bench.tracking.destination import Destination
from fer_bench.tracking.retiring import Additions
from fer_bench.tracking.sync import TrackingError, sync

RIGHT = np.ones((2, 6, 4), bool)
NOTE = "mlflow.note.content"
ADDED_TAGS = {NOTE: "For table 2.", "paper": "yes", tags.COLOUR: "#123456", tags.NAME: "the one"}


@pytest.fixture
def folder(tmp_path, empty_store):
    return empty_store(tmp_path)


def synced(folder, *rows):
    return sync([Store(written(folder, rows))], lambda row, folder: None).id


def shown(folder, fold=None):
    """The run of the only row, or of one of its jobs."""
    ours = (run for run in mlflow_runs(folder) if tags.KEY in run.data.tags)
    (run,) = (run for run in ours if run.data.params.get("fold") == fold)
    return run


def add_to(client, run_id):
    for key, value in ADDED_TAGS.items():
        client.set_tag(run_id, key, value)
    for step in range(2):
        client.log_metric(run_id, "mine", 0.5 + step, step=step)
    client.log_text(run_id, "Seen.", "remarks/a.txt")
    client.create_run(client.get_run(run_id).info.experiment_id, tags={tags.PARENT: run_id}, run_name="my own")


def assert_has_additions(folder, run):
    client, run_id = Destination.of(folder).client(), run.info.run_id
    assert run.data.tags.items() >= ADDED_TAGS.items() and run.info.run_name == "the one"
    assert [each.value for each in client.get_metric_history(run_id, "mine")] == [0.5, 1.5]
    assert Path(client.download_artifacts(run_id, "remarks/a.txt")).read_text() == "Seen."
    assert run_id in [each.data.tags[tags.PARENT] for each in mlflow_runs(folder) if each.info.run_name == "my own"]


def assert_no_duplicates(folder):
    assert_one_run_a_job(folder, [run for run in mlflow_runs(folder) if run.info.run_name != "my own"])


def test_nothing_that_a_sync_writes_is_taken_for_the_users(folder):
    rows = [invented_row("a", RIGHT, [1, 1], pipeline_notes=["A note."]), invented_row("a", RIGHT, [1, 1], leaks=True)]
    sync([Store(written(folder, rows))], plot_row)
    client = Destination.of(folder).client()
    assert [each for run in mlflow_runs(folder) if (each := Additions.of(client, run, []))] == []


def test_runs_of_version_0_2_are_made_again_with_their_additions(folder):
    plan, records = invented_row("a", RIGHT, [1, 1])
    experiment, client = synced(folder, (plan, [])), Destination.of(folder).client()

    def old_run(key, place, params):
        name = f"faces: {place}a / grid, subject_kfold"
        run_id = client.create_run(experiment, 1, {tags.KEY: key, tags.STAMP: "3 ab"}, name).info.run_id
        for metric in ("accuracy", "tuning_accuracy"):
            client.log_metric(run_id, metric, 1, timestamp=1000)
        for pair in (plan.names | params).items():
            client.log_param(run_id, *pair)
        return run_id

    add_to(client, old_run("an old key", "", {}))
    jobs = [
        old_run(each.id, f"seed 0, fold {at} of ", {"seed": "0", "fold": str(at)}) for at, each in enumerate(records)
    ]
    client.set_tag(jobs[0], NOTE, "An easy fold.")
    for _ in range(2):
        synced(folder, (plan, records))
        assert_no_duplicates(folder)
    assert_has_additions(folder, shown(folder))
    assert "tuning_accuracy" not in shown(folder).data.metrics
    assert shown(folder, "1").info.run_name == "grid, seed 0, fold 1: a on faces, subject_kfold"
    assert [shown(folder, fold).data.tags.get(NOTE) for fold in "01"] == ["An easy fold.", None]


def test_additions_outlast_a_sync_that_is_cut_short_and_wait_for_a_row_that_runs_again(folder):
    synced(folder, invented_row("a", RIGHT, [1, 1]))
    client = Destination.of(folder).client()
    add_to(client, shown(folder).info.run_id)

    other_results = invented_row("a", RIGHT, [0.5, 0.5])
    with patch.object(Additions, "copy", side_effect=OSError), pytest.raises(TrackingError):
        synced(folder, other_results)
    synced(folder, other_results)
    assert shown(folder).data.metrics["tuning_score"] == 0.5
    assert_has_additions(folder, shown(folder))

    plan, records = invented_row("a", RIGHT, [1, 1], seeds=[1])
    synced(folder, (plan, []))
    assert [run.info.run_name for run in mlflow_runs(folder)] == ["my own"]
    synced(folder, (plan, records[:1]))
    assert_has_additions(folder, shown(folder))

    # They are handed over once, so what the user then removes stays away.
    client.delete_tag(shown(folder).info.run_id, "paper")
    synced(folder, (plan, records))
    assert "paper" not in shown(folder).data.tags and shown(folder).data.tags[tags.COLOUR] == "#123456"
    assert shown(folder).data.metrics["mine"] == 1.5 and shown(folder).data.metrics["accuracy"] == 1
    synced(folder, invented_row("a", RIGHT, [0.75, 0.75]))
    assert "paper" not in shown(folder).data.tags and shown(folder).data.tags[NOTE] == ADDED_TAGS[NOTE]


def test_the_description_follows_the_sweep_until_the_user_writes_one(folder):
    plan, client = invented_row("a", RIGHT, [1, 1])[0], Destination.of(folder).client()

    def described(dataset):
        experiment = synced(folder, (plan.model_copy(update={"dataset": dataset}), []))
        return client.get_experiment(experiment)

    assert "on faces." in described("faces").tags[NOTE]
    experiment = described("<b>[x](y)_*")
    assert r"on &lt;b&gt;\[x\](y)\_\*." in experiment.tags[NOTE]
    client.set_experiment_tag(experiment.experiment_id, NOTE, "Mine.")
    assert described("faces").tags[NOTE] == "Mine."
