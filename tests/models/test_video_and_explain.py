"""Videos and animations in `predict`, `explain`, and what a model costs."""

import csv
import gc
import io
import json
import tracemalloc
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support.commands import fer_bench, output, refusal, rows
from support.pictures import class_folders, face, save
from support.sweeps import SMALL, run_jobs

from fer_bench import load_model
from fer_bench.core.own_files import is_our_picture
from fer_bench.datasets.files.video import has_frames, read_frames
from fer_bench.faces.photos import Photo
from fer_bench.learners.predicted import ClassScores, Predicted
from fer_bench.models.occlusion import CELLS, explain
from fer_bench.reports.formats import write_rows

EXPRESSIONS = ("anger", "happiness", "surprise")
FRAMES = [face(3, expression) for expression in EXPRESSIONS for _ in range(4)]
PIXELS = {
    "features": {"pixels": {"size": 24, "standardize": False}},
    "reduce": [],
    "classifiers": {"lda": {"shrinkage": 0.5}},
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("moving")
    run_jobs(folder / "out", SMALL | PIXELS, {"faces": class_folders(folder / "faces", 12)})
    exported = fer_bench("export", folder / "out", "-o", folder / "faces.model")
    assert "ms a face" in exported.err
    return folder / "faces.model"


def video(path, frames, codec="MJPG"):
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter_fourcc(*codec), 10, frames[0].shape[1::-1])
    for each in frames:
        writer.write(cv2.cvtColor(each, cv2.COLOR_GRAY2BGR))
    writer.release()
    return path


def animation(path, frames, **options):
    first, *rest = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=rest, **options)
    return path


@pytest.mark.parametrize(("name", "codec"), [("a.avi", "MJPG"), ("高兴 %d.mp4", "mp4v"), ("a.mkv", "FFV1")])
def test_a_videos_frames_are_labelled_as_photos_would_be(model, tmp_path, name, codec):
    path = video(tmp_path / f"plain{name[-4:]}", FRAMES, codec).rename(tmp_path / name)
    found = rows("predict", model, path)
    assert [(each["frame"], each["seconds"]) for each in found] == [(at, at / 10) for at in range(12)]
    assert [each["label"] for each in found] == np.repeat(EXPRESSIONS, 4).tolist()
    assert [each["frame"] for each in rows("predict", model, path, "--rate", 2.5)] == [0, 4, 8]
    assert "anger 4, happiness 4, surprise 4" in output("predict", model, tmp_path)


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp"])
def test_an_animations_frames_have_their_own_times(model, tmp_path, name):
    path = animation(tmp_path / name, FRAMES[::4], duration=[100, 500, 40], lossless=True)
    found = load_model(model).predict(path)
    assert found[["frame", "seconds", "label"]].to_numpy().tolist() == [
        [0, 0, "anger"],
        [1, 0.1, "happiness"],
        [2, 0.6, "surprise"],
    ]


def test_photos_alone_keep_their_columns(model, tmp_path):
    photo, clip = save(tmp_path / "a.gif", FRAMES[0]), video(tmp_path / "a.avi", FRAMES[:2])
    assert not has_frames(animation(tmp_path / "pages.tif", FRAMES[::4]))
    assert "frame" not in {*rows("predict", model, photo)[0], *load_model(model).predict(photo)}
    both = csv.DictReader(io.StringIO(output("predict", model, photo, clip, "--format", "csv")))
    assert [each["frame"] for each in both] == ["", "0", "1"]


def test_a_damaged_video_is_named_after_what_could_be_read(model, tmp_path):
    path = video(tmp_path / "a.avi", FRAMES * 4)
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2])
    ended = fer_bench("predict", model, path, "--format", "json")
    assert (ended.status, json.loads(ended.out)[0]["label"]) == (1, "anger")
    assert "cut short, at" in ended.err
    path.write_bytes(content[:100])
    assert "the video is damaged" in refusal("predict", model, path)
    assert "the rate is 0" in refusal("predict", model, path, "--rate", 0)


