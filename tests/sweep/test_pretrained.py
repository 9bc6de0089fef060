"""The real mesh and a real network, through sweeps and exported models."""

import numpy as np
import pytest
from support.commands import output, refusal
from support.networks import DINOV2, TIMM_RESNET, downloaded, onnx_file
from support.pictures import class_folders
from support.sweeps import SMALL, accuracy, answers, records, run_jobs, saved

from fer_bench import load_model
from fer_bench.core.parameters import defaults
from fer_bench.datasets.files.images import read_image
from fer_bench.faces.detection import detectors
from fer_bench.faces.detection.mesh import DETECTOR_FILE
from fer_bench.learners.network.recipe import options
from fer_bench.learners.network.start import start_of

TWO_FOLDS = {"subject_kfold": {"folds": 2, "inner_folds": 2}}


def test_deep_fusion_and_dinov2_on_ray_workers_that_have_no_files(tmp_path, monkeypatch, real_data, mesh):
    downloaded(DINOV2)
    london = {"path": str(real_data / "london"), "subset": 60, "protocol": TWO_FOLDS}
    small_probe = {"dinov2": {"features": {"embedding": {"size": 56, "layers": 6, "pooling": 2}}}}
    sweep = {"datasets": {"london": london}, "pipelines": ["deep_fusion", small_probe], "samplers": "grid"}
    assert not run_jobs(tmp_path / "here", sweep).failures
    assert accuracy([each for each in records(tmp_path / "here") if each.job.pipeline.name == "deep_fusion"]) > 0.7

    # The driver's hub client has read its settings already, so these hide the models from the workers alone.
    for name in ("FER_BENCH_CACHE", "HF_HOME", "HF_HUB_CACHE"):
        monkeypatch.setenv(name, str(tmp_path / "empty"))
    assert not run_jobs(tmp_path / "ray", sweep, workers=1).failures
    assert answers(tmp_path / "ray") == answers(tmp_path / "here")


def test_resnet18_has_timms_layers_without_timm_and_learns(tmp_path):
    files = start_of(defaults(options) | {"model": downloaded(TIMM_RESNET)}, None).files
    import torch
    from torch.nn import functional

    from fer_bench.networks.encoders import encoder_of, weights_of

    weights, pictures = weights_of(files), torch.rand(2, 3, 64, 64)

    def layer(maps, convolution, normalisation, stride=1):
        kernel = weights[f"{convolution}.weight"]
        statistics = (weights[f"{normalisation}.{each}"] for each in ("running_mean", "running_var", "weight", "bias"))
        return functional.batch_norm(functional.conv2d(maps, kernel, None, stride, kernel.shape[-1] // 2), *statistics)

    maps = functional.max_pool2d(layer(pictures, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for block in (f"layer{stage}.{number}." for stage in (1, 2, 3, 4) for number in (0, 1)):
        halves = f"{block}downsample.0.weight" in weights
        inner = layer(layer(maps, f"{block}conv1", f"{block}bn1", 1 + halves).relu(), f"{block}conv2", f"{block}bn2")
        maps = (inner + (layer(maps, f"{block}downsample.0", f"{block}downsample.1", 2) if halves else maps)).relu()
    torch.testing.assert_close(encoder_of(files).eval()(pictures), maps, atol=1e-4, rtol=1e-4)

    faces = {"synthetic": {"people": 20, "takes": 1}, "protocol": {"holdout": {"repeats": 1}}}
    run_jobs(tmp_path, {"datasets": {"faces": faces}, "pipelines": [{"resnet18": {"size": 64, "epochs": 6}}]})
    assert accuracy(records(tmp_path)) > 0.4


def test_the_weights_are_in_the_job_id_and_the_model(tmp_path, real_data, mesh):
    network = onnx_file(tmp_path / "net.onnx", np.eye(3))
    pipeline = {"features": ["landmarks", {"embedding": {"model": "net.onnx", "layers": "map", "pooling": 4}}]}
    london = {"path": str(real_data / "london"), "subset": 24, "protocol": TWO_FOLDS, "align": {"detector": "mesh"}}
    sweep = saved(tmp_path, {"datasets": {"london": london}, "pipelines": [pipeline | {"classifier": "lda"}]})
    assert not run_jobs(tmp_path / "out", sweep).failures
    first = set(answers(tmp_path / "out"))
    output("export", tmp_path / "out", "-o", tmp_path / "faces.model")
    photo = read_image(real_data / "london" / "smiling" / "001_08.jpg", colour=True)
    found = load_model(tmp_path / "faces.model").predict([photo, np.zeros_like(photo)])
    assert found["label"].fillna("none").tolist() == ["smiling", "none"]

    onnx_file(network, 2 * np.eye(3))
    assert "weights" in refusal("predict", tmp_path / "faces.model", real_data / "london" / "smiling" / "001_08.jpg")
    run_jobs(tmp_path / "out", sweep)
    assert first.isdisjoint(answers(tmp_path / "out"))


@pytest.mark.parametrize(
    "change", [{"features": "landmarks"}, {"datasets": {"faces": {"path": "faces", "align": {"detector": "mesh"}}}}]
)
def test_a_mesh_that_cannot_be_had_is_an_error_and_never_another_detector(tmp_path, monkeypatch, change):
    monkeypatch.delenv("FER_BENCH_MODELS", raising=False)
    monkeypatch.setattr(
        "fer_bench.faces.detection.mesh.DETECTOR_FILE", DETECTOR_FILE._replace(url=(tmp_path / "absent").as_uri())
    )
    class_folders(tmp_path / "faces")
    detectors.detector_named.cache_clear()
    message = refusal("run", saved(tmp_path, SMALL, **change), "--workers", 0, "--out", tmp_path / "out")
    assert "face_detection_short_range.tflite is not on this machine" in " ".join(message.split())
