"""Which sets are aligned, the views of their faces, and what is cached."""

import shutil

import cv2
import numpy as np
import pytest
from support.commands import rows
from support.pictures import class_folders, face, save
from support.sweeps import SMALL, accuracy, records, run_jobs, saved

from fer_bench import load_faces
from fer_bench.faces import geometry
from fer_bench.faces.view import View
from fer_bench.features import extractor

PHOTO = {"size": 180, "field": 4}


def resized_set(root, shape, field):
    for person in range(4):
        for expression in ("anger", "surprise"):
            image = cv2.resize(face(person, expression, size=300, field=field), shape, interpolation=cv2.INTER_AREA)
            save(root / expression / f"s{person}_{expression}.png", image)
    return root


@pytest.mark.slow
@pytest.mark.parametrize("field", [1.7, 2.3], ids=["brows to lips", "whole face"])
@pytest.mark.parametrize("shape", [(48, 48), (100, 100), (168, 192), (300, 300), (600, 600)], ids=str)
def test_tight_crops_are_left_whole_at_any_size(tmp_path, shape, field):
    faces = load_faces(resized_set(tmp_path, shape, field))
    assert (faces.framing.alignment, faces.placements) == (None, None)


@pytest.mark.slow
@pytest.mark.parametrize("side", [96, 256, 600])
def test_full_photos_are_aligned_at_any_size(tmp_path, side):
    assert "whole image" not in load_faces(resized_set(tmp_path, (side, side), 4.5)).placements


def test_a_view_has_its_own_size_and_colour(tmp_path):
    for person in range(2):
        for expression in ("anger", "surprise"):
            tinted = (face(person, expression, **PHOTO)[..., None] * (1, 0.8, 0.5)).astype(np.uint8)
            save(tmp_path / expression / f"s{person}_{expression}.png", tinted)
    faces = load_faces(tmp_path)
    coloured = faces.in_view(View(size=224, colour=True))
    assert (faces.images.shape, coloured.shape) == ((4, 128, 128), (4, 224, 224, 3))
    assert coloured.mean(axis=(0, 1, 2)) / coloured[..., 0].mean() == pytest.approx([1, 0.8, 0.5], abs=0.01)
    assert np.corrcoef(cv2.resize(coloured[0, ..., 0], (128, 128)).ravel(), faces.images[0].ravel())[0, 1] > 0.8


def test_two_sets_are_compared_in_one_framing(tmp_path):
    data = {"photos": class_folders(tmp_path / "photos", 12, **PHOTO)}
    for person in range(20, 30):
        for expression in ("anger", "happiness", "surprise"):
            save(
                tmp_path / "crops" / expression / f"s{person}_{expression}.png",
                face(person, expression, size=96, field=2.9),
            )
    datasets = {"photos": str(data["photos"]), "crops": {"path": str(tmp_path / "crops"), "align": False}}
    run_jobs(
        tmp_path / "out", SMALL | {"datasets": datasets, "protocol": {"cross_dataset": {"test": "crops"}}, "reduce": []}
    )
    (row,) = rows("leaderboard", tmp_path / "out")
    assert row["tested_images"] == 30
    assert accuracy(records(tmp_path / "out")) > 0.7


def test_one_more_image_or_one_fewer_computes_only_what_is_new(tmp_path, monkeypatch):
    monkeypatch.setenv("FER_BENCH_CACHE", str(tmp_path / "cache"))
    root, located, described = class_folders(tmp_path / "faces", 8, **PHOTO), [], []
    run_jobs(tmp_path / "out", data={"faces": root})
    files = len(list((tmp_path / "cache").rglob("*.npy")))
    locate, describe = geometry.locate, extractor.BatchFunction.__call__
    monkeypatch.setattr(
        geometry, "locate", lambda photo, detector: located.append(photo.name) or locate(photo, detector)
    )
    monkeypatch.setattr(
        extractor.BatchFunction,
        "__call__",
        lambda self, batch: (
            described.extend([] if batch.positions is None else batch.positions) or describe(self, batch)
        ),
    )
    moved = shutil.move(root, tmp_path / "moved")
    (moved / "anger" / "s03_anger.png").unlink()
    save(moved / "anger" / "s20_anger.png", face(20, "anger", **PHOTO))
    assert run_jobs(tmp_path / "out", data={"faces": moved})[:2] == (2, 0)
    assert (located, len(described)) == (["anger/s20_anger.png"], 1)
    assert files < 10


def test_a_grey_pipeline_and_a_colour_feature_share_a_leaderboard_on_london(real_data, tmp_path):
    (tmp_path / "lips.py").write_text(
        "def redness(image):\n"
        "    assert image.shape == (224, 224, 3)\n"
        "    return (image[150:210:4, 50:174:4] / 255) @ [[1, 0.3], [-1, 0.6], [0, 0.1]]\n"
    )
    features = [{"hog": {"view": {"size": 48}}}, {"lips:redness": {"view": {"size": 224, "colour": True}}}]
    run_jobs(tmp_path / "out", saved(tmp_path, features=features, reduce="pca"), {"faces": real_data / "london"})
    board, found = rows("leaderboard", tmp_path / "out"), records(tmp_path / "out")
    assert [(row["rank"] is not None, row["accuracy"] > 0.75) for row in board] == [(True, True)] * 2
    assert [each.tested for each in found[:2]] == [each.tested for each in found[2:]]
