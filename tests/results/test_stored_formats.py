"""What a release stored must open in every later one. Never regenerate these files; add a folder for a new format."""

import gzip
import json
from pathlib import Path
from statistics import fmean

import pytest
from support.commands import output, refusal, rows
from support.sweeps import SMALL, answers, records, run_jobs

STORED = sorted(Path(__file__).parent.glob("format_*"))
# The sweep of format_2, under other names.
BRANCHES = {
    "datasets": {"set": {"synthetic": {"people": 4, "takes": 1}}},
    "protocol": {"subject_kfold": {"folds": 2, "inner_folds": 2}},
    "pipelines": [
        {
            "features": [
                {"hog": {"grid": [2, 3], "weight": 1.5}},
                {"pixels": {"size": 8, "view": {"size": 32}, "reduce": {"pca": {"n_components": 4}}}},
            ],
            "classifier": {"lda_or_svm": {}},
        }
    ],
    "budget": 4,
}


def unpacked(stored, folder, change=lambda content: content):
    """They are kept as plain JSON, so that they can be read in review."""
    for path in (stored / "results").rglob("*.json"):
        target = folder / f"{path.relative_to(stored / 'results')}.gz"
        target.parent.mkdir(exist_ok=True)
        target.write_bytes(gzip.compress(change(path.read_bytes())))
    return folder


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_stored_results_and_models_give_the_same_answers(stored, tmp_path):
    expected = json.loads((stored / "expected.json").read_text())
    (row,) = rows("leaderboard", unpacked(stored, tmp_path))
    # What those releases showed as the search's time was its wall time.
    as_shown_then = row | {"search_seconds": row["search_wall_seconds"]}
    assert {key: as_shown_then[key] for key in expected["row"]} == pytest.approx(expected["row"])
    (prediction,) = rows("predict", stored / "faces.model", STORED[0] / "rendered.png")
    assert prediction["scores"] == pytest.approx(expected["scores"], abs=1e-3)


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_stored_results_show_the_cpu_time_that_they_hold(stored, tmp_path):
    jobs = [json.loads(path.read_text()) for path in (stored / "results/jobs").iterdir()]
    (row,) = rows("leaderboard", unpacked(stored, tmp_path))
    assert row["search_seconds"] == pytest.approx(fmean(job["outcome"]["costs"]["search_cpu_seconds"] for job in jobs))
    for record in records(tmp_path):
        assert record.outcome.history.seconds[-1] == pytest.approx(record.outcome.search.cpu_seconds, abs=1e-5)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    unpacked(STORED[0], tmp_path, lambda content: content.replace(b'"format":1', b'"format":99'))
    assert "from a newer fer_bench" in refusal("leaderboard", tmp_path)


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_stored_results_can_be_exported_and_give_the_stored_models_label(stored, tmp_path):
    output("export", unpacked(stored, tmp_path), "-o", tmp_path / "model")
    new, old = (
        rows("predict", each, STORED[0] / "rendered.png") for each in (tmp_path / "model", stored / "faces.model")
    )
    assert new[0]["label"] == old[0]["label"]
    assert rows("best", tmp_path)[0]["accuracy"] == rows("leaderboard", tmp_path)[0]["accuracy"]


@pytest.mark.parametrize(("stored", "sweep"), [("format_1", SMALL | {"budget": 8}), ("format_2", BRANCHES)])
def test_an_old_sweep_resumes_with_the_answers_that_it_would_give_now(stored, sweep, tmp_path):
    (tmp_path / "old").mkdir()
    assert run_jobs(unpacked(STORED[0].with_name(stored), tmp_path / "old"), sweep)[:2] == (0, 2)
    run_jobs(tmp_path / "new", sweep)
    assert answers(tmp_path / "old") == answers(tmp_path / "new")


def test_old_results_wait_for_the_sweep_that_wants_them(tmp_path):
    unpacked(STORED[0].with_name("format_2"), tmp_path)
    assert run_jobs(tmp_path, BRANCHES | {"budget": 1})[:2] == (2, 0)
    assert run_jobs(tmp_path, BRANCHES)[:2] == (0, 2)