def test_a_longer_video_takes_no_more_memory(model, tmp_path):
    found, held = load_model(model).predictions([video(tmp_path / "a.avi", [FRAMES[0]] * 400)]), []
    next(found)
    tracemalloc.start()
    # Each stop is at the same place in a batch.
    for frames in (64, 192):
        assert sum(1 for _ in islice(found, frames)) == frames
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert 32 * FRAMES[0].nbytes < held[0] < 400 * FRAMES[0].nbytes
    assert held[1] < held[0] + 20 * FRAMES[0].nbytes


@given(times=st.lists(st.integers(1, 40), min_size=2, max_size=8), rate=st.sampled_from([0.5, 2, 5, 25]))
def test_a_rate_takes_the_first_frame_of_each_stretch(tmp_path_factory, times, rate):
    frames = [np.full((8, 8), 20 * at, np.uint8) for at in range(len(times))]
    path = animation(tmp_path_factory.mktemp("rate") / "a.gif", frames, duration=[10 * each for each in times])
    firsts = np.unique(np.cumsum([0, *times[:-1]]) * rate // 100, return_index=True)[1].tolist()
    assert [(each.number, each.pixels[0, 0]) for each in read_frames(path, False, rate)] == [
        (at, 20 * at) for at in firsts
    ]


@given(st.lists(st.fixed_dictionaries({"a": st.text(), "b": st.lists(st.integers())}), min_size=1, max_size=3))
def test_rows_that_are_written_one_by_one_give_the_same_json(lines):
    write_rows(iter(lines), ["a", "b"], "json", out := io.StringIO())
    assert out.getvalue() == json.dumps(lines, indent=1, ensure_ascii=False) + "\n"


class LooksAtOneSpot:
    """Sure of the first class while a spot low on the left is bright."""

    def __init__(self, feature):
        self.feature = feature

    def predict(self, inputs):
        spot = inputs.rows(self.feature, self.feature.options).reshape(-1, 24, 24)[:, 17:19, 5:7].mean(axis=(1, 2))
        scores = np.outer(spot, [1, 0, 0])
        return Predicted(np.zeros(len(spot), int), lambda: ClassScores(scores, "decision"))


def test_the_map_shows_where_a_model_is_known_to_look(model):
    loaded = load_model(model)
    about = loaded.description.model_copy(update={"temperature": None})
    known = replace(loaded, description=about, fitted=LooksAtOneSpot(about.features[0]))
    image = np.full((48, 48), 60, np.uint8)
    image[32:40, 8:16] = 250
    drops = explain(known, known.finder.whole(Photo("", image, ""))).drops
    assert np.unravel_index(drops.argmax(), drops.shape) == (int(0.75 * CELLS), int(0.25 * CELLS))
    assert np.abs(drops[: CELLS // 2]).max() < 0.1 * drops.max()


def test_explain_draws_each_face_and_each_classs_mean(model, tmp_path):
    paths = [
        save(tmp_path / f"{at}/face.png", face(at, name)) for at, name in enumerate(("anger", "anger", "surprise"))
    ]
    *found, anger, surprise = rows("explain", model, *paths, "-o", tmp_path / "maps")
    predicted = load_model(model).predict(paths)
    assert [each["probability"] for each in found] == [max(each.values()) for each in predicted.scores]
    assert np.array(anger["drops"]) == pytest.approx(np.mean([each["drops"] for each in found[:2]], axis=0), abs=1e-4)
    assert surprise["drops"] == found[2]["drops"]
    assert [is_our_picture(each) for each in (tmp_path / "maps").iterdir()] == [True] * 4
    mine = save(tmp_path / "classes.png").read_bytes()
    assert "not written by fer_bench" in refusal("explain", model, paths[0], "-o", tmp_path)
    assert (tmp_path / "classes.png").read_bytes() == mine
    assert "is a video" in refusal("explain", model, video(tmp_path / "a.avi", FRAMES), "-o", tmp_path / "maps")


def test_evaluate_gives_the_time_of_a_face_and_the_size(model):
    found = rows("evaluate", model, model.with_name("faces"))
    assert found["model_bytes"] == model.stat().st_size
    assert found["milliseconds_a_face"] > 0
