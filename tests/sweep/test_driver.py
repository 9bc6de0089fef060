import errno
import os
import shutil

import numpy as np
import pytest
from support.commands import fer_bench, output, refusal, rows
from support.pictures import class_folders, face, save
from support.sweeps import SMALL, accuracy, answers, records, run_jobs, saved

from fer_bench import catalog
from fer_bench.core.errors import InputError
from fer_bench.execution import attempts
from fer_bench.results.store import Store


@pytest.mark.quick
def test_running_again_runs_only_what_changed_and_hides_the_rest(tmp_path):
    assert run_jobs(tmp_path, settings=["samplers=[ssa, grid]"])[:2] == (4, 0)
    assert run_jobs(tmp_path, settings=["samplers=[ssa, grid]"])[:2] == (0, 4)
    assert run_jobs(tmp_path, settings=["samplers=[ssa, grid]", "budget=25"])[:2] == (2, 2)
    assert {row["sampler"]: (row["proposals"], row["jobs"]) for row in rows("leaderboard", tmp_path)} == {
        "ssa": (25, 2),
        "grid": (20, 2),
    }


def test_a_changed_image_invalidates_features_and_results(tmp_path):
    data = {"faces": class_folders(tmp_path / "faces", 12)}
    run_jobs(tmp_path / "out", data=data)
    before = records(tmp_path / "out")
    save(tmp_path / "faces" / "anger" / "s00_anger.png", face(0, "happiness", 5))
    assert run_jobs(tmp_path / "out", data=data)[:2] == (2, 0)
    assert [each.outcome.test.scores for each in before] != [
        each.outcome.test.scores for each in records(tmp_path / "out")
    ]


def test_samplers_meet_the_same_folds_and_the_same_surface(tmp_path):
    run_jobs(
        tmp_path, settings=["samplers=[grid, ssa, ga, random, tpe, ssa_recentred]", "classifiers=elm", "seeds=[3]"]
    )
    grid, *others = (each for each in records(tmp_path) if each.job.fold == 1)
    surface = dict(zip(grid.outcome.history.params["elm__hidden"], grid.outcome.history.scores, strict=True))
    for each in others:
        assert each.tested == grid.tested
        assert each.outcome.history.scores == [surface[size] for size in each.outcome.history.params["elm__hidden"]]


def test_without_sharing_the_time_alone_is_measured(tmp_path):
    run_jobs(tmp_path, settings=["sharing=false"])
    assert all(each.outcome.search.alone_seconds == each.outcome.search.cpu_seconds > 0 for each in records(tmp_path))


def test_a_budget_in_seconds(tmp_path):
    run_jobs(tmp_path, settings=["budget=0.2s", "samplers=auto", "classifiers.svm.gamma={log: [0.01, 10]}"])
    for each in records(tmp_path):
        # The history is in CPU time, which cannot be ahead of the wall time that a budget is held to.
        *earlier, _ = sorted(set(each.outcome.history.seconds))
        assert max(earlier, default=0) < 0.2 <= each.outcome.search.wall_seconds


def test_feature_options_weights_and_every_reducer_can_be_tuned(tmp_path):
    pipelines = [
        {
            "features": {"gabor": {"scales": [2, 3], "sigma": [2, 3.5], "grid": 3}},
            "reduce": [{"pca": {"n_components": 9, "whiten": [0, 1]}}, "lda"],
            "classifier": "ridge",
        },
        {
            "features": [{"hog": {"weight": [0.5, 2]}}, "lpq"],
            "fuse": {"n_components": [4, 8]},
            "classifier": {"kernel_elm": {"class_weight": "balanced"}},
        },
        {
            "features": {"nsct": {"directions": ["2", "1-4"]}},
            "reduce": "standardize",
            "classifier": {"linear_svm": {"C": [1, 10]}},
        },
    ]
    assert not run_jobs(tmp_path, SMALL | {"pipelines": pipelines, "samplers": "grid"}).failures
    for each in records(tmp_path):
        assert not each.outcome.history.failures
        assert len(set(each.outcome.history.scores)) > 1


