"""Heads that do not face the camera: their crops, fits that cannot be trusted, and sets that are better left whole."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support.pictures import save
from support.sweeps import SMALL

from fer_bench import load_faces
from fer_bench.api import planned
from fer_bench.datasets.files.images import read_image
from fer_bench.faces import levelling, suitability
from fer_bench.faces.cropping import view_batch
from fer_bench.faces.detection import mesh_points
from fer_bench.faces.detection.detectors import BoxDetector, stored_detector
from fer_bench.faces.geometry import DOUBTFUL, Geometry, locate
from fer_bench.faces.loading import joined
from fer_bench.faces.photos import Photo
from fer_bench.faces.shapes import FaceBox, FoundFace
from fer_bench.faces.view import ResolvedView, View

# What models of format 2 hold as the mesh's digest.
FIRST_MESH = "cdef5352a4eb80873d9ed085"


def head(yaw=0.0, pitch=0.0, roll=0.0, eye_distance=50, narrowing=1.0):
    turn = Rotation.from_euler("xyz", [pitch, yaw, roll], degrees=True)
    landmarks = np.zeros((mesh_points.POINTS, 3))
    landmarks[levelling.RIGID_POINTS] = turn.apply(levelling.MEAN_HEAD * (narrowing, 1, 1)) * eye_distance + 200
    return landmarks


def stretch(transform):
    return np.divide(*np.linalg.svd(transform[:, :2])[1])


@given(st.floats(-85, 85), st.floats(-50, 50), st.floats(-40, 40), st.floats(10, 300))
def test_a_head_in_any_pose_keeps_its_shape_and_fills_its_crop_alike(yaw, pitch, roll, eye_distance):
    landmarks = head(yaw, pitch, roll, eye_distance)
    transform = levelling.by_landmarks(landmarks)
    assert stretch(transform) < 1.4
    assert np.sqrt(np.linalg.det(transform[:, :2])) * eye_distance == pytest.approx(1, abs=0.15)
    nose = mesh_points.moved(landmarks, transform)[4]
    assert np.hypot(nose[0], nose[1] - 0.5) < 0.55


def test_a_frontal_face_has_its_proportions_evened_out_and_a_profile_does_not():
    narrow, profile = head(yaw=4, roll=10, narrowing=0.9), head(yaw=60, pitch=30)
    assert np.array_equal(levelling.by_landmarks(narrow), levelling.flat_fit(narrow))
    assert stretch(levelling.flat_fit(profile)) > 2
    assert stretch(levelling.by_landmarks(profile)) == pytest.approx(1)


def test_a_doubtful_fit_falls_back_and_is_counted_apart():
    class Doubter(BoxDetector):
        def __call__(self, image):
            return [FoundFace(FaceBox(5, 5, 20), (10, 12, 20, 12), is_doubtful=True)]

    assert locate(Photo("ear", np.zeros((40, 40), np.uint8), ""), Doubter(list)) == Geometry(DOUBTFUL)


@pytest.fixture
def bright_faces(monkeypatch, tmp_path):
    """The cascades take any white square for a face. They find no eyes in it."""

    def find_boxes(image):
        left, top, side, _ = cv2.boundingRect((image == 255).astype(np.uint8))
        return [FaceBox(left, top, side)] if side else []

    monkeypatch.setenv("FER_BENCH_CACHE", str(tmp_path / ".cache"))
    monkeypatch.setattr("fer_bench.faces.detection.detectors.find_eyes", lambda image, box: None)
    monkeypatch.setattr("fer_bench.faces.geometry.detector_named", lambda name: BoxDetector(find_boxes))


def squares(folder, missed, sides=(40,), size=64):
    """40 images, of which the first `missed` show no face. The others' have each of the `sides` in turn."""
    generator = np.random.default_rng([missed, size])
    for number in range(40):
        image, side = generator.integers(0, 255, (size, size), np.uint8), sides[number % len(sides)]
        corner = (size - side) // 2
        image[corner : corner + side, corner : corner + side] = 255 if number >= missed else 254
        save(folder / ("anger", "surprise")[number % 2] / f"s{number // 2:02}_1.png", image)
    return folder


