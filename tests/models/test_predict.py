"""Models of aligned photos and of crops, on photos as people take them."""

import csv
import io
from itertools import product

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.special import softmax
from support.commands import fer_bench, output, refusal, rows
from support.networks import onnx_file
from support.pictures import class_folders, face, save
from support.sweeps import SMALL, run_jobs

from fer_bench import load_model
from fer_bench.datasets.files.images import converted, stretched
from fer_bench.faces.photos import Photo
from fer_bench.metrics.calibration import expected_calibration_error
from fer_bench.models.probabilities import fit_temperature

PHOTO = {"size": 180, "field": 4.5}
EXPRESSIONS = ("anger", "happiness", "surprise")
SWEEP = SMALL | {"features": "gabor", "reduce": {"pca": {"n_components": 10}}, "samplers": "grid"}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for kind, rendering in (("photos", PHOTO), ("crops", {})):
        run_jobs(folder / "out", SWEEP, {"faces": class_folders(folder / kind, 16, **rendering)})
        output("export", folder / "out", "-o", folder / f"{kind}.model")
    return folder


@pytest.fixture(params=["photos", "crops"])
def model(request, models):
    return load_model(models / f"{request.param}.model")


def test_crops_are_labelled_alike_at_any_size(models):
    model = load_model(models / "crops.model")
    crops = [face(person, expression) for person, expression in product(range(40, 44), EXPRESSIONS)]
    expected = model.predict(crops)
    for side in (96, 224, 600):
        found = model.predict([cv2.resize(each, (side, side), interpolation=cv2.INTER_CUBIC) for each in crops])
        assert found.label.tolist() == expected.label.tolist()
        assert "face box" not in set(found.face)


def network_model(folder, training_image):
    """Its network passes on the colours of a 56 x 56 picture."""
    for person, expression in product(range(16), EXPRESSIONS):
        save(folder / "faces" / expression / f"s{person:02}_1.png", training_image(person, expression))
    embedding = {"model": str(onnx_file(folder / "net.onnx", np.eye(3))), "layers": "map", "pooling": 28}
    run_jobs(folder / "out", SWEEP | {"features": {"embedding": embedding}}, {"faces": folder / "faces"})
    output("export", folder / "out", "-o", folder / "faces.model")
    return load_model(folder / "faces.model")


def tinted(grey):
    return (grey[..., None] * [1, 0.7, 0.5]).astype(np.uint8)


def test_a_network_gets_no_colour_or_detail_that_its_training_faces_lacked(tmp_path):
    model = network_model(tmp_path, lambda person, expression: np.dstack([face(person, expression, size=32)] * 3))
    sharp = [tinted(face(40, expression, size=128)) for expression in EXPRESSIONS]
    like_training = [stretched(converted(each, colour=False), (32, 32)) for each in sharp]
    assert model.predict(sharp).scores.tolist() == model.predict(like_training).scores.tolist()


def test_a_network_keeps_the_colour_and_detail_that_its_training_faces_had(tmp_path):
    model = network_model(tmp_path, lambda person, expression: tinted(face(person, expression, size=32 + 8 * person)))
    sharp = [tinted(face(40, expression, size=128)) for expression in EXPRESSIONS]
    scores = model.predict(sharp).scores.tolist()
    assert scores != model.predict([converted(each, colour=False) for each in sharp]).scores.tolist()
    assert model.description.crop_style.resolution == 152


def test_given_eyes_follow_a_photo_that_is_made_coarser():
    image = np.zeros((120, 90), np.uint8)
    image[30:33, 15:18] = image[33:36, 60:63] = 255
    coarse = Photo("", image, "", eyes=(16, 31, 61, 34)).no_finer_than(30, colour=False)
    assert coarse.pixels().shape == (40, 30)
    assert coarse.eyes == pytest.approx(np.argwhere(coarse.pixels())[:, ::-1].ravel())


def test_each_face_gets_its_label_and_box(model):
    photo = np.hstack([face(41, "surprise", **PHOTO), face(43, "happiness", **PHOTO)])
    found = sorted(model.predict(photo).itertuples(), key=lambda row: row.box)
    assert [row.label for row in found] == ["surprise", "happiness"]
    assert [row.box[0] + row.box[2] / 2 for row in found] == pytest.approx([90, 270], abs=15)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_sideways_photo_is_turned_upright(model, turns):
    photo = np.pad(face(41, "surprise", **PHOTO), ((0, 20), (60, 0)), "edge")
    (upright,), (turned,) = (model.predict(each).itertuples() for each in (photo, np.rot90(photo, -turns)))
    assert (turned.scores, turned.turned) == (upright.scores, 90 * turns)
    marks = [np.zeros(shape, bool) for shape in (photo.shape, np.rot90(photo, -turns).shape)]
    for mark, (left, top, width, height) in zip(marks, (upright.box, turned.box), strict=True):
        mark[top : top + height, left : left + width] = True
    assert (marks[0] != np.rot90(marks[1], turns)).mean() < 0.01


