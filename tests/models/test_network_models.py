"""An exported network: predicting with it, and building on it."""

import re
import zipfile
from contextlib import chdir
from itertools import product

import numpy as np
import pytest
from scipy.special import softmax
from support.commands import fer_bench, refusal, rows
from support.people import EXPRESSIONS, photo
from support.pictures import save
from support.sweeps import records, run_jobs, saved
from support.training import FACES, ONE_SPLIT, network_sweep

from fer_bench import load_faces, load_model
from fer_bench.core.errors import InputError
from fer_bench.faces.batch import FaceBatch
from fer_bench.features.embedding import Embedding
from fer_bench.networks.files import network_files

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from fer_bench.networks.encoders import weights_of  # noqa: E402

SMALL_CNN = {"model": "small_cnn", "size": 32, "epochs": 3}
TWO_FOLDS = {"subject_kfold": {"folds": 2}}


def photos(root, people, protocol=TWO_FOLDS):
    for person, how, take in product(people, EXPRESSIONS, range(2)):
        save(root / how / f"subject{person}_{take}.png", photo(person, how, take))
    return {"path": str(root), "align": False, "protocol": protocol}


def exported(folder, network, faces, *options, **changes):
    assert not run_jobs(folder / "out", network_sweep(folder, network, faces, **changes)).failures
    ended = fer_bench("export", folder / "out", "-o", folder / "net.model", *options)
    assert ended.status == 0, ended.err
    return folder / "net.model"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("network")
    return exported(folder, SMALL_CNN, photos(folder / "faces", range(14)))


def test_the_export_of_one_split_predicts_as_its_job_did_and_trains_nothing(tmp_path, monkeypatch):
    keys = photos(tmp_path / "faces", range(10), ONE_SPLIT)
    run_jobs(tmp_path / "out", network_sweep(tmp_path, SMALL_CNN | {"learning_rate": [1e-3, 3e-3]}, keys))
    monkeypatch.setattr("fer_bench.learners.network.trainer.Trainer", None)
    assert "weights that were tested" in fer_bench("export", tmp_path / "out", "-o", tmp_path / "net.model").err
    (record,), faces = records(tmp_path / "out"), load_faces(keys["path"], align=False)
    model = load_model(tmp_path / "net.model")
    answers = model.answers([model.finder.main_face(faces.photos[at]) for at in record.tested.positions])
    assert [each.label for each in answers] == [faces.classes[at] for at in record.outcome.test.classes.unpacked()]
    tempered = np.log(record.outcome.test.scores.unpacked().clip(1e-6)) / model.description.temperature
    found = [list(each.scores.values()) for each in answers]
    np.testing.assert_allclose(found, softmax(tempered, axis=1), atol=2e-3)
    assert len(model.description.training_images) == len(faces) - len(answers)


def test_the_file_holds_no_code_and_predict_and_evaluate_read_it(model, tmp_path):
    assert zipfile.ZipFile(model).namelist() == ["model.json", "network.json", "network.safetensors", "textures.npy"]
    photos(tmp_path, range(30, 34))
    assert not rows("evaluate", model, tmp_path)["leaks"] and rows("evaluate", model, model.parent / "faces")["leaks"]
    assert all(each["label"] in EXPRESSIONS for each in rows("predict", model, tmp_path / EXPRESSIONS[0]))


def test_the_users_module_runs_only_when_they_name_it(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "unused")
    keys, out, model = photos(tmp_path / "faces", range(8)), tmp_path / "out", tmp_path / "net.model"
    run_jobs(out, network_sweep(tmp_path, {"epochs": 1}, keys))
    assert "--module tiny:build" in refusal("export", out, "-o", model)
    with chdir(tmp_path):
        assert fer_bench("export", out, "-o", model, "--module", "tiny:build").status == 0
        assert "--module tiny:build" in refusal("evaluate", model, keys["path"])
        assert rows("evaluate", model, keys["path"], "--module", "tiny:build")["leaks"]
    with pytest.raises(InputError, match="add module: 'tiny:build'"):
        run_jobs(out, network_sweep(tmp_path, {"model": "net.model"}))
    with pytest.raises(InputError, match="your own code"):
        Embedding(str(model)).files  # noqa: B018
    # Rendered faces have other classes, so the last layer starts afresh.
    assert not run_jobs(out, network_sweep(tmp_path, {"model": "net.model", "module": "tiny:build"}, FACES)).failures


def test_as_an_embedding_it_gives_its_own_stages(model):
    images = np.stack([photo(0, how, 0)[:32, :32] for how in EXPRESSIONS])
    network, seen = load_model(model).fitted._network, []
    network.encoder.stages[2].register_forward_hook(lambda stage, given, maps: seen.append(maps))
    with torch.no_grad():
        network(torch.from_numpy(images)[:, None].expand(-1, 3, -1, -1) / 255)
    found = Embedding(str(model), layers=3, pooling=4)(FaceBatch(images))
    np.testing.assert_allclose(found, seen[0].permute(0, 2, 3, 1).flatten(1), atol=1e-4)


def test_test_faces_that_it_was_trained_on_are_marked_wherever_it_is_built_on(model, tmp_path):
    pipelines = [
        {"name": "plain", "features": "hog", "classifier": "nearest"},
        {"name": "feature", "features": {"embedding": {"model": str(model), "layers": 3}}, "classifier": "nearest"},
        {"name": "start", "network": {"model": str(model), "epochs": 1}},
    ]
    sets = {"mixed": photos(tmp_path / "mixed", range(10, 26)), "new": photos(tmp_path / "new", range(30, 38))}
    run_jobs(tmp_path / "out", saved(tmp_path, {"datasets": sets, "pipelines": pipelines}))
    found = {(each["dataset"], each["pipeline"]): each for each in rows("leaderboard", tmp_path / "out")}
    shared = 4 * 2 * len(EXPRESSIONS)
    assert {key: each["seen_in_training"] for key, each in found.items() if each["leaks"]} == {
        ("mixed", "feature"): shared,
        ("mixed", "start"): shared,
    }
    for name in ("feature", "start"):
        fer_bench("export", tmp_path / "out", "-o", tmp_path / name, "--dataset", "new", "--pipeline", name)
        assert rows("evaluate", tmp_path / name, model.parent / "faces")["seen_in_training"] == 14 * shared / 4


@pytest.mark.parametrize("kind", ["resnet", "vit"])
def test_a_folders_network_is_fine_tuned_past_its_frozen_stage_and_the_export_needs_no_folder(tmp_path, kind):
    sizes = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
    config = {
        "resnet": transformers.ResNetConfig(embedding_size=4, hidden_sizes=[4, 8], depths=[1, 1], layer_type="basic"),
        "vit": transformers.ViTConfig(image_size=32, patch_size=8, **sizes),
    }[kind]
    first = transformers.AutoModel.from_config(config)
    first.save_pretrained(tmp_path / "first")
    network = {"model": "first", "levels": "signed", "size": 48, "epochs": 2, "learning_rate": 1e-2}
    model = exported(tmp_path, network, photos(tmp_path / "faces", range(6), ONE_SPLIT))
    trained = weights_of(network_files(str(model)))
    changed = [name for name, each in first.state_dict().items() if not each.equal(trained[f"encoder.model.{name}"])]
    assert {found[0] for name in changed if (found := re.findall(r"^embed|\d", name))} == {"1"}

    (tmp_path / "first" / "model.safetensors").unlink()
    assert rows("evaluate", model, tmp_path / "faces")["images"] == 6 * 2 * len(EXPRESSIONS)
