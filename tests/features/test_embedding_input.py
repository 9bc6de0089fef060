"""Networks get the input that their own library would prepare. They are small, with random weights."""

import json
import pickle
import shutil
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest
from onnx import TensorProto
from support.commands import output
from support.networks import onnx_file
from support.pictures import face
from support.sweeps import SMALL, run_jobs

from fer_bench import load_model
from fer_bench.core.errors import InputError
from fer_bench.faces.batch import FaceBatch
from fer_bench.features.embedding import Embedding
from fer_bench.networks import files as network_files

TRANSFORMER = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
VIT = TRANSFORMER | {"image_size": 32, "patch_size": 8}
TWO_TOWERS = {
    "vision_config": VIT,
    "text_config": TRANSFORMER | {"vocab_size": 8, "bos_token_id": 1, "eos_token_id": 2},
}
IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}


def square(side):
    return {"height": side, "width": side}


CROPPED = {"size": {"shortest_edge": 40}, "crop_size": square(32)}
EFFICIENT = {"width_coefficient": 0.1, "depth_coefficient": 0.1, "hidden_dim": 128, "initializer_range": 0.5}
MOBILE = {"hidden_sizes": [8, 8, 8], "neck_hidden_sizes": [4, 4, 4, 8, 8, 8, 8], "initializer_range": 0.3}
# The network and its configuration; its processor and that one's settings, like those of its public checkpoints.
NETWORKS = {
    "vit": ("ViTForImageClassification", VIT, "ViT", {"size": square(32)}),
    "vit without levels": ("ViTModel", VIT, "ViT", {"size": square(32), "do_normalize": False, "do_rescale": False}),
    "dinov2": ("Dinov2Model", VIT, "Bit", CROPPED | IMAGENET),
    "resnet": (
        "ResNetForImageClassification",
        {"embedding_size": 4, "hidden_sizes": [8, 12], "depths": [1, 1]},
        "ConvNext",
        {"size": {"shortest_edge": 32}} | IMAGENET,
    ),
    "convnext": (
        "ConvNextForImageClassification",
        {"num_stages": 2, "hidden_sizes": [8, 12], "depths": [1, 1]},
        "ConvNext",
        {"size": {"shortest_edge": 48}} | IMAGENET,
    ),
    "swin": (
        "SwinForImageClassification",
        {"image_size": 32, "embed_dim": 8, "depths": [1, 1], "num_heads": [1, 2], "window_size": 4},
        "ViT",
        {"size": square(32)} | IMAGENET,
    ),
    "beit": ("BeitForImageClassification", VIT, "Beit", {"size": square(32), "crop_size": square(24)}),
    "efficientnet": (
        "EfficientNetForImageClassification",
        EFFICIENT,
        "EfficientNet",
        {"size": square(64), "crop_size": square(48), "rescale_factor": 1 / 127.5, "rescale_offset": True} | IMAGENET,
    ),
    "mobilevit": (
        "MobileViTForImageClassification",
        MOBILE,
        "MobileViT",
        {"size": {"shortest_edge": 72}, "crop_size": square(64)},
    ),
    "siglip": ("SiglipModel", TWO_TOWERS, "Siglip", {"size": square(32)}),
    "siglip classifier": ("SiglipForImageClassification", TWO_TOWERS, "Siglip", {"size": square(32)}),
    "clip classifier": ("CLIPForImageClassification", TWO_TOWERS, "CLIP", CROPPED),
    "siglip 2": (
        "Siglip2ForImageClassification",
        TWO_TOWERS | {"vision_config": TRANSFORMER | {"patch_size": 8, "num_patches": 16}},
        "Siglip2",
        {"patch_size": 8, "max_num_patches": 16},
    ),
}


def saved(folder, name, config, processor_name, settings):
    transformers = pytest.importorskip("transformers")
    transformers.set_seed(0)
    kind = getattr(transformers, name)
    model = kind(kind.config_class(**config)).eval()
    processor = getattr(transformers, f"{processor_name}ImageProcessorPil")(**settings)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return model, processor


def images_of(side):
    """Each channel has levels of its own, so that their order shows in a mean."""
    return np.random.default_rng(0).integers(0, (256, 160, 60), (3, side, side, 3)).astype(np.uint8)


