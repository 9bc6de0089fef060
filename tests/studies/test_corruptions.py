from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.commands import refusal
from support.sweeps import SMALL, answers, records, run_jobs, saved

from fer_bench import load_results
from fer_bench.config.studies import read_corruptions
from fer_bench.datasets.files.images import stretched
from fer_bench.datasets.listing import ListedImage, Listing
from fer_bench.datasets.rendered import render_face
from fer_bench.faces.corruptions.corrupted import Corruption, PlacedCorruption
from fer_bench.faces.corruptions.kinds import CORRUPTIONS
from fer_bench.faces.corruptions.places import Placer
from fer_bench.faces.framing import Alignment, Framing
from fer_bench.faces.geometry import Geometry, locate
from fer_bench.faces.loading import faces_of
from fer_bench.faces.photos import Photo
from fer_bench.faces.variants import ORIGINAL
from fer_bench.faces.view import View
from fer_bench.features.extraction import extract
from fer_bench.features.landmarks import Landmarks
from fer_bench.features.tables import TableKey, TableRequest
from fer_bench.learners.chain.learner import ChainLearner
from fer_bench.learners.feature_input import SampleRows
from fer_bench.results.predictions import CORRUPTED, REFITTED
from fer_bench.search.loop import Search

ASKED = {"corruptions": [{"noise": [0, 80]}, {"cover_eyes": 0}]}
ALIGNED = Framing(alignment=Alignment(), shape=(256, 256))


def portrait(person=0):
    image, eyes = render_face(person, "happiness", size=256, field=4)
    return Photo.of(ListedImage("portrait", image, "happiness")), Geometry("given eyes", eyes=eyes)


def viewed(name, level, view, photo=None, geometry=None):
    photo, geometry = (photo, geometry) if photo else portrait()
    corruption = PlacedCorruption(Corruption(name=name, level=level), Placer(ALIGNED, "cascade"))
    return corruption.in_view([(photo, geometry, geometry)], ALIGNED.resolve(view), False).images[0].astype(float)


def corrupted_sets(folder):
    sets = (each.outcome.predictions.items() for each in records(folder))
    return [{name: found for name, found in own if name.startswith(CORRUPTED)} for own in sets]


@pytest.fixture(scope="module")
def tested(tmp_path_factory):
    """A sweep's folder, with the samples that each of its fits was given and those that were read at all."""
    folder, fitted, read = tmp_path_factory.mktemp("corrupted"), [], []
    fit, rows = ChainLearner.fit, SampleRows.rows

    def watched_fit(self, candidate, inputs, y):
        fitted.append(inputs.samples)
        return fit(self, candidate, inputs, y)

    def watched_rows(self, *arguments):
        read.append((len(fitted), self.samples))
        return rows(self, *arguments)

    with patch.object(ChainLearner, "fit", watched_fit), patch.object(SampleRows, "rows", watched_rows):
        run_jobs(folder, SMALL | ASKED | {"mirror": True})
    return folder, fitted, read


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_a_higher_level_is_worse_and_every_view_meets_the_same_damage(name):
    low, high = CORRUPTIONS[name].levels[0] / 2, CORRUPTIONS[name].levels[-1]
    view = View(size=64, intensity="none")
    plain = viewed(name, 0, view)
    assert np.abs(viewed(name, low, view) - plain).mean() < np.abs(viewed(name, high, view) - plain).mean()
    damage = viewed(name, high, view) - plain
    for other, inner in (
        (View(size=192, colour=True), slice(None)),
        (View(size=128, margin=0.5, intensity="none"), slice(32, 96)),
    ):
        theirs = (viewed(name, high, other) - viewed(name, 0, other))[inner, inner]
        theirs = stretched(theirs.mean(axis=2) if other.colour else theirs, (64, 64))
        assert np.corrcoef(damage.ravel(), theirs.ravel())[0, 1] > 0.85


@given(st.sampled_from(list(CORRUPTIONS)), st.floats(0, 1), st.integers(1, 70), st.integers(1, 70), st.booleans())
def test_any_level_keeps_the_photos_form_and_leaves_the_original_alone(name, share, height, width, colour):
    image = np.random.default_rng(0).integers(0, 256, (height, width, 3) if colour else (height, width), np.uint8)
    photo, before = Photo.of(ListedImage("noise", image, "")), image.copy()
    placer = Placer(Framing(alignment=None, shape=(16, 16)), None)
    corruption = PlacedCorruption(Corruption(name=name, level=share * CORRUPTIONS[name].most), placer)
    first, again = (corruption.altered(photo, colour, None).source for _ in range(2))
    assert (first.shape, first.dtype) == (image.shape, np.uint8)
    assert np.array_equal(first, again) and np.array_equal(image, before)


@pytest.mark.parametrize(
    ("name", "hidden", "spared"), [("cover_eyes", "eyes", "mouth"), ("cover_mouth", "mouth", "eyes")]
)
def test_a_cover_hides_its_part_and_spares_the_other(name, hidden, spared):
    assert not viewed(name, 1, View(region=hidden, intensity="none"))[8:-8, 16:-16].any()
    assert np.array_equal(viewed(name, 1, View(region=spared)), viewed(name, 0, View(region=spared)))


