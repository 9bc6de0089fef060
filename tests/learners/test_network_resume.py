"""A training that is cut short goes on from its last epoch, and ends as if nothing had happened."""

import os

import pytest
from support.commands import start, wait_for
from support.sweeps import records, run_jobs
from support.training import FACES, ONE_SPLIT, network_sweep, saved_trainings, trained_answers

from fer_bench.results.training import Checkpoints

pytest.importorskip("torch")

ONE_JOB = FACES | {"protocol": ONE_SPLIT}


def test_a_killed_driver_loses_no_finished_epoch_and_gives_the_same_predictions(tmp_path):
    sweep, out = network_sweep(tmp_path, faces=ONE_JOB), tmp_path / "killed"
    run_jobs(tmp_path / "undisturbed", sweep)
    driver = start("run", sweep, "--workers", 0, "--out", out, env=os.environ | {"BATCH_SECONDS": "0.1"})
    wait_for(lambda: any(len(each.epochs) >= 2 for each in saved_trainings(out)) or driver.poll() is not None)
    driver.kill()
    driver.communicate()
    (before,) = saved_trainings(out)
    assert 2 <= len(before.epochs) < 8 and run_jobs(out, sweep)[:3] == (1, 0, [])
    # Equal CPU times show that these epochs did not run again.
    assert records(out)[0].outcome.training.epochs[: len(before.epochs)] == before.epochs
    assert trained_answers(out) == trained_answers(tmp_path / "undisturbed")


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_race_that_stops_at_every_checkpoint_ends_the_same(tmp_path, monkeypatch, is_damaged):
    """The small CNN has its channels last, which the optimiser's restored moments must follow."""
    network = {"model": "small_cnn", "size": 16, "epochs": 4, "frozen": 1, "learning_rate": [1e-3, 1e-2]}
    sweep, out, write = network_sweep(tmp_path, network, ONE_JOB, pruner="halving"), tmp_path / "out", Checkpoints.write
    monkeypatch.setattr("fer_bench.learners.network.evaluator._SAVED_BYTES_A_SECOND", 1e18)
    run_jobs(tmp_path / "undisturbed", sweep)

    def write_and_stop(self, checkpoint):
        write(self, checkpoint)
        raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoints, "write", write_and_stop)
    for _ in range(3 if is_damaged else 5):
        with pytest.raises(KeyboardInterrupt):
            run_jobs(out, sweep)
    assert sum(len(each.epochs) for each in saved_trainings(out)) == (3 if is_damaged else 5)
    for path in out.glob("checkpoints/*/*.zip") if is_damaged else ():
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content)
    monkeypatch.setattr(Checkpoints, "write", write)
    assert run_jobs(out, sweep)[:3] == (1, 0, [])
    assert trained_answers(out) == trained_answers(tmp_path / "undisturbed")


def test_a_time_limit_ends_a_training_after_an_epoch_and_a_higher_one_goes_on(tmp_path):
    (failure,) = run_jobs(tmp_path / "out", network_sweep(tmp_path, faces=ONE_JOB, time_limit=1e-6)).failures
    (before,) = saved_trainings(tmp_path / "out")
    assert "time limit" in failure.reason and len(before.epochs) < 8
    run_jobs(tmp_path / "out", network_sweep(tmp_path, faces=ONE_JOB))
    assert records(tmp_path / "out")[0].outcome.training.epochs[0] == before.epochs[0]