def rows(model, images, **options):
    return Embedding(str(model), **options)(FaceBatch(images))


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_gets_what_its_own_processor_gives(tmp_path, name):
    model, processor = saved(tmp_path, *NETWORKS[name])
    import torch

    extractor = Embedding(str(tmp_path), pooling="mean")
    images = images_of(extractor.view.size)
    # A face fills the input, so the processor's crop is left out.
    theirs = processor(list(images), do_resize=False, do_center_crop=False, return_tensors="pt")
    assert processor(images_of(100)[0], return_tensors="pt").pixel_values.shape[1:] == theirs.pixel_values.shape[1:]
    if theirs.pixel_values.ndim == 4:
        np.testing.assert_allclose(extractor.input.pictures(images), theirs.pixel_values, rtol=1e-5, atol=1e-5)
    with torch.inference_mode():
        last = getattr(model, "vision_model", model.base_model)(**theirs).last_hidden_state
    # A class token is the one token beyond a square of patches.
    expected = last.mean(dim=(2, 3)) if last.ndim == 4 else last[:, last.shape[1] % 2 :].mean(dim=1)
    np.testing.assert_allclose(extractor(FaceBatch(images)), expected, atol=1e-4 * float(expected.abs().max()))


def test_settings_in_processor_config_count_and_change_the_digest(tmp_path):
    _, processor = saved(tmp_path, *NETWORKS["siglip"])
    before = Embedding(str(tmp_path)).digest
    newer = processor.to_dict() | {"size": square(48), "image_mean": [0.1, 0.2, 0.3]}
    (tmp_path / "processor_config.json").write_text(json.dumps({"image_processor": newer}))
    assert Embedding(str(tmp_path)).digest != before
    (tmp_path / "preprocessor_config.json").unlink()
    extractor, images = Embedding(str(tmp_path)), images_of(48)
    assert extractor.view.size == 48
    expected = (images / 255 - (0.1, 0.2, 0.3)) / 0.5
    np.testing.assert_allclose(extractor.input.pictures(images), expected.transpose(0, 3, 1, 2), atol=1e-5)


@pytest.mark.parametrize(("name", "is_as_stated"), [("dinov2", True), ("beit", False), ("mobilevit", False)])
def test_the_digest_tells_whether_the_processor_changes_the_input(tmp_path, name, is_as_stated):
    saved(tmp_path, *NETWORKS[name])
    plain = Embedding(str(tmp_path), processor=False)
    assert plain.digest == plain.files.digest
    assert (Embedding(str(tmp_path)).digest == plain.digest) == is_as_stated


def test_a_network_for_grey_pictures_gets_them(tmp_path):
    settings = {"size": square(32), "image_mean": [0.4], "image_std": [0.2]}
    model, processor = saved(tmp_path, "ViTModel", VIT | {"num_channels": 1}, "ViT", settings)
    grey = images_of(32)[..., 0]
    expected = model(**processor(list(grey[:, None]), return_tensors="pt")).last_hidden_state[:, 0].detach()
    assert not Embedding(str(tmp_path)).view.colour
    np.testing.assert_allclose(rows(tmp_path, grey), expected, atol=1e-4)


def test_dinov3_needs_no_torchvision(tmp_path):
    saved(tmp_path, "DINOv3ViTModel", VIT, "ViT", {})
    settings = {"image_processor_type": "DINOv3ViTImageProcessorFast", "size": square(32), "crop_size": None}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(settings | IMAGENET))
    assert Embedding(str(tmp_path)).view.size == 32
    assert np.array_equal(rows(tmp_path, images_of(32)), rows(tmp_path, images_of(32), levels="imagenet"))


def test_levels_are_never_guessed(tmp_path):
    saved(tmp_path, *NETWORKS["vit"])
    images, settings = images_of(32), tmp_path / "preprocessor_config.json"
    expected = rows(tmp_path, images)
    settings.write_text(json.dumps({"image_processor_type": "ViTImageProcessor", "size": {"height": 32, "width": 16}}))
    with pytest.raises(InputError, match=r"not one square picture.*give `size` and `levels`"):
        rows(tmp_path, images)
    assert np.array_equal(rows(tmp_path, images, size=32, levels="signed"), expected)
    settings.unlink()
    with pytest.raises(InputError, match=r"no preprocessor_config\.json.*Give `levels`"):
        rows(tmp_path, images)
    assert Embedding(str(tmp_path), levels="signed").view.size == 32


