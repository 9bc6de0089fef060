"""What a release stored must open in every later one. Never regenerate these files; add a folder for a new format."""

import gzip
import json
import re
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest
from support.commands import fer_bench, output, refusal, rows
from support.sweeps import SMALL, answers, records, run_jobs

from fer_bench import load_results
from fer_bench.analysis.details import DETAILS
from fer_bench.analysis.jobs import Spent
from fer_bench.results.store import Store

HERE = Path(__file__).parent
STORED = sorted(HERE.glob("format_*"))
# Each has a sweep of one row, with a model.
ONE_ROW = [HERE / name for name in ("format_1", "format_1_fused", "format_2")]
# Each has its sweep file, and the frames that its release made of it.
VARIED = [HERE / name for name in ("format_2_mixed", "format_2_replayed")]
PHOTO = HERE / "format_1" / "rendered.png"
# Columns that are worked out otherwise than they were: times, and the intervals of two scores.
REWORKED = re.compile(r".*seconds.*|speed_up|(balanced_accuracy|macro_f1)_(low|high)")
# Besides those, the setting that stands for a row, and what is said of a choice or a comparison.
REWORKED_IN = {
    "comparison": {"verdict"},
    "leaderboard": {"best_params"},
    "best": {
        "best_params",
        "left_out",
        "answer",
        *(f"accuracy{of}_{end}" for of in ("", "_unseen") for end in ("low", "high")),
    },
}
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
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(gzip.compress(change(path.read_bytes())))
    return folder


@pytest.mark.parametrize("stored", ONE_ROW, ids=lambda path: path.name)
def test_stored_results_and_models_give_the_same_answers(stored, tmp_path):
    expected = json.loads((stored / "expected.json").read_text())
    (row,) = rows("leaderboard", unpacked(stored, tmp_path))
    # What those releases showed as the search's time was its wall time.
    as_shown_then = row | {"search_seconds": row["search_wall_seconds"]}
    assert {key: as_shown_then[key] for key in expected["row"]} == pytest.approx(expected["row"])
    (prediction,) = rows("predict", stored / "faces.model", PHOTO)
    assert prediction["scores"] == pytest.approx(expected["scores"], abs=1e-3)


@pytest.mark.parametrize("stored", ONE_ROW, ids=lambda path: path.name)
def test_stored_results_show_the_cpu_time_that_they_hold(stored, tmp_path):
    jobs = [json.loads(path.read_text()) for path in (stored / "results/jobs").iterdir()]
    (row,) = rows("leaderboard", unpacked(stored, tmp_path))
    assert row["search_seconds"] == pytest.approx(fmean(job["outcome"]["costs"]["search_cpu_seconds"] for job in jobs))
    for record in records(tmp_path):
        assert record.outcome.history.seconds[-1] == pytest.approx(record.outcome.search.cpu_seconds, abs=1e-5)


def holds(new, old):
    """Whether `new` has all of `old`, at any depth. Later formats add keys."""
    if isinstance(old, dict) and old:
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == (pytest.approx(old, rel=0, abs=1e-9) if isinstance(old, float) else old)


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_stored_results_open_whole(stored, tmp_path):
    store = Store(unpacked(stored, tmp_path))
    sweep = json.loads((stored / "results/sweep.json").read_text())
    assert holds(store.sweep().model_dump(mode="json"), sweep | {"format": store.sweep().format})
    failures = [json.loads(path.read_text()) for path in stored.glob("results/failures/*")]
    assert {each.id: each.reason for each in store.failures()} == {each["id"]: each["reason"] for each in failures}
    files = [json.loads(path.read_text()) for path in stored.glob("results/jobs/*")]
    assert len(files) + len(failures) == len(store.sweep().job_ids)
    for file in files:
        record, old = store.record(file["id"]), file["outcome"]
        assert holds(
            record.model_dump(mode="json"), {key: file[key] for key in ("tested", "feature_seconds", "finished_at")}
        )
        assert_same_job(record.job, file["job"])
        assert_same_predictions(record.outcome.test, old, file["tested"])
        assert_same_search(record.outcome, old)
        assert_same_costs(record, old["costs"])


def assert_same_job(job, old):
    if margin := old["sampler"]["options"].pop("stop_margin", None):
        old["pruner"] = {"name": "folds", "options": {"margin": margin}}
    assert holds(job.model_dump(mode="json"), old)


def assert_same_predictions(test, old, tested):
    assert (test.faces.unpacked().tolist(), test.classes.unpacked().tolist()) == (tested["positions"], old["predicted"])
    assert (test.scores is None) == (test.score_kind is None) == (old["class_scores"] is None)
    if test.scores:
        np.testing.assert_array_equal(test.scores.unpacked(), np.array(old["class_scores"], float))
        assert test.score_kind == old.get("score_kind", test.score_kind)


