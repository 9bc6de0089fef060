"""The examples of docs/extending.md, run as they are written."""

import re

import pytest
from support.commands import finish, start
from support.examples import FILES, PAGE, write_examples
from support.pictures import class_folders
from support.sweeps import answers, records, run_jobs

from fer_bench.core.errors import InputError


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    write_examples(tmp_path, monkeypatch)
    return tmp_path / "mine.yaml"


def test_each_example_is_short():
    assert len(FILES) >= 7
    assert all(len(text.splitlines()) < 20 for text in FILES.values())


def test_the_examples_run_here_and_on_ray_workers(sweep, tmp_path):
    assert run_jobs(tmp_path / "here", sweep) == (4, 0, [])
    assert set(records(tmp_path / "here")[0].outcome.best_params) == {"features__row_means_bands", "Centroids__power"}
    assert finish(start("run", sweep, "--workers", 1, "--out", tmp_path / "ray")).status == 0
    assert answers(tmp_path / "ray") == answers(tmp_path / "here")


def test_editing_a_module_or_its_helper_reruns_its_jobs(sweep, tmp_path):
    (tmp_path / "profiles.py").write_text("from helper import row_means")
    (tmp_path / "helper.py").write_text(FILES["profiles.py"])
    run_jobs(tmp_path / "out", sweep)
    before = [each.outcome.history.scores for each in records(tmp_path / "out")]
    (tmp_path / "low_side.py").write_text(FILES["low_side.py"] + "# edited")
    assert run_jobs(tmp_path / "out", sweep)[:2] == (2, 2)
    (tmp_path / "helper.py").write_text(FILES["profiles.py"].replace("mean()", "std() "))
    assert run_jobs(tmp_path / "out", sweep)[:2] == (4, 0)
    assert [each.outcome.history.scores for each in records(tmp_path / "out")] != before


def test_a_broken_part_is_named(sweep, tmp_path):
    (tmp_path / "profiles.py").write_text("def row_means(image, bands=1):\n    return [float('nan')]")
    assert "finite numbers" in run_jobs(tmp_path / "out", sweep).failures[0].reason
    (tmp_path / "centroids.py").write_text("import nowhere_to_be_found")
    with pytest.raises(InputError, match=r"centroids cannot be imported.*nowhere_to_be_found"):
        run_jobs(tmp_path / "out", sweep)


@pytest.mark.slow
def test_the_python_example(sweep, tmp_path, monkeypatch):
    monkeypatch.chdir(class_folders(tmp_path / "my_faces").parent)
    names = {}
    exec(re.search(r"## From Python\n\n```python\n(.*?)```", PAGE, re.DOTALL)[1], names)
    assert names["search"].best_score_ > 0.5
    assert (len(names["results"].leaderboard), len(names["results"].jobs), len(names["results"].failures)) == (2, 4, 0)
    assert "<table" in names["results"]._repr_html_()