def test_a_processor_is_asked_once_and_workers_need_no_files(tmp_path, monkeypatch):
    monkeypatch.setenv("FER_BENCH_CACHE", str(tmp_path / "cache"))
    saved(tmp_path / "net", *NETWORKS["mobilevit"])
    extractor, batch = Embedding(str(tmp_path / "net")), FaceBatch(images_of(64))
    expected, sent = extractor(batch), pickle.dumps(Embedding(str(tmp_path / "net")))
    program = (
        "import sys; from fer_bench.features.embedding import Embedding; found = Embedding(sys.argv[1]);"
        "print(found.digest, found.gpus >= 0, 'transformers' in sys.modules, 'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "net"], text=True)
    assert printed.split() == [extractor.digest, "True", "False", "False"]
    (remembered,) = (tmp_path / "cache" / "networks").iterdir()
    remembered.write_bytes(b"\0" * 9)
    assert Embedding(str(tmp_path / "net")).digest == extractor.digest
    for folder in ("net", "cache"):
        shutil.rmtree(tmp_path / folder)
    assert np.array_equal(pickle.loads(sent)(batch), expected)


def test_vit_mae_sees_every_patch_in_its_place_and_other_chance_is_refused(tmp_path, monkeypatch):
    config = VIT | {"decoder_hidden_size": 16, "decoder_num_hidden_layers": 1, "decoder_intermediate_size": 16}
    model, processor = saved(tmp_path, "ViTMAEForPreTraining", config, "ViT", {"size": square(32)})
    import torch

    images, model.config.mask_ratio = images_of(32), 0.0
    with torch.inference_mode():
        shuffled = model.vit(**processor(list(images), return_tensors="pt"))
    in_place = torch.take_along_dim(shuffled.last_hidden_state[:, 1:], shuffled.ids_restore[..., None], dim=1)
    np.testing.assert_allclose(rows(tmp_path, images, pooling=4), in_place.flatten(1), atol=1e-4)
    assert np.array_equal(rows(tmp_path, images), rows(tmp_path, images))

    arguments = "fer_bench.networks.encoders.TransformersEncoder._arguments"
    monkeypatch.setattr(arguments, lambda _, batch: {"pixel_values": batch})
    with pytest.raises(InputError, match="draws random numbers"):
        rows(tmp_path, images)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Two commits of me/net. The client's cache has the first as `main`, without its processor's settings."""
    client = pytest.importorskip("huggingface_hub")
    commits, fetched, cached = {"main": "a" * 40, "v2": "b" * 40}, [], tmp_path / "hub" / "models--me--net"
    for commit, name in zip(commits.values(), ("vit", "beit"), strict=True):
        saved(tmp_path / commit, *NETWORKS[name])
    shutil.copytree(tmp_path / commits["main"], cached / "snapshots" / commits["main"])
    (cached / "snapshots" / commits["main"] / "preprocessor_config.json").unlink()
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text(commits["main"])

    def download(name, revision, allow_patterns):
        fetched.append(revision)
        commit = commits.get(revision, revision)
        return shutil.copytree(tmp_path / commit, cached / "snapshots" / commit, dirs_exist_ok=True)

    monkeypatch.setattr(client.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(client, "snapshot_download", download)
    return SimpleNamespace(commits=commits, fetched=fetched)


def test_a_copy_from_the_hub_is_completed_from_its_own_commit_once(hub, tmp_path):
    for _ in range(2):
        assert np.array_equal(rows("me/net", images_of(32)), rows(tmp_path / hub.commits["main"], images_of(32)))
    assert hub.fetched == [hub.commits["main"]]


def test_a_revision_is_fetched_and_recorded(hub, tmp_path):
    extractor, commit = Embedding("me/net", revision="v2"), hub.commits["v2"]
    assert extractor.digest == Embedding(str(tmp_path / commit)).digest != Embedding("me/net").digest
    assert commit in extractor.note
    assert Embedding("me/net", **extractor.pinned_options).files.commit == commit
    with pytest.raises(InputError, match=r"me/net at revision v3 .* could not all be fetched"):
        rows("me/net", images_of(32), revision="v3")
    with pytest.raises(InputError, match="only a model on the hub has a revision"):
        rows(tmp_path / commit, images_of(32), revision="v2")


def exported(folder, options):
    sweep = SMALL | {"features": {"embedding": options}, "classifiers": {"svm": {"C": 1, "gamma": 1}}}
    assert not run_jobs(folder / "out", sweep | {"samplers": "grid"}).failures
    output("export", folder / "out", "-o", folder / "faces.model")
    return folder / "faces.model"


def test_a_model_keeps_its_commit_when_the_main_branch_moves(hub, tmp_path):
    path = exported(tmp_path, {"model": "me/net"})
    (before,) = load_model(path).predict(face()).scores
    shutil.rmtree(tmp_path / "hub")
    hub.commits["main"] = hub.commits["v2"]
    assert before and load_model(path).predict(face()).scores.tolist() == [before]


def test_a_model_of_format_2_keeps_the_input_that_it_was_fitted_on(tmp_path):
    saved(tmp_path / "net", *NETWORKS["mobilevit"])
    path = exported(tmp_path, {"model": str(tmp_path / "net"), "processor": False})
    with zipfile.ZipFile(path) as new, zipfile.ZipFile(tmp_path / "old.model", "w") as old:
        description = json.loads(new.read("model.json")) | {"format": 2}
        del description["features"][0]["options"]["processor"]
        old.writestr("model.json", json.dumps(description))
        old.writestr("steps.skops", new.read("steps.skops"))
    (expected,) = load_model(path).predict(face()).scores
    assert expected and load_model(tmp_path / "old.model").predict(face()).scores.tolist() == [expected]


@pytest.mark.parametrize("lengths", [(-1, 56, 56), (-1, -1, -1), ("n", "height", "width"), (1, 56, -1)])
def test_an_onnx_file_may_leave_lengths_open(tmp_path, lengths):
    extractor = Embedding(str(onnx_file(tmp_path / "net.onnx", np.eye(3), lengths=lengths)))
    assert extractor.view.size == (56 if 56 in lengths else 224)
    images = images_of(extractor.view.size)
    np.testing.assert_allclose(extractor(FaceBatch(images)), images.mean(axis=(1, 2)) / 127.5 - 1, atol=1e-3)


def test_an_onnx_files_levels_and_order_come_from_it_or_from_the_user(tmp_path):
    images, silent = images_of(56), onnx_file(tmp_path / "silent.onnx", np.eye(3), metadata={})
    means = images.mean(axis=(1, 2))
    with pytest.raises(InputError, match=r"does not say what levels.*Give `levels`"):
        rows(silent, images)
    centred = rows(silent, images, levels="mean 131, 104, 91 std 2", channels="bgr")
    np.testing.assert_allclose(centred, ((means - (131, 104, 91)) / 2)[:, ::-1], atol=1e-3)

    metadata = {"Image.NominalPixelRange": "NominalRange_0_255", "Image.BitmapPixelFormat": "Bgr8"}
    described = onnx_file(tmp_path / "described.onnx", np.eye(3), metadata)
    np.testing.assert_allclose(rows(described, images), means[:, ::-1], atol=1e-3)

    of_bytes = onnx_file(tmp_path / "bytes.onnx", np.eye(3), metadata={}, kind=TensorProto.UINT8)
    np.testing.assert_allclose(rows(of_bytes, images), means, atol=1e-3)
    with pytest.raises(InputError, match="takes bytes"):
        rows(of_bytes, images, levels="unit")


@pytest.mark.parametrize("levels", ["Imagenet", "mean 1 2 std 1", "mean 1 std 0", "mean nan std 1", "mean a std 1"])
def test_unclear_levels_are_refused(levels):
    with pytest.raises(InputError, match="Write imagenet, signed"):
        Embedding(levels=levels)


def test_a_gpu_is_asked_for_only_where_it_is_used(tmp_path, monkeypatch):
    def gpus(model, library, **options):
        """With a torch that holds this library."""
        (package := tmp_path / library / "lib").mkdir(parents=True, exist_ok=True)
        (package / library).touch()
        monkeypatch.setattr(
            network_files, "find_spec", lambda name: SimpleNamespace(origin=package.parent / "__init__.py")
        )
        return Embedding(str(model), **options).gpus

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert gpus(onnx_file(tmp_path / "net.onnx", np.eye(3)), "libtorch_cuda.so", gpu=True) == 0
    saved(network := tmp_path / "net", *NETWORKS["vit"])
    assert gpus(network, "libtorch_cuda.so") == gpus(network, "libtorch_cpu.dylib", gpu=True) > 0
    assert gpus(network, "libtorch_cpu.dylib") == gpus(network, "libtorch_cuda.so", gpu=False) == 0
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert gpus(network, "libtorch_cuda.so") == 0
