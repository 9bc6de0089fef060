"""People whom folders, two sets, or the two sides of a set's own split have in common."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from fer_bench import load_faces, protocols
from fer_bench.datasets.face_set import joined
from fer_bench.people import matching
from fer_bench.people.two_sets import with_shared_people
from tests.support.commands import output, rows
from tests.support.people import EXPRESSIONS, cast, photo, without_ids
from tests.support.pictures import save
from tests.support.sets import every_split
from tests.support.sweeps import SMALL, run_jobs

NAMES = ("ann", "bo", "cy", "di", "ed", "flo")


def saved(root, pattern, people=range(6), takes=range(4)):
    """The set, and who each of its images shows."""
    shown = {}
    for person, how, take in product(people, EXPRESSIONS, takes):
        name = pattern.format(who=NAMES[person % 6], number=person, how=how, take=take, half=take % 2)
        save(root / name, photo(person, how, take))
        shown[name] = person
    faces = load_faces(root, align=False)
    return faces, np.array([shown[name] for name in faces.names])


def are_apart(people, protocol):
    return all(set(people[train]).isdisjoint(people[test]) for train, test in every_split(protocol))


@pytest.mark.slow
@pytest.mark.parametrize(
    "pattern",
    [
        "{how}/{who}{take}.png",
        "{how}/{who}_{how}/{take}.png",
        "{how}/{who}_clip{half}/{take}.png",
        "{who}_visit{half}/{how}/{take}.png",
    ],
)
def test_first_names_and_clips_of_one_person_stay_together(tmp_path, pattern):
    faces, people = saved(tmp_path, pattern)
    protocol = protocols.default(faces, 0)
    assert (faces.people, protocol.kind, protocol.leaks) == (None, "lookalike_kfold", False)
    assert are_apart(people, protocol)
    if faces.clips is not None:
        assert are_apart(people, protocols.subject_kfold(faces, 0))


def test_folders_that_the_pixels_confirm_are_subjects(tmp_path):
    faces, _ = saved(tmp_path, "{who}/{how}/{take}.png")
    assert (faces.people, protocols.default(faces, 0).name) == (6, "subject_kfold (6 folds)")


def test_a_clip_stays_whole_though_it_shows_two_people():
    faces = cast(range(8), 2)
    clips = np.where(np.isin(faces.subjects, ["0", "5"]) & (faces.labels == "anger"), "both", faces.names)
    assert are_apart(clips, protocols.default(replace(faces, subjects=None, clips=clips), 0))


@pytest.mark.slow
def test_data_check_lists_and_draws_the_groups(tmp_path):
    saved(tmp_path / "faces", "{how}/{who}{take}.png")
    found = rows("data", "check", tmp_path / "faces", "--sheet", tmp_path / "groups.png")
    people = [{name.partition("/")[2][:2] for name in group} for group in found["lookalike_groups"]]
    assert (sum(map(len, people)), sum(map(len, found["lookalike_groups"]))) == (6, 96)
    assert len(people) > 3


@pytest.mark.slow
def test_an_own_split_that_was_drawn_over_images_is_not_the_default():
    faces = cast(range(10), 3)
    split = replace(without_ids(faces), splits=np.resize(["train", "train", "test"], len(faces)))
    protocol = protocols.default(split, 0)
    assert (protocol.kind, are_apart(faces.subjects, protocol)) == ("lookalike_kfold", True)
    assert "look like somebody in training" in protocol.notes[0]
    assert protocols.official(split, 0).leaks


def renumbered(faces):
    return replace(faces, subjects=np.unique(faces.subjects, return_inverse=True)[1].astype(str))


@pytest.mark.slow
@pytest.mark.parametrize("hidden", [lambda faces: faces, renumbered, without_ids])
def test_shared_people_are_found_whatever_their_ids(hidden):
    train, test = cast(range(14), 2), cast(range(9, 23), 2, first_take=2)
    both = with_shared_people(joined(hidden(train), hidden(test))[0])
    protocol = protocols.cross_dataset(both, 0)
    assert (protocol.name, protocol.leaks) == ("cross_dataset (leaks subjects)", True)
    left_out, is_shared = both.familiar(*protocol.folds[0][:2]), np.isin(test.subjects, train.subjects)
    assert left_out[is_shared].mean() > 0.95
    assert left_out[~is_shared].mean() < 0.25
    assert both.people == (None if hidden is without_ids else 23)


@pytest.mark.slow
@pytest.mark.parametrize("hidden", [renumbered, without_ids])
def test_unrelated_sets_that_number_their_people_alike_are_not_marked(hidden):
    both = with_shared_people(joined(hidden(cast(range(14), 2)), hidden(cast(range(14, 28), 2)))[0])
    assert protocols.cross_dataset(both, 0).name == "cross_dataset"
    assert both.people == (None if hidden is without_ids else 28)


def test_the_few_that_are_left_when_nearly_all_match_are_not_taken_for_strangers():
    both = with_shared_people(joined(without_ids(cast(range(18), 2)), without_ids(cast(range(19), 2, first_take=2)))[0])
    assert both.familiar(*protocols.cross_dataset(both, 0).folds[0][:2]).all()


@pytest.mark.parametrize(("lead", "found"), [(0.3, 3), (0.2, 0)])
def test_a_few_matches_mark_a_set_if_they_stand_well_clear_of_strangers(monkeypatch, lead, found):
    """The cosines are those of CK+'s people with one clip on each side, and of its most alike strangers."""
    matched = np.arange(50) < 3
    compared = np.arange(50), np.where(matched, 0.38, 0.15), np.where(matched, lead, 0.05)
    monkeypatch.setattr(matching, "_compared", lambda train, test: compared)
    side = matching.Cast(np.zeros((50, 1)), np.arange(50), np.arange(50))
    assert matching.match_people(side, side).is_shared.sum() == found


def test_a_sweep_across_sets_leads_with_the_score_without_shared_people(tmp_path):
    saved(tmp_path / "a", "{how}/subject{number}_{take}.png", range(8), range(2))
    saved(tmp_path / "b", "{how}/subject{number}_{take}.png", range(4, 12), range(2, 4))
    sets = {name: {"path": str(tmp_path / name), "align": False} for name in "ab"}
    sweep = {"datasets": sets, "protocol": {"cross_dataset": {"test": "b"}}, "classifiers": "nearest"}
    run_jobs(tmp_path / "out", SMALL | sweep)
    (row,) = rows("leaderboard", tmp_path / "out")
    assert (row["protocol"], row["leaks"], row["seen_in_training"]) == ("cross_dataset (leaks subjects)", True, 32)
    shown = output("leaderboard", tmp_path / "out")
    assert shown.index("Unshared") < shown.index("All")
