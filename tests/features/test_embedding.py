import json
import pickle
import shutil
import sys

import numpy as np
import pytest
from support.networks import DINOV2, TIMM_RESNET, downloaded, onnx_file

from fer_bench.core.errors import InputError
from fer_bench.faces.batch import FaceBatch
from fer_bench.features.embedding import Embedding
from fer_bench.networks import files as embedding_files

IMAGES = np.random.default_rng(0).integers(0, 256, (3, 56, 56, 3), np.uint8)
STANDARD = ((IMAGES / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).transpose(0, 3, 1, 2).astype(np.float32)


def rows(model, images=IMAGES, **options):
    return Embedding(str(model), **options)(FaceBatch(images))


def quarters(maps):
    """Means of (n, channels, height, width) in 2 x 2 cells."""
    count, channels, side, _ = maps.shape
    cells = np.asarray(maps).reshape(count, channels, 2, side // 2, 2, side // 2).mean(axis=(3, 5))
    return cells.transpose(0, 2, 3, 1).reshape(count, -1)


@pytest.fixture
def tiny(tmp_path):
    """A small convolutional network in a folder, and the network itself."""
    transformers = pytest.importorskip("transformers")
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8, 12], depths=[1, 1], layer_type="basic")
    model = transformers.ResNetForImageClassification(config).eval()
    model.save_pretrained(tmp_path / "tiny")
    levels = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
    transformers.ConvNextImageProcessorPil(size={"shortest_edge": 56}, **levels).save_pretrained(tmp_path / "tiny")
    return tmp_path / "tiny", model


