"""The optimiser of docs/extending.md, from its function to its tables and figures."""

import re
import shlex
import sys
from pathlib import Path

import pytest
from support.commands import output
from support.sweeps import SMALL, records, run_jobs

from fer_bench.core import plugins

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text()
SECTION = re.search(r"## An optimiser\n(.*?)\n## ", PAGE, re.DOTALL)[1]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(plugins, "_imported", {})
    monkeypatch.chdir(tmp_path)
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", SECTION, re.DOTALL):
        Path(name).write_text(text)


def test_two_commands_give_a_latex_table_and_a_critical_difference_diagram():
    run, report = (shlex.split(line)[1:] for line in re.search(r"```sh\n(.*?)```", SECTION, re.DOTALL)[1].splitlines())
    assert "IGWO (ours) searches" in " ".join(output(*run, "--workers", 0, "--set", "runs=8").split())
    tables = output(*report[: report.index(">")])
    assert re.search(r"IGWO \(ours\) & [\d.]+ \S+ [\d.]+ &", tables)
    assert "Over 8 runs on the same folds, IGWO (ours) searches" in tables
    figures = Path("results/study/report_figures")
    for kind in ("critical_difference_in_tuning", "convergence", "runs", "on_target"):
        (figure,) = figures.glob(f"*-{kind}-*.pdf")
        assert "IGWO (ours)" in figure.with_suffix(".csv").read_text()


def test_the_population_class_searches():
    run_jobs(Path("out"), SMALL | {"samplers": {"climbers:Climbers": {"population": 5}}})
    assert {(each.job.sampler_name, each.outcome.history.proposals) for each in records(Path("out"))} == {
        ("Climbers", 30)
    }
