"""One clock: a speed-up is a ratio of CPU times, and the same wherever it is shown."""

import time
from dataclasses import replace

import numpy as np
import pytest
from support.invented import in_memory, invented_row
from support.sweeps import SMALL, records, run_jobs

from fer_bench import load_results
from fer_bench.analysis.boards import read_boards
from fer_bench.analysis.samplers.histories import convergence
from fer_bench.analysis.samplers.speed import speed_up
from fer_bench.estimators import NearestNeighbour
from fer_bench.reports.tables import cells, times
from fer_bench.reports.tables.summaries import after_run
from fer_bench.results.store import Store


def timed(seconds):
    """A row whose jobs took those (seeds, folds) times."""
    seeds, folds = np.shape(seconds)
    row = in_memory(*invented_row("row", np.ones((folds, 1, 2), bool), [1] * folds, seeds=range(seeds)))
    return with_times(row, seconds)


def with_times(row, seconds):
    jobs = [
        replace(job, spent=replace(job.spent, search_seconds=each))
        for job, each in zip(row.jobs, np.ravel(seconds), strict=True)
    ]
    return replace(row, jobs=jobs, spent=replace(row.spent, search_seconds=np.mean(seconds)))


@pytest.mark.parametrize(("seeds", "folds"), [(1, 10), (3, 5), (8, 1)])
def test_the_interval_covers_the_true_ratio(seeds, folds):
    generator, row, covered = np.random.default_rng(0), timed(np.ones((seeds, folds))), []
    for _ in range(400):
        sizes = generator.uniform(0.5, 2, folds)
        quick, slow = (with_times(row, each * sizes * generator.gamma(25, 1 / 25, (seeds, folds))) for each in (1, 6))
        _, low, high, _ = speed_up(quick, slow)
        covered.append(low < 6 < high)
    assert 0.92 <= np.mean(covered) <= 0.98


def test_one_job_against_one_has_no_interval_and_no_search_has_no_speed_up():
    assert speed_up(timed([[2]]), timed([[6]])) == (3, None, None, 1)
    assert speed_up(timed([[0, 0]]), timed([[6, 6]])) is None


def test_the_tables_the_frames_and_the_curves_ends_agree(tmp_path):
    ordering = {"better": "ssa", "worse": "grid", "measure": "search_time", "dataset": "x", "protocol": "holdout"}
    run_jobs(tmp_path, SMALL | {"samplers": ["ssa", "grid"], "seeds": [0, 1], "orderings": [ordering]})
    results, boards = load_results(tmp_path), read_boards([Store(tmp_path)])
    grid, ssa = (row for _, row in results.comparison.iterrows())
    shown = ssa[["speed_up", "speed_up_low", "speed_up_high"]].tolist()
    assert shown[1] < shown[0] == grid.search_seconds / ssa.search_seconds < shown[2]
    assert results.orderings.loc[0, ["lead", "lead_low", "lead_high"]].tolist() == shown
    ends = {row.plan.sampler: convergence(row, "seconds").marks[-1] for row in boards[0].rows}
    assert ends["grid"] / ends["ssa"] == pytest.approx(shown[0])
    printed = [cell for section in after_run(boards, False).sections for line in cells(section) for cell in line]
    assert printed.count(times(*shown)) == 2


def test_time_spent_waiting_is_in_no_cost(tmp_path, monkeypatch):
    """To a job, waiting for a core is like sleeping."""
    pause, predict = 0.15, NearestNeighbour.predict

    def after_a_pause(self, X):
        time.sleep(pause)
        return predict(self, X)

    monkeypatch.setattr(NearestNeighbour, "predict", after_a_pause)
    pipeline = {"reduce": {"pca": {"n_components": [4, 6]}}, "classifiers": "nearest", "samplers": ["grid", "random"]}
    run_jobs(tmp_path, SMALL | pipeline)
    for outcome in (record.outcome for record in records(tmp_path)):
        search, waited = outcome.search, 6 * pause
        assert search.wall_seconds - search.cpu_seconds > 0.9 * waited
        assert outcome.history.seconds[-1] == pytest.approx(search.cpu_seconds, abs=1e-5)
        assert search.alone_seconds < waited and outcome.predict_seconds < pause
