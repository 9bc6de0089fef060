"""What `evaluate` makes of a model's own training people and images, and what the model keeps of them."""

import zipfile
from io import BytesIO
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fer_bench import load_model
from tests.support.alterations import mirrored, recoded, resized, rotated, shifted
from tests.support.commands import output, refusal, rows
from tests.support.latex import compiled, paper_tables
from tests.support.people import EXPRESSIONS, photo
from tests.support.pictures import save
from tests.support.sweeps import SMALL, run_jobs

TRAINED = range(14)


def saved(root, people, takes, name="subject{}_{}.png", alter=lambda image, _: image):
    generator = np.random.default_rng(0)
    for person, how, take in product(people, EXPRESSIONS, takes):
        image = alter(Image.fromarray(photo(person, how, take)), generator)
        save(root / how / name.format(person, take), np.asarray(image))
    return root


def noisy(image, generator):
    return (np.asarray(image) + generator.normal(0, 6, image.size)).clip(0, 255).astype(np.uint8)


def exported(root, **sweep):
    faces = {"path": str(saved(root / "faces", TRAINED, range(2))), "align": False}
    run_jobs(root / "out", SMALL | {"datasets": {"faces": faces}, "classifiers": "nearest"} | sweep)
    return output("export", root / "out", "-o", root / "model") or root / "model"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return exported(tmp_path_factory.mktemp("familiar"), features="hog", metric="balanced_accuracy")


@pytest.mark.parametrize("name", ["subject{}_{}.png", "x{}y{}.png"])
def test_other_photos_of_the_training_people_leak_and_the_score_without_them_leads(model, tmp_path, name):
    strangers = rows("evaluate", model, saved(tmp_path, range(30, 36), (2, 3), name))
    assert (strangers["leaks"], strangers["seen_in_training"]) == (False, 0)
    mixed = rows("evaluate", model, saved(tmp_path, range(6), (2, 3), name))
    assert (mixed["leaks"], mixed["seen_in_training"]) == (True, 48)
    assert mixed["accuracy_unseen"] == strangers["accuracy"]
    shown = output("evaluate", model, tmp_path)
    assert shown.index("unshared") < shown.index("all, which leaks")


@pytest.mark.parametrize("alter", [recoded, noisy, mirrored, resized, rotated, shifted])
def test_altered_training_images_leak(model, tmp_path, alter):
    found = rows("evaluate", model, saved(tmp_path, range(4), [0], "x{}y{}.png", alter))
    assert (found["leaks"], found["seen_in_training"], found["accuracy_unseen"]) == (True, 16, None)
    assert found["copies"] >= 12


def test_the_file_keeps_neither_pixels_nor_names_of_its_training_images(model):
    with zipfile.ZipFile(model) as archive:
        assert sorted(archive.namelist()) == ["model.json", "steps.skops", "textures.npy"]
        assert b"subject1" not in archive.read("model.json")
        table = np.load(BytesIO(archive.read("textures.npy")))
    pixels = [np.asarray(Image.fromarray(photo(each, "anger", 0)).resize((24, 24))).ravel() for each in TRAINED]
    assert np.abs(np.corrcoef(table["texture"], pixels)[: len(table), len(table) :]).max() < 0.4
    assert not load_model(model).description.notes


def test_a_model_of_raw_pixels_says_that_it_holds_its_faces(tmp_path):
    assert "may be rebuilt" in load_model(exported(tmp_path, features="pixels")).description.notes[0]


def test_the_estimate_is_in_the_sweeps_metric(model, tmp_path):
    estimate, (best,) = load_model(model).description.estimate, rows("best", model.parent / "out")
    assert (estimate.metric, estimate.score_low) == ("balanced_accuracy", best["balanced_accuracy_low"])
    assert "in balanced accuracy" in " ".join(output("predict", model, saved(tmp_path, [0], [0])).split())


def test_damaged_textures_are_refused(model, tmp_path):
    with zipfile.ZipFile(model) as source, zipfile.ZipFile(tmp_path / "model", "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name)[: 999 if name == "textures.npy" else None])
    assert "is damaged" in refusal("evaluate", tmp_path / "model", model.parent / "faces")


def test_a_model_of_format_2_says_that_it_cannot_know_people(tmp_path):
    old = Path(__file__).parents[1] / "results/format_2/faces.model"
    assert "cannot know its training people" in " ".join(output("evaluate", old, saved(tmp_path, [0, 1], [0])).split())


def test_an_evaluation_is_two_floats_of_a_paper(model, tmp_path):
    latex = output("evaluate", model, model.parent / "faces", "--format", "latex")
    assert len(paper_tables(latex)) == 2 and "This set leaks" in compiled(tmp_path, latex)