def assert_same_search(outcome, old):
    assert holds(
        outcome.history.model_dump(mode="json"), {key: old["trace"][key] for key in old["trace"].keys() - {"seconds"}}
    )
    assert (outcome.best_params, outcome.tuning_score) == (old["best_params"], old["tuning_score"])
    assert (outcome.host, outcome.versions) == (old["host"], old["versions"])
    assert (outcome.search is None) == (not old["trace"]["scores"])
    if outcome.search:
        assert (outcome.search.on_edge, outcome.search.workers) == (old["on_edge"], old["workers"])


def assert_same_costs(record, old):
    """They were wall times. On a busy machine, each counts by the share of a core that the search got."""
    new, cpu, wall = asdict(Spent.of(record)), old.pop("search_cpu_seconds"), old.pop("search_seconds")
    assert (new["search_seconds"], new["search_wall_seconds"]) == (cpu, wall)
    share = cpu / wall if cpu < 0.9 * wall else 1
    scaled = {name: value * share if "seconds" in name else value for name, value in old.items()}
    assert {name: new[name] for name in old} == pytest.approx(scaled)


@pytest.mark.parametrize("stored", VARIED, ids=lambda path: path.name)
def test_stored_results_give_the_frames_that_they_gave(stored, tmp_path):
    results = load_results(unpacked(stored, tmp_path))
    for name, old in json.loads((stored / "frames.json").read_text()).items():
        new = json.loads(getattr(results, name).to_json(orient="records", double_precision=10))
        assert len(new) == len(old["data"])
        for at, column in enumerate(old["columns"]):
            if not (REWORKED.fullmatch(column) or column in REWORKED_IN.get(name, ())):
                renamed = column.replace("tuning_accuracy", "tuning_score")
                assert holds([row[renamed] for row in new], [row[at] for row in old["data"]]), (name, column)


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_every_table_opens_stored_results(stored, tmp_path):
    name = Store(unpacked(stored, tmp_path)).sweep().rows[0].pipeline
    for command in (["status"], ["leaderboard"], ["best"], *(["show", table] for table in DETAILS)):
        assert name in output(*command, tmp_path, "--format", "csv"), command


def test_stored_samplers_claims_and_failures_are_reported(tmp_path):
    mixed, replayed = (unpacked(each, tmp_path / each.name) for each in VARIED)
    assert [row["sampler"] for row in rows("compare", replayed)] == ["grid", "random"]
    assert "every candidate failed" in " ".join(fer_bench("status", mixed).out.split())
    output("report", mixed)
    page = (mixed / "report.html").read_text()
    assert all(words in page for words in ("An invented paper.", "fusion helps", "untuned"))


def test_a_stored_model_of_fused_and_mirrored_faces_gives_the_same_scores():
    (prediction,) = rows("predict", VARIED[0] / "faces.model", PHOTO)
    assert prediction["scores"] == pytest.approx(
        json.loads((VARIED[0] / "expected.json").read_text())["scores"], abs=1e-3
    )


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    unpacked(STORED[0], tmp_path, lambda content: content.replace(b'"format":1', b'"format":99'))
    assert "from a newer fer_bench" in refusal("leaderboard", tmp_path)


@pytest.mark.parametrize("stored", ONE_ROW, ids=lambda path: path.name)
def test_stored_results_can_be_exported_and_give_the_stored_models_label(stored, tmp_path):
    output("export", unpacked(stored, tmp_path), "-o", tmp_path / "model")
    new, old = (rows("predict", each, PHOTO) for each in (tmp_path / "model", stored / "faces.model"))
    assert new[0]["label"] == old[0]["label"]
    assert rows("best", tmp_path)[0]["accuracy"] == rows("leaderboard", tmp_path)[0]["accuracy"]


@pytest.mark.parametrize(
    ("stored", "sweep", "failed", "kept"),
    [
        ("format_1", SMALL | {"budget": 8}, 0, 2),
        ("format_2", BRANCHES, 0, 2),
        ("format_2_mixed", VARIED[0] / "sweep.yaml", 2, 4),
        ("format_2_replayed", VARIED[1] / "sweep.yaml", 0, 4),
    ],
)
def test_an_old_sweep_resumes_with_the_answers_that_it_would_give_now(stored, sweep, failed, kept, tmp_path):
    old, new = unpacked(HERE / stored, tmp_path / "old"), tmp_path / "new"
    assert run_jobs(old, sweep)[:2] == run_jobs(old, sweep)[:2] == (failed, kept)
    run_jobs(new, sweep)
    assert answers(old, skip_failed=True) == answers(new, skip_failed=True)


@pytest.mark.quick
def test_old_results_wait_for_the_sweep_that_wants_them(tmp_path):
    unpacked(HERE / "format_2", tmp_path)
    assert run_jobs(tmp_path, BRANCHES | {"budget": 1})[:2] == (2, 0)
    assert run_jobs(tmp_path, BRANCHES)[:2] == (0, 2)
