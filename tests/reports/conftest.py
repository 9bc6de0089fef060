import pytest
from support.sweeps import SMALL, odd_sweep, run_jobs

from fer_bench.analysis.boards import read_boards
from fer_bench.reports.page import write_report
from fer_bench.results.store import Store


@pytest.fixture(scope="session")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    protocols = [{"holdout": {"repeats": 2}}, {"subject_kfold": {"folds": 2}}]
    datasets = {
        name: {"synthetic": {"people": 12, "takes": 1, "seed": seed}, "protocol": protocols[seed:]}
        for seed, name in enumerate("ab")
    }
    sweep = SMALL | {
        "datasets": datasets,
        "reduce": {"pca": {"n_components": [6, 20]}},
        "samplers": ["ssa", "random", "grid"],
        "seeds": [0, 1],
    }
    sweep["pipelines"] = [
        {"name": "poor", "features": {"pixels": {"size": 4}}, "classifier": {"elm": {"hidden": [1, 2, 3]}}}
    ]
    run_jobs(folder, sweep)
    return folder


@pytest.fixture(scope="session")
def report(results, tmp_path_factory):
    """The page of the first data set, on its two protocols."""
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(read_boards([Store(results)])[:2], path)
    return path


@pytest.fixture(scope="session")
def odd_results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd")
    run_jobs(folder, odd_sweep())
    return folder
