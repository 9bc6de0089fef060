import csv
from itertools import product

import cv2
import numpy as np
import pytest
from support.pictures import class_folders, face, save

from fer_bench import load_faces
from fer_bench.datasets.columns import EYE_COLUMNS
from fer_bench.datasets.files.images import read_image
from fer_bench.datasets.rendered import render_face
from fer_bench.faces.cropping import view_batch
from fer_bench.faces.detection import detectors
from fer_bench.faces.detection.detectors import detector_named
from fer_bench.faces.framing import Alignment, Framing
from fer_bench.faces.geometry import Geometry
from fer_bench.faces.view import ResolvedView, View

ALIGNED = Framing(alignment=Alignment(), shape=(48, 48)).resolve(View())


def located(image, detector="cascade"):
    return Geometry.of(next(iter(detector_named(detector)(image)), None))


def face_in_view(image, geometry, view):
    return view_batch([(image, geometry)], view).images[0]


def eye_error(found, true):
    found, true = np.reshape(found, (2, 2)), np.reshape(true, (2, 2))
    return np.linalg.norm(found - true, axis=1).max() / np.linalg.norm(true[0] - true[1])


def test_the_crop_levels_the_eyes_and_scales_by_their_distance():
    image = np.zeros((600, 600), np.uint8)
    for eye in ((200, 230), (380, 300)):
        cv2.circle(image, eye, 8, 255, -1)
    cropped = face_in_view(image, Geometry.of(None, (200, 230, 380, 300)), ResolvedView("cascade", True, (128, 128)))
    centres = cv2.connectedComponentsWithStats((cropped > 100).astype(np.uint8))[3][1:] + 0.5
    assert np.sort(centres, axis=0) == pytest.approx(
        128 * np.array([[0.4 / 1.8, 0.6 / 2.2], [1.4 / 1.8, 0.6 / 2.2]]), abs=0.7
    )


def test_a_larger_photo_gives_the_same_face():
    image = face(3, size=200, field=4)
    small, large = (face_in_view(each, located(each), ALIGNED) for each in (image, cv2.resize(image, (1400, 1400))))
    assert np.corrcoef(small.ravel(), large.ravel())[0, 1] > 0.9


def test_missed_eyes_and_faces_are_kept_and_counted(tmp_path, monkeypatch):
    class_folders(tmp_path, 2, size=200, field=4)
    save(tmp_path / "anger" / "s09_anger.png", np.full((200, 200), 90, np.uint8))
    monkeypatch.setenv("FER_BENCH_CACHE", str(tmp_path / ".cache"))
    monkeypatch.setattr(detectors, "find_eyes", lambda image, box: None)
    faces = load_faces(tmp_path, align={"size": 40, "intensity": "standardize"})
    assert sorted(faces.placements) == [*["face box"] * 6, "whole image"]
    assert (faces.images[0].mean(), faces.images[0].std()) == pytest.approx((128, 40), abs=2)


@pytest.mark.parametrize(("marked", "used"), [(("anger", "surprise"), 4), (("anger",), 0)])
def test_given_eyes_are_not_used_if_they_would_give_the_class_away(tmp_path, marked, used):
    lines = [",".join(["path", "label", *EYE_COLUMNS])]
    for person, label in product((1, 3), ("anger", "surprise")):
        image, eyes = render_face(person, label, size=200, field=4)
        name = save(tmp_path / f"{person}{label}.png", image).name
        lines.append(",".join([name, label, *map(str, eyes if label in marked else ())]))
    (tmp_path / "manifest.csv").write_text("\n".join(lines))
    assert load_faces(tmp_path).placements.tolist().count("given eyes") == used


@pytest.mark.slow
@pytest.mark.parametrize("detector", ["cascade", "hog", "gabor_bp"])
def test_every_detector_leads_to_the_eyes_of_rendered_faces(detector):
    shots = [render_face(person, "neutral", size=200, field=4) for person in range(9)]
    found = [(located(image, detector).eyes, eyes) for image, eyes in shots]
    assert np.median([eye_error(*pair) if pair[0] else 1 for pair in found]) < 0.1
    assert located(np.full((200, 200), 90, np.uint8), detector).box is None


def test_london_faces_and_eyes_are_found(real_data):
    with (real_data / "london" / "manifest.csv").open() as file:
        rows = list(csv.DictReader(file))
    found = [located(read_image(real_data / "london" / row["path"])) for row in rows]
    assert all(each.placement != "whole image" for each in found)
    marked = [
        (each.eyes, [float(row[key]) for key in EYE_COLUMNS])
        for each, row in zip(found, rows, strict=True)
        if row["left_eye_x"]
    ]
    error = np.median([eye_error(*pair) for pair in marked])
    print(f">> median error of the worse eye {error:.3f}")
    assert error < 0.06


@pytest.mark.parametrize("detector", ["gabor_bp", "hog"])
def test_learned_detectors_overlap_the_cascade_on_moved_london_photos(real_data, detector):
    generator, overlaps = np.random.default_rng(7), []
    for path in sorted((real_data / "london").rglob("*.jpg"))[::3]:
        scale = generator.uniform(0.6, 1.2)
        move = np.column_stack([scale * np.eye(2), 225 * (1 - scale) + generator.uniform(-60, 60, 2)])
        image = cv2.warpAffine(read_image(path), move, (450, 450), borderMode=cv2.BORDER_REPLICATE)
        box, expected = (next(iter(detector_named(each).find_boxes(image)), None) for each in (detector, "cascade"))
        overlaps.append(box.overlap(expected) if box and expected else 0)
    print(f">> {detector}: {np.mean(np.array(overlaps) >= 0.5):.3f} of {len(overlaps)}")
    assert np.mean(np.array(overlaps) >= 0.5) >= 0.9