@pytest.mark.parametrize("side", [48, 300])
def test_a_blank_or_noise_is_no_face(model, side):
    images = [np.full((side, side), 128, np.uint8), np.random.default_rng(0).integers(0, 256, (side, side), np.uint8)]
    assert model.predict(images).face.tolist() == ["no face found"] * 2


def test_csv_has_a_row_for_heic_and_for_a_damaged_file(models, tmp_path):
    save(tmp_path / "a.HEIC", Image.fromarray(face(41, "surprise", **PHOTO)).convert("RGB"), "HEIF", quality=95)
    (tmp_path / "b.heic").write_bytes((tmp_path / "a.HEIC").read_bytes()[:300])
    ended = fer_bench("predict", models / "photos.model", tmp_path, "--format", "csv")
    good, damaged = csv.DictReader(io.StringIO(ended.out))
    assert (ended.status, good["label"], damaged["face"]) == (1, "surprise", "unreadable")


def test_a_model_gives_probabilities_and_says_what_to_expect(models):
    model, (best,) = load_model(models / "crops.model"), rows("best", models / "out")
    (row,) = model.predict(face(41, "anger")).itertuples()
    assert (sum(row.scores.values()), max(row.scores, key=row.scores.get)) == (pytest.approx(1, abs=1e-3), row.label)
    stored = model.description.estimate.model_dump()
    assert stored == {key: best[key] for key in stored}
    assert "That holds for photos like those of faces" in output("predict", models / "crops.model", models / "crops")


def test_evaluate_scores_what_predict_says_and_names_what_it_leaves_out(models, tmp_path):
    for person, expression in product(range(14, 20), (*EXPRESSIONS, "fear")):
        save(tmp_path / expression / f"s{person}_{expression}.png", face(person, expression))
    found = rows("evaluate", models / "crops.model", tmp_path)
    predicted = rows("predict", models / "crops.model", *(tmp_path / each for each in EXPRESSIONS))
    assert found["accuracy"] == np.mean([row["image"].endswith(f"_{row['label']}.png") for row in predicted]) > 0.6
    assert (found["images"], found["left_out"], found["seen_in_training"]) == (18, {"fear": 6}, 6)
    class_folders(tmp_path / "other", 3, ("fear", "sadness"))
    assert "has none of them" in refusal("evaluate", models / "crops.model", tmp_path / "other")


@given(st.floats(0.01, 100), st.integers(2, 7))
def test_the_temperature_undoes_any_scale_of_scores(scale, classes):
    generator = np.random.default_rng(classes)
    logits = generator.normal(0, 2, (4000, classes))
    truth = (logits + generator.gumbel(size=logits.shape)).argmax(axis=1)
    temperature = fit_temperature([(scale * logits, truth)])
    assert temperature == pytest.approx(scale, rel=0.1)
    errors = [
        expected_calibration_error(softmax(scale * logits / each, axis=1).max(axis=1), logits.argmax(axis=1) == truth)
        for each in (temperature, temperature / 5)
    ]
    assert errors[0] < 0.03 < errors[1]


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_sideways_crop_is_turned_upright(models, turns):
    model, crops = load_model(models / "crops.model"), [face(person, "happiness") for person in range(40, 44)]
    found = model.predict([np.rot90(each, -turns) for each in crops])
    assert (found.scores.tolist(), set(found.turned)) == (model.predict(crops).scores.tolist(), {90 * turns})


def test_levels_from_0_to_1_are_named_and_not_taken_for_a_blank(models):
    assert "Multiply" in load_model(models / "crops.model").predict(face() / 255).error[0]


def test_a_face_in_a_photo_is_cut_out_as_the_training_crops_were(models):
    finder, people = load_model(models / "crops.model").finder, range(40, 46)
    found = np.mean(
        [stretched(finder.faces(Photo("", face(each, **PHOTO), ""))[0].photo.pixels(), (48, 48)) for each in people],
        axis=0,
    )
    likeness = {
        field: np.corrcoef(found.ravel(), np.mean([face(each, field=field) for each in people], axis=0).ravel())[0, 1]
        for field in (2.0, 2.3, 2.6)
    }
    assert max(likeness, key=likeness.get) == 2.3