def test_landmarks_are_found_again_in_the_altered_photo(mesh):
    photos = [portrait(person)[0] for person in range(2)]
    faces = faces_of(
        Listing([ListedImage(str(at), each.source, str(at)) for at, each in enumerate(photos)]), align=True
    )
    assert all(locate(photo, mesh).landmarks is not None for photo in photos)
    variants = [ORIGINAL, *(Corruption(name="shift", level=level) for level in (0, 10))]
    view = faces.framing.resolve(Landmarks.view)
    found = extract(
        faces, [TableRequest(TableKey("points", each), Landmarks(False), view, np.arange(2)) for each in variants]
    )
    plain, unmoved, moved = (found[TableKey("points", each)][:].reshape(2, -1, 2) for each in variants)
    assert np.array_equal(plain, unmoved)
    assert np.linalg.norm((moved - plain).mean(axis=1), axis=1) == pytest.approx(0.1, abs=0.035)


def test_level_0_gives_the_plain_predictions(tested):
    for record, sets in zip(records(tested[0]), corrupted_sets(tested[0]), strict=True):
        same = [each.classes == record.outcome.test.classes for each in sets.values()]
        assert same == [True, False, True]
    lines = load_results(tested[0]).robustness
    assert list(lines.query("level == 0")["drop"]) == [0, 0] and (lines.query("level > 0")["drop"] > 0).all()


def test_each_job_fits_once_and_on_no_corrupted_or_held_out_face(tested):
    folder, fitted, read = tested
    tests = {frozenset(each.tested.positions) for each in records(folder)}
    assert len(fitted) == len(tests)
    assert not any(isinstance(variant, Corruption) for each in fitted for variant in each.variants)
    corrupted = [(fits, each) for fits, each in read if any(isinstance(one, Corruption) for one in each.variants)]
    assert len(corrupted) == 3 * len(tests)
    for fits, samples in corrupted:
        assert frozenset(samples.faces.tolist()) in tests and not np.isin(samples.faces, fitted[fits - 1].faces).any()


def test_a_finished_sweep_gets_the_same_tests_with_no_search(tested, tmp_path):
    sweep = SMALL | {"mirror": True}
    run_jobs(tmp_path, sweep)
    assert answers(tmp_path) == answers(tested[0]) and load_results(tmp_path).robustness.empty
    with patch.object(Search, "run", side_effect=AssertionError):
        assert run_jobs(tmp_path, sweep | ASKED) == (0, 2, [])
    assert corrupted_sets(tmp_path) == corrupted_sets(tested[0]) and answers(tmp_path) == answers(tested[0])
    assert not any(REFITTED in each.outcome.predictions for each in records(tmp_path))
    with patch.object(ChainLearner, "fit", side_effect=AssertionError):
        assert run_jobs(tmp_path, sweep | {"corruptions": {"noise": 80}}) == (0, 2, [])
    assert list(load_results(tmp_path).robustness.level) == [80]


def test_drops_are_from_the_fit_that_was_tested_if_it_differs_from_the_first(tmp_path):
    run_jobs(tmp_path)
    fit = ChainLearner.fit
    with patch.object(ChainLearner, "fit", lambda self, candidate, inputs, y: fit(self, candidate, inputs, y[::-1])):
        run_jobs(tmp_path, SMALL | {"corruptions": {"blur": 0}})
    results = load_results(tmp_path)
    assert results.robustness["drop"][0] == 0 and results.robustness.plain[0] < results.leaderboard.accuracy[0]


@pytest.mark.quick
def test_replayed_jobs_are_tested_too(tmp_path):
    run_jobs(tmp_path, SMALL | {"replay": True, "corruptions": {"blur": 0}})
    results = load_results(tmp_path)
    assert list(results.robustness.accuracy) == list(results.leaderboard.accuracy)


def test_a_feature_that_fails_on_corrupted_faces_keeps_its_plain_result(tmp_path):
    (tmp_path / "needs_light.py").write_text(
        "def rows(image):\n    assert image.any(), 'too dark'\n    return image[::4, ::4]\n"
    )
    sweep = saved(tmp_path, features="needs_light:rows", corruptions={"dim": 100})
    summary = run_jobs(tmp_path / "out", sweep)
    assert summary.without_result == 0 and ["too dark" in each.reason for each in summary.failures] == [True] * 2
    assert len(load_results(tmp_path / "out").leaderboard) == 1


def test_a_sweep_names_them_as_people_type_them():
    found = read_corruptions(["Low-Resolution", {"noise": ["20", 10, 10.0], "cover mouth": None}, {"noise": 5}])
    assert ", ".join(map(str, found)).endswith("low_resolution 8, noise 5, noise 10, noise 20, cover_mouth 1")
    assert {each.name for each in read_corruptions(["all"])} == set(CORRUPTIONS)


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("blurr", "'blur'"),
        ({"jpeg": 100}, "100 minus the quality"),
        ({"noise": [True]}, "from 0 to 255"),
        ({"noise": []}, "from 0 to 255"),
        ({"blur": "nan"}, "from 0 to 50"),
        ({"blur": {"int": [1, 3]}}, "from 0 to 50"),
        ({"noise": list(range(101))}, "limit of 100"),
    ],
)
def test_what_cannot_be_meant_is_refused(tmp_path, written, words):
    assert words in refusal("plan", saved(tmp_path, corruptions=written))
