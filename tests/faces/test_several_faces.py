"""Photos with several faces: a model finds them all, and a box says which one is meant."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.pictures import face, save

from fer_bench import load_faces
from fer_bench.datasets import listing
from fer_bench.datasets.files.images import read_image
from fer_bench.faces.cropping import photos_in_view
from fer_bench.faces.detection.crowds import all_faces
from fer_bench.faces.detection.detectors import detector_named
from fer_bench.faces.finding import CropStyle, FaceFinder
from fer_bench.faces.framing import Alignment, Framing
from fer_bench.faces.geometry import GIVEN_BOX, locate
from fer_bench.faces.photos import Photo
from fer_bench.faces.shapes import FaceBox, FoundFace, surroundings
from fer_bench.faces.view import View

FINDERS = {
    "photos": FaceFinder(Framing(alignment=Alignment(), shape=(48, 48)), CropStyle()),
    "crops": FaceFinder(Framing(alignment=None, shape=(48, 48)), CropStyle()),
}
# Left, top and side of a near portrait, and of three far ones.
PLACES = [(0, 20, 320), (400, 10, 80), (520, 130, 80), (780, 250, 80)]
FAR_BOX = listing.Box(538, 148, 44, 50)


def portrait(person, side):
    return cv2.resize(face(person, "happiness", size=160, field=4), (side, side), interpolation=cv2.INTER_AREA)


def group(portrait=portrait, places=PLACES, shape=(360, 900)):
    photo = np.full(shape, 105, np.uint8)
    for person, (left, top, side) in enumerate(places, start=1):
        photo[top : top + side, left : left + side] = portrait(person, side)
    return photo


def pixels(finder, found):
    view = finder.framing.resolve(View())
    return photos_in_view([found.photo], [found.geometry], view).images[0]


def alone(finder, person):
    """As a far face is framed in a photo of its own."""
    (found,) = finder.faces(Photo("", np.pad(portrait(person, 80), 40, constant_values=105), ""))
    return pixels(finder, found)


def likeness(one, other):
    return np.corrcoef(one.ravel(), other.ravel())[0, 1]


def assert_one_face_in_each(found, places):
    centres = [(left + width / 2, top + height / 2) for left, top, width, height in (each.box for each in found)]
    assert len(found) == len(places)
    assert all(any(listing.Box(left, top, side, side).holds(*each) for each in centres) for left, top, side in places)


@pytest.mark.parametrize("kind", FINDERS)
def test_far_faces_are_found_behind_a_near_one_and_framed_as_they_would_be_alone(kind):
    finder, photo = FINDERS[kind], Photo("", group(), "")
    found = finder.faces(photo)
    assert_one_face_in_each(found, PLACES)
    assert finder.main_face(photo).box == found[0].box
    assert found[0].box[2] > 100
    assert likeness(pixels(finder, max(found, key=lambda each: each.box)), alone(finder, 4)) > 0.8


def test_a_false_face_gives_way_to_the_faces_within_it():
    photo = group(places=PLACES[1:3], shape=(360, 700))
    assert [box.side < 80 for box in all_faces(photo, [FaceBox(350, 0, 300)])] == [True, True]


@pytest.mark.parametrize("kind", FINDERS)
def test_a_model_takes_the_face_in_the_box(kind):
    finder = FINDERS[kind]
    (found,) = finder.faces(Photo("", group(), "", box=FAR_BOX))
    assert (found.box, found.placement != GIVEN_BOX) == (FAR_BOX, True)
    assert likeness(pixels(finder, found), alone(finder, 3)) > 0.8


def test_a_box_without_a_face_is_used_itself_and_never_a_bystander():
    found = locate(Photo("", group(), "", box=listing.Box(270, 100, 130, 130)), detector_named("cascade"))
    assert (found.placement, found.box) == (GIVEN_BOX, (270, 100, 130))


def test_each_box_of_a_photo_is_a_sample_and_they_stay_together(tmp_path):
    photo = group()
    for name, image in (("a.png", photo), ("b.png", portrait(9, 200))):
        save(tmp_path / name, image)
    rows = ["a.png,happy,70,90,250,290", "a.png,sad,538,148,582,198", "b.png,sad,40,40,160,170"]
    (tmp_path / "boxes.csv").write_text("\n".join(["filename,class,xmin,ymin,xmax,ymax", *rows]))
    faces, whole = (load_faces(tmp_path / "boxes.csv", align=align) for align in ("auto", False))
    assert likeness(faces.images[1], alone(FINDERS["photos"], 3)) > 0.8
    assert likeness(whole.images[1], cv2.resize(photo[148:198, 538:582], whole.framing.shape[::-1])) > 0.99
    assert faces.groups[0] == faces.groups[1] != faces.groups[2]


@given(st.floats(-50, 150), st.floats(-50, 150), st.floats(1, 200))
def test_the_surroundings_of_any_box_lie_where_their_corner_says(left, top, side):
    image = np.arange(100 * 80).reshape(100, 80)
    part, (x, y) = surroundings(image, FaceBox(left, top, side), room=0.5)
    assert part.size
    assert np.array_equal(part, image[y : y + part.shape[0], x : x + part.shape[1]])


def test_a_face_follows_its_image_as_that_is_enlarged_and_pasted():
    moved = FoundFace(FaceBox(0, 0, 4), (0, 1, 3, 1), np.array([[0, 1, 2]])).moved(3, np.array([10, 20]))
    assert (moved.box, moved.eyes, moved.landmarks.tolist()) == ((10, 20, 12), (11, 24, 20, 24), [[11, 24, 6]])


@pytest.mark.parametrize("detector", ["cascade", "mesh"])
def test_every_london_face_of_a_group_is_found_and_one_in_a_portrait(mesh, real_data, detector):
    files = sorted((real_data / "london" / "smiling").iterdir())
    places = [(0, 50, 450), *((480 + 160 * (at % 4), 200 * (at // 4), 130) for at in range(12))]
    photo = group(lambda person, side: cv2.resize(read_image(files[person]), (side, side)), places, (560, 1120))
    finder = FaceFinder(Framing(alignment=Alignment(detector=detector), shape=(48, 48)), CropStyle())
    assert_one_face_in_each(finder.faces(Photo("", photo, "")), places)
    assert [len(finder.faces(Photo("", read_image(file), ""))) for file in files[:3]] == [1] * 3