def test_an_onnx_file_needs_no_torch_and_travels_with_its_extractor(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    mixing = np.arange(12).reshape(4, 3)
    path, maps = onnx_file(tmp_path / "mine.ONNX", mixing), np.einsum("oc,nchw->nohw", mixing, STANDARD)
    assert rows(path, levels="imagenet") == pytest.approx(maps.mean(axis=(2, 3)), abs=1e-3)
    sent = pickle.dumps(Embedding(str(path), layers="map", pooling=2, levels="imagenet"))
    other = Embedding(str(onnx_file(tmp_path / "other.onnx", mixing + 1)), levels="imagenet")
    path.unlink()
    assert pickle.loads(sent)(FaceBatch(IMAGES)) == pytest.approx(quarters(maps), abs=1e-3)
    assert pickle.loads(sent).digest != other.digest


def test_an_onnx_file_may_take_grey_bytes_and_its_faults_are_named(tmp_path):
    path, grey = onnx_file(tmp_path / "grey.onnx", np.ones((1, 1))), IMAGES[..., 0]
    assert rows(path, grey, levels="bytes")[:, 0] == pytest.approx(grey.mean(axis=(1, 2)), rel=1e-4)
    assert (Embedding(str(path)).view.size, Embedding(str(path)).view.colour) == (56, False)
    with pytest.raises(InputError, match="takes 56 pixels a side, not 48"):
        rows(path, grey[:, :48, :48])
    with pytest.raises(InputError, match=r"no output 'fc7'\. Its outputs are vector, map"):
        rows(path, grey, layers="fc7")
    with pytest.raises(InputError, match="only 1 x 1 cells"):
        rows(path, grey, pooling=2)
    path.write_text("<html>")
    with pytest.raises(InputError, match="is not an ONNX file"):
        rows(path, grey)
    with pytest.raises(InputError, match="does not exist"):
        rows(tmp_path / "absent.onnx")


def test_without_torch_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setattr(embedding_files, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"needs torch and transformers.*pip install torch transformers"):
        rows(DINOV2)


def test_dinov2_gives_what_transformers_does_and_keeps_to_one_thread():
    downloaded(DINOV2)
    import torch
    from transformers import AutoModel

    with torch.inference_mode():
        plain = AutoModel.from_pretrained(DINOV2, local_files_only=True)
        output = plain(torch.from_numpy(STANDARD), output_hidden_states=True)
    maps = [output.hidden_states[layer][:, 1:].reshape(3, 4, 4, -1).permute(0, 3, 1, 2) for layer in (6, 2)]
    assert Embedding(DINOV2).view.size == 224
    assert rows(DINOV2) == pytest.approx(output.pooler_output.numpy(), abs=1e-3)
    assert rows(DINOV2, layers="6+2", pooling=2) == pytest.approx(np.hstack([*map(quarters, maps)]), abs=1e-4)
    assert rows(DINOV2, IMAGES[1:2], layers=2) == pytest.approx(rows(DINOV2, layers=2)[1:2], abs=1e-5)

    seen, before = set(), torch.get_num_threads()
    torch.set_num_threads(2)
    with torch.nn.modules.module.register_module_forward_hook(lambda *_: seen.add(torch.get_num_threads())):
        rows(DINOV2, layers=1)
    assert (seen, torch.get_num_threads()) == ({1}, 2)
    torch.set_num_threads(before)
    with pytest.raises(InputError, match=r"no layer 13\. Its layers are 1 to 12"):
        rows(DINOV2, layers=13)


def test_a_folder_is_known_by_its_content(tiny, tmp_path):
    folder, model = tiny
    import torch

    with torch.inference_mode():
        output = model.resnet(torch.from_numpy(STANDARD), output_hidden_states=True)
    assert rows(folder) == pytest.approx(output.pooler_output.flatten(1).numpy(), abs=1e-4)
    assert rows(folder, layers=1, pooling=2) == pytest.approx(quarters(output.hidden_states[1]), abs=1e-4)
    digest = Embedding(str(folder)).digest
    assert Embedding(str(shutil.copytree(folder, tmp_path / "copy"))).digest == digest
    type(model)(model.config).save_pretrained(folder)
    assert Embedding(str(folder)).digest != digest


@pytest.mark.slow
def test_a_models_own_code_never_runs_and_no_weight_is_made_up(tiny, tmp_path):
    folder, _ = tiny
    config = json.loads((folder / "config.json").read_text())
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    for change, message in ((own, "own code is never run"), ({"depths": [1, 2]}, "weights lack")):
        (folder / "config.json").write_text(json.dumps(config | change))
        with pytest.raises(InputError, match=message):
            rows(folder)
    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="weights are damaged"):
        rows(folder)
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="can hold code"):
        rows(folder)
    assert not (tmp_path / "ran").exists()


def test_timm_networks_give_what_timm_does(tmp_path):
    timm = pytest.importorskip("timm")
    import torch
    from huggingface_hub import try_to_load_from_cache
    from timm.models._hub import save_for_hf

    weights = try_to_load_from_cache(downloaded(TIMM_RESNET), "model.safetensors")
    resnet = timm.create_model("resnet18", checkpoint_path=weights).eval()
    with torch.inference_mode():
        last, maps = resnet.forward_intermediates(torch.from_numpy(STANDARD))
    assert rows(TIMM_RESNET) == pytest.approx(last.mean(dim=(2, 3)).numpy(), abs=1e-4)
    assert rows(TIMM_RESNET, layers=2, pooling=2) == pytest.approx(quarters(maps[1]), abs=1e-4)

    shape = {"depth": 2, "patch_size": 14, "img_size": 56}
    transformer = timm.create_model("vit_tiny_patch16_224", **shape).eval()
    save_for_hf(transformer, tmp_path, model_args=shape, safe_serialization=True)
    with torch.inference_mode():
        pictures = torch.from_numpy(IMAGES / 127.5 - 1).float().permute(0, 3, 1, 2)
        last, maps = transformer.forward_intermediates(pictures)
    assert rows(tmp_path) == pytest.approx(last[:, 0].numpy(), abs=1e-4)
    assert rows(tmp_path, layers=1, pooling=2) == pytest.approx(quarters(maps[0]), abs=1e-4)