def test_mirror_images_are_trained_on(tmp_path):
    """Left and right differ only by a mirror, so mirroring must destroy the accuracy."""
    for person in range(8):
        lit = face(person) // 4 + np.linspace(0, 180, 48).astype(np.uint8)
        for label, image in (("left", lit), ("right", lit[:, ::-1])):
            save(tmp_path / "faces" / label / f"s{person}_{label}.png", np.ascontiguousarray(image))
    for mirror in (False, True):
        run_jobs(
            tmp_path / str(mirror),
            SMALL | {"features": "pixels", "reduce": [], "mirror": mirror},
            {"faces": tmp_path / "faces"},
        )
    assert accuracy(records(tmp_path / "True")) < 0.8 < accuracy(records(tmp_path / "False"))


def test_cross_dataset_tests_on_the_other_sets_common_expressions(tmp_path):
    data = {"other": class_folders(tmp_path / "other", take=3)}
    run_jobs(
        tmp_path / "out", data=data, settings=["datasets.faces.protocol={cross_dataset: {test: other}}", "reduce=[]"]
    )
    first = records(tmp_path / "out")[0]
    assert (first.job.dataset, first.tested.classes) == (
        "faces (synthetic) to other",
        ["anger", "happiness", "surprise"],
    )
    assert len(first.tested.names) == 18
    assert accuracy([first]) > 0.6


def test_precomputed_features_are_matched_by_name(tmp_path):
    paths = sorted(class_folders(tmp_path / "faces").rglob("*.png"), reverse=True)
    (tmp_path / "faces.csv").write_text("\n".join(["Path", *(f"{each.parent.name}\\{each.name}" for each in paths)]))
    np.save(tmp_path / "faces.npy", [[len(each.parent.name), at % 2 / 10] for at, each in enumerate(paths)])
    sweep = saved(
        tmp_path, features=["hog", {"precomputed": {"path": "{dataset}.npy"}}], reduce=[], datasets={"faces": "faces"}
    )
    run_jobs(tmp_path / "out", sweep)
    by_pipeline = {row["pipeline"]: row for row in rows("leaderboard", tmp_path / "out")}
    assert by_pipeline["precomputed+svm"]["accuracy"] == 1
    np.save(tmp_path / "faces.npy", np.ones((17, 2)))
    assert "17 rows, but faces.csv lists 18" in refusal("plan", sweep)


@pytest.mark.quick
def test_failures_have_reasons_and_are_tried_again(tmp_path):
    sweep = saved(tmp_path, reduce=[{"pca": {"n_components": 500}}])
    for _ in range(2):
        assert "above the training data's rank" in refusal("run", sweep, "--workers", 0, "--out", tmp_path / "out")
    assert "0 done, 0 running, 2 failed" in output("status", tmp_path / "out")
    assert "rank" in rows("status", tmp_path / "out")[0]["reasons"][0]


def test_a_job_past_its_time_limit_goes_on_from_there(tmp_path, monkeypatch):
    run_jobs(tmp_path / "whole")
    assert "time limit" in run_jobs(tmp_path / "cut", settings=["time_limit=1e-6"]).failures[0].reason
    store = Store(tmp_path / "cut")
    (batch,) = store.journal(store.sweep().job_ids[0]).read()
    monkeypatch.setattr(attempts, "JOURNAL_SECONDS", 0)
    run_jobs(tmp_path / "cut")
    assert answers(tmp_path / "cut") == answers(tmp_path / "whole")
    assert records(tmp_path / "cut")[0].outcome.history.seconds[0] == round(batch.clock.cpu_seconds, 6)


