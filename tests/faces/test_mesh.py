import csv
import pickle

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fer_bench.datasets.files.images import read_image
from fer_bench.faces.cropping import view_batch
from fer_bench.faces.detection import mesh_points
from fer_bench.faces.detection.detectors import detector_named
from fer_bench.faces.finding import CropStyle, FaceFinder
from fer_bench.faces.framing import Alignment, Framing
from fer_bench.faces.geometry import Geometry
from fer_bench.faces.loading import load_faces
from fer_bench.faces.photos import Photo
from fer_bench.faces.variants import MIRRORED
from fer_bench.faces.view import ResolvedView
from fer_bench.features.landmarks import Landmarks

VIEW = ResolvedView("mesh", True, (128, 128))
MOUTH_CORNERS = [61, 291]


@pytest.fixture(scope="module")
def photo(real_data):
    return read_image(real_data / "london" / "smiling" / "001_08.jpg")


def in_view(mesh, image, view=VIEW):
    return view_batch([(image, Geometry.of(next(mesh(image), None)))], view)


def distance(one, other):
    return np.linalg.norm(one[..., :2] - other[..., :2], axis=-1).mean()


def test_each_point_has_one_mirror_image():
    order = mesh_points.MIRROR_ORDER
    assert order[order].tolist() == list(range(468))
    assert order[[33, 133, 61, 234, 1]].tolist() == [263, 362, 291, 454, 1]


def test_the_mesh_places_londons_eyes_better_than_the_cascades(mesh, real_data):
    with (real_data / "london" / "manifest.csv").open() as file:
        marked = [row for row in csv.DictReader(file) if row["left_eye_x"]][::10]

    def error(detector, row):
        eyes = np.array([[float(row[f"{side}_eye_{axis}"]) for axis in "xy"] for side in ("left", "right")])
        found = Geometry.of(next(iter(detector(read_image(real_data / "london" / row["path"], detector.colour)))))
        return np.linalg.norm(np.reshape(found.eyes, (2, 2)) - eyes, axis=1).max() / np.linalg.norm(eyes[1] - eyes[0])

    ours, theirs = (np.mean([error(each, row) for row in marked]) for each in (mesh, detector_named("cascade")))
    assert ours < min(0.04, theirs)


@settings(max_examples=8)
@given(st.floats(-30, 30), st.floats(0.5, 1.6), st.integers(-40, 40))
def test_a_turned_and_scaled_face_gives_the_same_view(mesh, photo, degrees, scale, shift):
    transform = cv2.getRotationMatrix2D((225, 225), degrees, scale) + np.array([[0, 0, shift]])
    moved = cv2.warpAffine(photo, transform, (450, 450), borderMode=cv2.BORDER_REPLICATE)
    first, second = in_view(mesh, photo), in_view(mesh, moved)
    assert distance(first.landmarks, second.landmarks) < 2.5
    assert np.corrcoef(first.images.ravel(), second.images.ravel())[0, 1] > 0.85


def test_mirrored_landmarks_are_those_of_the_mirror_image(mesh, photo):
    # A shear makes the face uneven, so that leaving the points unmirrored would show.
    image = cv2.warpAffine(photo, np.array([[1, 0.2, -45], [0, 1, 0]]), (450, 450), borderMode=cv2.BORDER_REPLICATE)
    whole = ResolvedView("mesh", False, (225, 225))
    batch, expected = in_view(mesh, image, whole), in_view(mesh, np.ascontiguousarray(image[:, ::-1]), whole)
    assert distance(MIRRORED(batch, whole).landmarks, expected.landmarks) < 1.5
    assert distance(batch.landmarks, expected.landmarks) > 4
    assert np.abs(Landmarks()(MIRRORED(batch, whole)) - Landmarks()(expected)).mean() < 0.005


def test_a_region_is_cut_around_its_landmarks(mesh, photo):
    left, right = in_view(mesh, photo, VIEW._replace(region="mouth")).landmarks[0, MOUTH_CORNERS]
    assert 5 < left[0] < 25
    assert left[0] == pytest.approx(127 - right[0], abs=3)
    eyes = mesh_points.eye_centres(in_view(mesh, photo, VIEW._replace(region="eyes")).landmarks[0])
    assert eyes == pytest.approx((30, 64, 97, 64), abs=10)


def test_small_faces_in_a_large_photo_are_found_from_large_to_small(mesh, photo):
    canvas = np.full((1200, 1600), 200, np.uint8)
    canvas[600:1050, 100:550], canvas[50:250, 1300:1500] = photo, cv2.resize(photo, (200, 200))
    centres = [np.add(face.box[:2], face.box.side / 2) for face in mesh(canvas)]
    assert np.abs(np.array(centres) - [(325, 845), (1400, 160)]).max() < 25


@pytest.mark.parametrize("shape", [(48, 48), (1, 1), (3, 300)])
def test_a_blank_has_no_face_and_still_gets_a_row(mesh, photo, shape):
    blank = np.full(shape, 90, np.uint8)
    assert list(mesh(blank)) == []
    batch = view_batch([(blank, Geometry.of(None)), (photo, Geometry.of(next(mesh(photo))))], VIEW)
    rows = pickle.loads(pickle.dumps(Landmarks(depth=False)))(batch)
    assert rows.shape == (2, 936)
    assert np.isfinite(rows).all()
    assert np.array_equal(rows[1], Landmarks(depth=False)(in_view(mesh, photo))[0])


def test_a_set_is_aligned_by_the_mesh(mesh, real_data):
    faces = load_faces(real_data / "london", subset=8, align={"detector": "mesh", "size": 64})
    assert faces.images.shape == (8, 64, 64)
    assert set(faces.placements) == {"detected eyes"}


@pytest.mark.parametrize("turns", range(4))
def test_a_turned_photo_gives_a_model_one_upright_face(mesh, photo, turns):
    finder = FaceFinder(Framing(alignment=Alignment(detector="mesh"), shape=(48, 48)), CropStyle(), colour=True)
    (found,) = finder.faces(Photo("turned", np.rot90(photo, -turns), ""))
    assert found.turned == 90 * turns
