"""An export is of the parts that were scored, and needs none of the user's sampler."""

import sys
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from support.commands import output, refusal
from support.networks import onnx_file
from support.pictures import class_folders
from support.sweeps import SMALL, answers, records, run_jobs, saved

from fer_bench import load_model
from fer_bench.core import plugins
from fer_bench.core.cache_size import prune
from fer_bench.faces.detection import detectors
from fer_bench.faces.shapes import FaceBox

QUICK = SMALL | {"reduce": [], "classifiers": {"knn": {"n_neighbors": [1, 3, 5]}}, "samplers": "grid"}
OPTIMISERS = """
from optuna.samplers import RandomSampler
def corner(objective, lower, upper):
    objective(upper)
class Drawing(RandomSampler):
    pass
"""


def test_other_weights_are_refused_and_never_cached_as_the_old_ones(tmp_path, monkeypatch):
    monkeypatch.setenv("FER_BENCH_CACHE", str(tmp_path / "cache"))
    weights = tmp_path / "net.onnx"
    sweep = saved(tmp_path, QUICK, features={"embedding": {"model": weights.name, "layers": "map", "pooling": 4}})
    onnx_file(weights, np.eye(3))
    run_jobs(tmp_path / "first", sweep)
    prune(0)
    onnx_file(weights, np.zeros((2, 3)))
    assert "Run the sweep again" in refusal("export", tmp_path / "first", "-o", tmp_path / "model")
    onnx_file(weights, np.eye(3))
    run_jobs(tmp_path / "second", sweep)
    assert answers(tmp_path / "second") == answers(tmp_path / "first")
    onnx_file(weights, np.ones((2, 3)))
    assert run_jobs(tmp_path / "first", sweep).ran == 2
    output("export", tmp_path / "first", "-o", tmp_path / "model")


def test_a_detectors_weights_are_part_of_the_job(tmp_path, monkeypatch, request):
    def use(digest):
        monkeypatch.setitem(detectors.DETECTORS, "hog", lambda: replace(detector, digest=digest))
        detectors.detector_named.cache_clear()

    detector = detectors.BoxDetector(lambda image: [FaceBox(0, 0, len(image))])
    request.addfinalizer(detectors.detector_named.cache_clear)
    faces = {"path": str(class_folders(tmp_path / "faces")), "align": {"detector": "hog", "size": 48}}
    sweep = QUICK | {"datasets": {"faces": faces | {"protocol": {"subject_kfold": {"folds": 2}}}}}
    use("old")
    run_jobs(tmp_path / "out", sweep)
    use("new")
    assert "weights of the hog detector have changed" in refusal("export", tmp_path / "out", "-o", tmp_path / "model")
    assert run_jobs(tmp_path / "out", sweep) == (2, 0, [])


@pytest.mark.parametrize("sampler", ["paper:corner", "paper:Drawing", "notebook"])
def test_a_row_of_the_users_optimiser_is_exported_without_it(tmp_path, sampler):
    (tmp_path / "paper.py").write_text(OPTIMISERS)
    exec(OPTIMISERS, notebook := {"__name__": "__main__"})
    sweep = (
        QUICK | {"samplers": notebook["corner"]} if sampler == "notebook" else saved(tmp_path, QUICK, samplers=sampler)
    )
    run_jobs(tmp_path / "out", sweep)
    (tmp_path / "paper.py").unlink()
    plugins.end_run()
    sys.modules.pop(records(tmp_path / "out")[0].job.sampler.name.partition(":")[0])

    output("export", tmp_path / "out", "-o", tmp_path / "model")
    model = load_model(tmp_path / "model")
    assert model.description.best_params in [each.outcome.best_params for each in records(tmp_path / "out")]
    assert model.fitted.trunk[-1].estimator.n_neighbors == model.description.best_params["knn__n_neighbors"]
    assert model.description.estimate is not None
    with zipfile.ZipFile(tmp_path / "model") as archive:
        assert not any(word in archive.read("model.json") for word in (b"paper", b"corner", b"Drawing"))