def test_a_second_run_on_one_folder_is_refused(tmp_path):
    with Store(tmp_path).running(), pytest.raises(InputError, match="another run is using"):
        run_jobs(tmp_path)


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-9], lambda data: data[:200] + bytes([data[200] ^ 1]) + data[201:], lambda data: b""],
    ids=["cut", "flipped", "empty"],
)
def test_damaged_files_never_give_a_number(tmp_path, monkeypatch, caplog, damage):
    monkeypatch.setenv("FER_BENCH_CACHE", str(tmp_path / "cache"))
    run_jobs(tmp_path / "out")
    expected = answers(tmp_path / "out")
    for path in (next((tmp_path / "out" / "jobs").iterdir()), *(tmp_path / "cache").rglob("*.npy")):
        path.write_bytes(damage(path.read_bytes()))
    assert "is damaged. Run the sweep again" in refusal("leaderboard", tmp_path / "out")
    assert run_jobs(tmp_path / "out")[:2] == (1, 1)
    assert "cache file" in caplog.text
    assert answers(tmp_path / "out") == expected


def test_a_full_disk_is_named_and_finished_jobs_are_kept(tmp_path, monkeypatch):
    def fill_after_one_result(descriptor):
        if Store(tmp_path / "out").finished_ids():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_after_one_result)
        assert "No space left on device. Free some space" in refusal(
            "run", saved(tmp_path), "--workers", 0, "--out", tmp_path / "out"
        )
    assert not list(tmp_path.rglob("*.partial"))
    (row,) = rows("leaderboard", tmp_path / "out")
    assert (row["jobs_done"], row["rank"]) == (1, None)
    assert run_jobs(tmp_path / "out")[:2] == (1, 1)


def test_a_package_offers_names_by_entry_point(tmp_path, monkeypatch, request):
    (tmp_path / "extra-1.0.dist-info").mkdir()
    (tmp_path / "extra-1.0.dist-info" / "METADATA").write_text("Name: extra\nVersion: 1.0")
    (tmp_path / "extra-1.0.dist-info" / "entry_points.txt").write_text(
        "[fer_bench.classifiers]\nbayes = sklearn.naive_bayes:GaussianNB"
    )
    monkeypatch.syspath_prepend(tmp_path)
    catalog.registered.cache_clear()
    request.addfinalizer(catalog.registered.cache_clear)
    assert "bayes" in output("list")
    run_jobs(tmp_path / "out", settings=["classifiers={bayes: {var_smoothing: [1e-9, 1]}}"])
    assert "bayes__var_smoothing" in records(tmp_path / "out")[0].outcome.best_params


def test_plan_counts_jobs_and_warns_of_what_cannot_work(tmp_path):
    (row,) = rows("plan", saved(tmp_path, samplers="grid"), "--workers", 1)
    assert (row["jobs"], row["fits"], row["warnings"]) == (2, 2 * (3 * 20 + 1), [])
    assert row["sweep_seconds"] > row["job_seconds"] > 0
    assert (
        "above the training data's rank"
        in fer_bench("plan", saved(tmp_path), "--set", "reduce.pca.n_components=99").out
    )


def test_results_open_anywhere(tmp_path):
    run_jobs(tmp_path / "here")
    assert rows("leaderboard", shutil.copytree(tmp_path / "here", tmp_path / "there")) == rows(
        "leaderboard", tmp_path / "here"
    )


def test_one_small_job_starts_no_ray_unless_workers_are_asked_for(tmp_path, monkeypatch):
    def refuse(workers):
        raise InputError("Ray was asked for")

    monkeypatch.setattr("fer_bench.execution.pool.local_ray", refuse)
    sweep = saved(tmp_path, datasets={"faces": {"synthetic": {"people": 6}, "protocol": {"holdout": {"repeats": 1}}}})
    with pytest.raises(InputError, match="Ray was asked for"):
        run_jobs(tmp_path / "out", sweep, workers=1)
    assert run_jobs(tmp_path / "out", sweep, workers=None).ran == 1


def test_the_samplers_of_a_fold_are_timed_side_by_side_with_the_longest_first(tmp_path):
    run_jobs(tmp_path, SMALL | {"samplers": ["random", "grid"], "budget": 3})
    jobs = [each.job for each in sorted(records(tmp_path), key=lambda each: each.finished_at)]
    assert [job.sampler_name for job in jobs] == ["grid", "random", "grid", "random"]
    assert jobs[0].fold == jobs[1].fold != jobs[2].fold
