"""The optimiser of docs/how-to/optimiser.md, from its function to its tables and figures."""

import re
from pathlib import Path
from unittest.mock import patch

import pytest
from support.examples import DOCS, follow, section, write_examples
from support.latex import compiled, paper_tables
from support.sweeps import SMALL, records, run_jobs

PAGE = (DOCS / "how-to" / "optimiser.md").read_text()
HERE = ["--workers", 0]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_examples(tmp_path, monkeypatch, PAGE)
    with patch("fer_bench.cli.sweeps._update_mlflow"), patch("fer_bench.api.following"):
        yield


def test_the_page_leads_to_a_latex_table_and_a_critical_difference_diagram():
    printed = follow(section(PAGE, 2, 3), run=[*HERE, "--set", "runs=8"])
    assert "IGWO (ours) searches" in " ".join(printed["run"].split())
    runs = paper_tables(printed["compare"])["study-runs-faces-synthetic-gabor-pca-svm"]
    assert re.search(r"IGWO \(ours\) & \S+ & \$\\pm\$ [\d.]+ & \S*\d\.\d\d\S* & -- &", runs)
    assert "& Rank & p &" in runs and "Friedman p" in runs
    assert "Over 8 runs on the same folds, IGWO (ours) searches" in printed["compare"]
    figures = Path("results/study/report_figures")
    for kind in ("critical_difference_in_tuning", "convergence", "runs", "on_target"):
        (figure,) = figures.glob(f"*-{kind}-*.pdf")
        assert "IGWO (ours)" in figure.with_suffix(".csv").read_text()


def test_the_same_function_runs_on_test_functions_and_selects_features():
    printed = follow(
        section(PAGE, 4),
        functions=[*HERE, "--budget", 100, "--no-figures"],
        run=[*HERE, "--set", "runs=1", "--set", "budget=20"],
    )
    assert all(re.search(r"begin{tabular}.*igwo", printed[name], re.DOTALL) for name in ("functions", "masks"))
    assert "Agreement" in compiled(Path(), printed["functions"] + printed["masks"])


def test_the_population_class_searches(tmp_path, monkeypatch):
    write_examples(tmp_path, monkeypatch)
    run_jobs(Path("out"), SMALL | {"samplers": {"climbers:Climbers": {"population": 5}}})
    assert {(each.job.sampler_name, each.outcome.history.proposals) for each in records(Path("out"))} == {
        ("Climbers", 30)
    }
