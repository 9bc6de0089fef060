import json
import shutil
import zipfile
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import skops.io
from sklearn.preprocessing import FunctionTransformer
from support.commands import fer_bench, finish, output, refusal, rows, start
from support.networks import PRETRAINED, downloaded
from support.pictures import class_folders, face, save
from support.sweeps import SMALL, run_jobs

from fer_bench import load_model
from fer_bench.catalog import CATALOG
from fer_bench.config.files import built_in
from fer_bench.tracking.destination import Destination

HEAD = {"size": 160, "field": 4}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    run_jobs(folder / "out", SMALL | {"features": "gabor"}, {"faces": class_folders(folder / "faces", 10, **HEAD)})
    output("export", folder / "out", "-o", folder / "faces.model")
    return folder


@pytest.fixture(scope="module")
def new_people(tmp_path_factory):
    """A constant predictor gets a third of them."""
    root = tmp_path_factory.mktemp("new")
    for person, expression in product(range(50, 62), ("anger", "happiness", "surprise")):
        save(root / expression / f"s{person}_{expression}.png", face(person, expression))
    return root


def test_predict_labels_new_photos_and_says_when_there_is_no_face(study, tmp_path):
    class_folders(tmp_path, 4, take=9, **HEAD)
    save(tmp_path / "wall.png", np.full((200, 200), 128, np.uint8))
    *found, wall = rows("predict", study / "faces.model", tmp_path)
    assert np.mean([row["image"].endswith(f"_{row['label']}.png") for row in found]) > 0.7
    assert set(found[0]["scores"]) == {"anger", "happiness", "surprise"}
    assert (wall["face"], wall["label"]) == ("no face found", None)
    (tmp_path / "wall.png").write_text("not a picture")
    assert "wall.png: the image is damaged" in refusal("predict", study / "faces.model", tmp_path)


@pytest.mark.parametrize(
    "pipeline",
    [
        *(name for name in built_in("pipelines") if name not in PRETRAINED),
        "deep_fusion",
        *(
            {"features": "hog", "reduce": ["pca", "lda"], "classifier": each}
            for each in ("knn", "softmax", "ridge", "kernel_elm")
        ),
    ],
    ids=str,
)
def test_every_built_in_pipeline_can_be_exported(tmp_path, new_people, pipeline, request, monkeypatch):
    # `export` and `evaluate` would each spend up to a second on timing the model.
    monkeypatch.setattr("fer_bench.models.speed._ENOUGH_SECONDS", 0)
    if pipeline in PRETRAINED:
        request.getfixturevalue("mesh")
        downloaded("facebook/dinov2-small")
    sweep = SMALL | {"features": [], "classifiers": [], "pipelines": [pipeline], "samplers": "default"}
    run_jobs(tmp_path / "out", sweep, {"faces": class_folders(tmp_path / "faces", 36)})
    output("export", tmp_path / "out", "-o", tmp_path / "model")
    assert rows("evaluate", tmp_path / "model", new_people)["balanced_accuracy"] > 0.55


def test_a_london_model_predicts_the_same_in_a_fresh_process_and_folder(real_data, tmp_path):
    run_jobs(tmp_path / "out", SMALL | {"features": "gabor", "reduce": "pca"}, {"faces": real_data / "london"})
    output("export", tmp_path / "out", "-o", tmp_path / "london.model")
    photos = sorted((real_data / "london").rglob("*.jpg"))[::12]
    expected = rows("predict", tmp_path / "london.model", *photos)
    shutil.rmtree(tmp_path / "out")
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "london.model").rename(tmp_path / "elsewhere" / "m")
    assert (
        json.loads(finish(start("predict", "m", *photos, "--format", "json", cwd=tmp_path / "elsewhere")).out)
        == expected
    )
    assert np.mean([f"/{row['label']}/" in row["image"] for row in expected]) > 0.85


def test_a_model_that_holds_code_or_is_newer_is_refused(study, tmp_path):
    with zipfile.ZipFile(study / "faces.model") as original:
        description, steps = original.read("model.json"), original.read("steps.skops")
    changes = [
        (description, skops.io.dumps(FunctionTransformer(shutil.which)), "is damaged"),
        (description.replace(b'"name": "gabor"', b'"name": "shutil:which"'), steps, "built-in features only"),
        (json.dumps(json.loads(description) | {"format": 99}), steps, "newer fer_bench"),
    ]
    for text, stored, message in changes:
        with zipfile.ZipFile(tmp_path / "model", "w") as archive:
            archive.writestr("model.json", text)
            archive.writestr("steps.skops", stored)
        assert message in refusal("predict", tmp_path / "model", study / "faces")


def test_export_overwrites_only_models(study):
    photo = next((study / "faces").rglob("*.png"))
    assert "is not a model" in refusal("export", study / "out", "-o", photo)


def test_an_mlflow_model_predicts_alike(study, tmp_path, monkeypatch):
    import mlflow.pyfunc

    address = output("export", study / "out", "-o", tmp_path / "model", "--mlflow").strip()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", Destination.of(study / "out").uri)
    photo = save(tmp_path / "new.png", face(30, "surprise", **HEAD))
    (expected,) = rows("predict", tmp_path / "model", photo)
    assert mlflow.pyfunc.load_model(address).predict([str(photo)])["scores"][0] == expected["scores"]


def test_a_model_gets_no_estimate_from_scores_of_a_part_that_has_changed(study, tmp_path, monkeypatch):
    monkeypatch.setitem(CATALOG["feature"], "gabor", replace(CATALOG["feature"]["gabor"], revision=99))
    assert "gabor has changed" in fer_bench("export", study / "out", "-o", tmp_path / "model").err
    assert (
        load_model(tmp_path / "model").description.estimate,
        load_model(study / "faces.model").description.estimate is None,
    ) == (None, False)
