"""Features with widths and steps of their own, and what a sweep says of scaling, the metric and the pruner."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from support.commands import fer_bench, refusal
from support.pictures import class_folders
from support.sweeps import SMALL, records, run_jobs, saved

from fer_bench.analysis.boards import read_boards
from fer_bench.config.spec import load_spec
from fer_bench.core.errors import InputError
from fer_bench.core.progress import untracked
from fer_bench.faces.samples import Samples
from fer_bench.features import hog, lbp
from fer_bench.learners.inputs import whole_tables
from fer_bench.planning.plan import make_plan
from fer_bench.reports.page.methods_text import methods
from fer_bench.results.store import Store
from fer_bench.search.job_run import JobRun

NO_GRID = SMALL | {"features": [], "classifiers": []}


def planned(**changes):
    return make_plan(load_spec(SMALL | changes, {})[0], untracked)


def classifier_input(pipeline):
    plan = planned(**NO_GRID | {"pipelines": [pipeline]})
    job, (faces,) = plan.jobs[0], plan.faces.values()
    tables = whole_tables(job.pipeline, plan.extractors[job.dataset], faces)
    run = JobRun(job, tables, faces.class_numbers, plan.fold(job))
    return run.refit().final_input(run.inputs(Samples.of(plan.fold(job).train))), faces.images[plan.fold(job).train]


def test_each_branch_has_its_own_steps_width_and_weight():
    features = [{"hog": {"reduce": {"pca": {"n_components": 4}}, "weight": 2}}, "lbp"]
    found, images = classifier_input({"features": features, "scale": "none", "classifier": "ridge"})
    reduced, whole = PCA(4, svd_solver="full").fit_transform(hog(images).astype(float)), lbp(images).astype(float)
    unit = [(block - block.mean(axis=0)) / np.sqrt(block.var(axis=0).sum()) for block in (reduced, whole)]
    assert found == pytest.approx(np.hstack([2 * unit[0], unit[1]]), abs=1e-5)


def test_unit_length_gives_each_face_the_same_say_in_each_branch():
    features, fuse = [{"hog": {"weight": 2}}, "lbp"], {"n_components": 5, "unit_length": True}
    found, _ = classifier_input({"features": features, "fuse": fuse, "scale": "none", "classifier": "ridge"})
    assert np.linalg.norm(found.reshape(-1, 2, 5), axis=2) == pytest.approx(np.tile([2, 1], (len(found), 1)))


def test_the_methods_paragraph_keeps_a_view_and_a_step_with_their_feature(tmp_path):
    features = [{"hog": {"reduce": {"pca": {"n_components": 0.999999}}, "view": {"size": 32}}}, "hog"]
    pipeline = {"features": features, "fuse": {"n_components": 5}, "classifier": {"ridge": {"alpha": [1, 2]}}}
    run_jobs(tmp_path, NO_GRID | {"pipelines": [pipeline], "pruner": "folds"})
    search, words = methods(read_boards([Store(tmp_path)]))
    assert "30 proposals, for accuracy, stopping poor ones early by folds (margin 0.04)" in search
    assert ") in a view (size 32) through pca (n_components 0.999999, whiten 0) and hog2 = hog (" in words
    assert "each reduced by a PCA (n_components 5, whiten 0) and brought to unit variance" in words
    assert "alpha tuned among [1.0, 2.0]" in words


def test_halving_races_a_whole_grid_at_once(tmp_path):
    """The first gamma is hopeless, and would have had no rival if its path came alone."""
    svm = {"svm": {"C": [1, 4], "gamma": [4096, 0.25, 0.5, 1]}}
    pruner = {"halving": {"factor": 2, "rounds": 1, "least_images": 14}}
    changes = {"features": "hog", "classifiers": svm, "samplers": "grid", "pruner": pruner}
    run_jobs(tmp_path, SMALL | changes, settings=["datasets.faces.synthetic.people=24"])
    assert all({0, 1} <= set(record.outcome.history.stopped) for record in records(tmp_path))


def test_scaling_can_be_replaced_or_left_out():
    found, images = classifier_input({"features": "hog", "scale": "none", "classifier": "ridge"})
    assert found == pytest.approx(hog(images))
    found, _ = classifier_input({"features": "hog", "scale": "standardize", "classifier": "ridge"})
    assert np.median(found.std(axis=0)) == pytest.approx(1, abs=1e-4)


def test_every_width_of_a_tuned_feature_reaches_its_channels_whole(tmp_path):
    def scores(name, grid):
        pipeline = {
            "features": {"adaptive_gabor": {"grid": grid}},
            "reduce": "channel_pca",
            "classifier": {"ridge": {}},
        }
        assert not run_jobs(tmp_path / name, NO_GRID | {"pipelines": [pipeline], "samplers": "grid"}).failures
        return records(tmp_path / name)[0].outcome

    assert scores("tuned", [2, 3, 4]).history.scores == [scores(str(grid), grid).tuning_score for grid in (2, 3, 4)]


@pytest.mark.parametrize(
    ("features", "reduce", "message"),
    [
        ("hog", "window_kernels", "window_kernels needs the pixels of a whole 48 x 48 face.*cannot follow hog"),
        ({"pixels": {"size": [32, 48]}}, "window_kernels", "cannot follow pixels"),
        ("pixels", ["pca", "window_kernels"], "cannot follow pca"),
        ("gabor", "channel_pca", "channel_pca needs values for each window"),
        (["adaptive_gabor", "window_lbp"], "channel_pca", "cannot follow adaptive_gabor and window_lbp"),
        ({"hog": {"view": {"colour": True}}}, [], "cannot be in colour"),
        ({"hog": {"view": {"color": True}}}, [], "Did you mean 'colour'"),
        (["hog", {"lbp": {"wieght": 2}}], [], "Did you mean 'weight'"),
        ({"hog": {"weight": 2}}, [], "a weight is for a pipeline with two features"),
        ([{"hog": {"weight": 0}}, {"lbp": {"weight": 0}}], [], "every feature has a weight of 0"),
    ],
)
def test_parts_that_do_not_fit_are_refused(features, reduce, message):
    with pytest.raises(InputError, match=message):
        planned(**NO_GRID | {"pipelines": [{"features": features, "reduce": reduce, "classifier": "ridge"}]})


@pytest.mark.parametrize("whiten", [0.5, [0, 1]])
def test_whitening_is_refused_where_there_is_no_pca(whiten):
    pipeline = {"features": ["hog", "lbp"], "fuse": {"whiten": whiten}, "classifier": "ridge"}
    with pytest.raises(InputError, match="fuse: whiten acts on each feature's PCA"):
        planned(**NO_GRID | {"pipelines": [pipeline]})


def test_a_parameter_without_effect_is_neither_fitted_nor_on_an_edge(tmp_path):
    svm = {"kernel": ["linear", "rbf"], "gamma": {"log2": [8, 12], "step": 1}}
    run_jobs(tmp_path, SMALL | {"classifiers": {"svm": svm}, "samplers": "grid"})
    search = records(tmp_path)[0].outcome.search
    assert (search.history.distinct_candidates, search.best_params, search.on_edge) == (
        6,
        {"svm__kernel": "linear"},
        [],
    )


@pytest.mark.quick
def test_the_metric_is_what_tuning_maximises(tmp_path):
    for metric in ("accuracy", "macro_f1"):
        run_jobs(tmp_path / metric, SMALL | {"metric": metric, "samplers": "grid"})
    right, f1 = (records(tmp_path / metric)[0].outcome for metric in ("accuracy", "macro_f1"))
    assert f1.tuning_score == max(f1.history.scores)
    assert np.mean(f1.history.scores) < np.mean(right.history.scores)


def test_samplers_in_one_sweep_share_a_pruner():
    def pruners(**changes):
        return {job.sampler_name: job.pruner.name for job in planned(**changes).jobs}

    assert pruners(samplers=["auto", "default"]) == {"auto": "folds", "default": "none"}
    assert pruners(samplers=["auto", "ssa"]) == {"auto": "none", "ssa": "none"}
    assert pruners(samplers=["auto", "ssa"], pruner="halving") == {"auto": "halving", "ssa": "halving"}


def test_an_option_at_its_default_changes_no_job():
    spelled = planned(metric="accuracy", pruner="none", scale="unit_variance", runs=1)
    assert [job.id for job in spelled.jobs] == [job.id for job in planned().jobs]


def test_class_scores_are_tagged_with_their_kind(tmp_path):
    run_jobs(tmp_path, SMALL | {"classifiers": ["svm", "softmax"], "samplers": "default"})
    assert [each.outcome.test.score_kind for each in records(tmp_path)[::2]] == ["decision", "probability"]


def test_a_count_of_seeds_points_to_runs(tmp_path):
    assert "For 30 runs write runs: 30" in refusal("plan", saved(tmp_path, seeds=30))
    assert {job.seed for job in planned(runs=3).jobs} == {0, 1, 2}


def test_run_says_what_it_settled_on(tmp_path):
    root = class_folders(tmp_path / "faces", 8, ("anger", "fear", "surprise"))
    (root / "notes.txt").write_text("x")
    keys = {"path": "faces", "classes": ["anger", "surprise"], "protocol": {"subject_kfold": {"folds": 2}}}
    ended = fer_bench("run", saved(tmp_path, datasets={"mine": keys}), "--workers", 0, "--out", tmp_path / "out")
    for words in (
        "16 images of 8 people",
        "anger 8, surprise 8",
        "as they came, at 48 x 48",
        "subject_kfold (2 folds)",
        "notes.txt",
    ):
        assert words in ended.err


PLUG_INS = """
import sys

import numpy as np
from sklearn.neighbors import NearestCentroid


class Invalid(NearestCentroid):
    def predict(self, X):
        return np.full(len(X), -1)


class Short(NearestCentroid):
    def predict(self, X):
        return super().predict(X)[1:]


class Leaving(NearestCentroid):
    def fit(self, X, y):
        sys.exit()


def leaving(image):
    sys.exit(3)
"""


def test_the_users_faults_fail_their_own_jobs_alone(tmp_path):
    (tmp_path / "faulty.py").write_text(PLUG_INS)
    pipelines = [{"features": "hog", "classifier": f"faulty:{name}"} for name in ("Invalid", "Short", "Leaving")]
    sweep = saved(tmp_path, pipelines=[*pipelines, {"features": "faulty:leaving", "classifier": "ridge"}])
    ended = fer_bench("run", sweep, "--workers", 0, "--out", tmp_path / "out")
    assert (ended.status, "2 jobs ran, 0 were done before, 8 failed" in ended.err) == (1, True)
    for reason in ("predict gave -1", "one class for each of", "called sys.exit()", "called sys.exit(3)"):
        assert reason in ended.err
    assert fer_bench("leaderboard", tmp_path / "out").status == 0