@pytest.mark.parametrize(
    ("missed", "sides", "is_aligned"),
    [
        pytest.param(3, (40,), True, id="posed, few missed"),
        pytest.param(10, (40,), False, id="posed, many missed"),
        pytest.param(10, (20,), True, id="small faces"),
        pytest.param(10, (20, 36, 60), True, id="faces of any size"),
        pytest.param(30, (20, 36, 60), False, id="most missed"),
        pytest.param(40, (40,), True, id="none cut out"),
        pytest.param(3, (56,), False, id="crops without eyes"),
    ],
)
def test_a_set_is_aligned_only_if_that_does_more_good_than_harm(bright_faces, tmp_path, missed, sides, is_aligned):
    folder = squares(tmp_path / "set", missed, sides)
    faces, whole = load_faces(folder, align=True), load_faces(folder, align=False)
    assert (faces.framing.alignment is not None) == is_aligned
    assert np.array_equal(faces.images, whole.images) != is_aligned
    assert any("could not place" in note for note in faces.notes) != is_aligned
    assert np.array_equal(whole.in_view(View(detector="cascade")), whole.images) != is_aligned


def test_always_aligns_a_set_whatever_is_missed(bright_faces, tmp_path):
    faces = load_faces(squares(tmp_path / "set", 10), align={"always": True})
    assert faces.placements.tolist().count("whole image") == 10


def test_a_features_own_view_is_left_whole_in_its_job_but_a_region_is_not(bright_faces, tmp_path):
    features = [{"hog": {"view": {"align": True}}}, {"lbp": {"view": {"region": "mouth"}}}]
    dataset = {"path": str(squares(tmp_path / "set", 10)), "align": False, "protocol": {"subject_kfold": {"folds": 2}}}
    with planned(SMALL | {"datasets": {"faces": dataset}, "features": features}, {}, []) as (plan, _):
        views = {feature.name: feature.view for job in plan.jobs for feature in job.pipeline.features.values()}
    assert views == {"hog": {"align": False}, "lbp": {"region": "mouth"}}
    assert sum("could not place 10 of 40" in note for note in plan.datasets["faces"].notes) == 1


@pytest.mark.parametrize(("size", "is_aligned"), [(64, False), (80, True)])
def test_a_set_that_is_left_whole_takes_one_from_the_same_camera_with_it(bright_faces, tmp_path, size, is_aligned):
    turned = load_faces(squares(tmp_path / "turned", 10), align=True)
    frontal = load_faces(squares(tmp_path / "frontal", 0, size=size), align=True)
    both = joined(frontal, turned)[0]
    assert (both.framing.alignment is not None) == is_aligned
    assert any(note.endswith(suitability.LEFT_WHOLE) for note in both.notes) != is_aligned


def test_cmus_profiles_are_not_sheared_except_for_a_model_that_was_trained_so(mesh, real_data):
    stretches = {}
    for path in sorted((real_data / "cmu_faces" / "faces").glob("*/*_left_happy_open.pgm"))[:8]:
        photo = Photo("", read_image(path), "")
        for detector in (mesh, stored_detector("mesh", FIRST_MESH)):
            if (found := locate(photo, detector)).landmarks is not None:
                moved = view_batch([(photo.pixels(), found)], ResolvedView("mesh", True, (220, 180))).landmarks[0]
                transform = np.linalg.lstsq(np.c_[found.landmarks[:, :2], np.ones(468)], moved[:, :2])[0].T
                stretches.setdefault(detector is mesh, []).append(stretch(transform))
    assert max(stretches[True]) < 1.01
    assert max(stretches[False]) > 2


def test_the_mesh_doubts_what_is_no_face(mesh, real_data):
    photo = Photo("", read_image(real_data / "cmu_faces" / "faces" / "cheyer" / "cheyer_right_sad_sunglasses.pgm"), "")
    assert locate(photo, stored_detector("mesh", FIRST_MESH)).placement == "detected eyes"
    assert locate(photo, mesh).placement == DOUBTFUL
