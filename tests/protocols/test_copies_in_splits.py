"""Sets with copies in them, built as files and taken through the protocols and the commands."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fer_bench import load_faces, protocols
from fer_bench.core.errors import InputError
from fer_bench.datasets.copies import duplicates
from fer_bench.datasets.face_set import joined
from tests.support.alterations import altered, brightened, mirrored, recoded, resized, rotated, shifted
from tests.support.commands import fer_bench, output, refusal, rows
from tests.support.pictures import face, save
from tests.support.sets import every_split, of_images
from tests.support.sweeps import SMALL, run_jobs

CLASSES = ("anger", "happiness", "surprise")


def pictures(count, first=0):
    """Each is another person, and its label says nothing of it, so only a leak can beat chance."""
    return np.stack([face(first + number) for number in range(count)]), np.resize(CLASSES, count)


def save_all(root, images, labels, name="{}.png", **options):
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        save(root / label / name.format(number), image, **options)
    return root


def write_manifest(root, header, images, *columns):
    lines = [f"path,{header}"]
    for number, (image, *cells) in enumerate(zip(images, *columns, strict=True)):
        save(root / f"{number}.png", image)
        lines.append(",".join([f"{number}.png", *map(str, cells)]))
    (root / "manifest.csv").write_text("\n".join(lines))
    return root


def kept_together(protocol, sources):
    return all(set(sources[train]).isdisjoint(sources[test]) for train, test in every_split(protocol))


def numbers_in_names(faces):
    return np.array([Path(name).stem.split("_")[0] for name in faces.names])


def leaderboard(folder, datasets, protocol="default"):
    keys = {name: {"path": str(path), "align": False} for name, path in datasets.items()}
    run_jobs(folder, SMALL | {"datasets": keys, "protocol": protocol, "features": "pixels", "classifiers": "nearest"})
    return rows("leaderboard", folder)


@pytest.mark.slow
@pytest.mark.parametrize("has_ids", [False, True])
@pytest.mark.parametrize("alter", [mirrored, recoded, resized, brightened, rotated, shifted])
def test_copies_stay_on_one_side_whatever_their_ids(alter, has_ids):
    # The search misses about one shifted copy in 300, and one whose highlights clip. This draw has neither.
    (images, labels), seed = pictures(24), 2
    ids = np.arange(48).astype(str)
    faces = of_images(np.r_[images, altered(images, alter, seed)], np.tile(labels, 2), ids, ids if has_ids else None)
    protocol, sources = protocols.default(faces, seed), np.tile(range(24), 2)
    assert kept_together(protocol, sources)
    assert all(set(sources[a]).isdisjoint(sources[b]) for a, b in protocols.everything(faces, seed).inner)
    assert protocol.leaks == has_ids == ("copies span ids" in protocol.name)
    assert ("0 (subject 0) = 24 (subject 24)" if has_ids else "Copies of another image: 24") in protocol.notes[0]


def test_augmented_copies_score_at_chance_where_a_papers_split_recalls_them(tmp_path):
    images, labels = pictures(30)
    for seed in range(3):
        turned = altered(
            images, lambda image, generator: image.rotate(generator.uniform(-2, 2) + 12, Image.BILINEAR), seed
        )
        save_all(tmp_path / "faces", turned[:, :, ::-1] if seed == 2 else turned, labels, f"{{}}_{seed}.jpg")
    faces = load_faces(tmp_path / "faces")
    assert kept_together(protocols.default(faces, 0), numbers_in_names(faces))
    wanted = [{"duplicate_kfold": {"folds": 3}}, {"stratified_kfold": {"folds": 3}}]
    honest, papers = leaderboard(tmp_path / "out", {"faces": tmp_path / "faces"}, wanted)
    assert (honest["leaks"], honest["seen_in_training"], papers["leaks"]) == (False, 0, True)
    assert honest["accuracy"] < 0.5 < papers["accuracy"]


def test_a_set_unpacked_twice_keeps_its_copies_together(tmp_path):
    images, labels = pictures(18)
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        save(tmp_path / "CK+48" / label / f"S{number:03}_001_00000011.png", image)
    shutil.copytree(tmp_path / "CK+48", tmp_path / "ck" / "CK+48")
    faces = load_faces(tmp_path)
    protocol = protocols.default(faces, 0)
    assert (set(faces.labels), protocol.leaks) == (set(CLASSES), False)
    assert kept_together(protocol, numbers_in_names(faces))


def test_an_id_that_stands_for_missing_ones_is_named(tmp_path):
    images, labels = pictures(12)
    frames = np.r_[images, altered(images, brightened)]
    write_manifest(tmp_path, "label,subject", frames, np.tile(labels, 2), ["999"] * 12 + list(range(12)))
    assert "'999' shares pictures with 12 others" in refusal("data", "check", tmp_path)


def test_a_person_called_na_and_blank_frames_raise_no_doubt(tmp_path):
    images, labels = pictures(18)
    images[[0, 4]] = 0
    write_manifest(tmp_path, "label,subject", images, labels, np.repeat(["NA", "KA", "KL", "KM", "KR", "MK"], 3))
    protocol = protocols.default(load_faces(tmp_path), 0)
    assert (protocol.name, protocol.leaks, protocol.notes) == ("subject_kfold (6 folds)", False, ())


def test_a_split_of_mirror_images_is_not_the_default_and_is_marked_if_asked_for(tmp_path):
    images, labels = pictures(24)
    save_all(tmp_path / "faces" / "train", images[:18], labels[:18])
    save_all(tmp_path / "faces" / "test", images[:, :, ::-1], labels, "{}_x.png")
    found = rows("data", "check", tmp_path / "faces")
    assert (found["near_duplicates"], found["overlap"]) == (18, {"test": {"identical": 0, "near": 18}})
    assert "own split is not used: 18 of 24 test images have a copy" in " ".join(found["notes"])
    faces = load_faces(tmp_path / "faces")
    assert kept_together(protocols.default(faces, 0), numbers_in_names(faces))
    (row,) = leaderboard(tmp_path / "out", {"faces": tmp_path / "faces"}, "official")
    assert (row["leaks"], row["seen_in_training"]) == (True, 18)


def test_an_official_split_is_tested_whole_and_tuned_without_copies():
    images, labels = pictures(36)
    images[[18, 19, 27]] = altered(images[[0, 28, 1]], rotated)
    faces = of_images(
        images, labels, np.arange(36).astype(str), splits=np.repeat(["train", "validation", "test"], [18, 9, 9])
    )
    protocol = protocols.default(faces, 0)
    ((train, test, (inner,)),) = protocol.folds
    assert (protocol.kind, test.tolist(), inner.test.tolist()) == ("official", [*range(27, 36)], [*range(20, 27)])
    assert test[faces.seen_in(train, test)].tolist() == [27]
    assert "1 of 9 test images have a copy in training, such as 27 (test) = 1 (train)" in protocol.notes[0]


def test_a_copy_under_another_id_unseats_a_split(tmp_path):
    images, labels = pictures(24)
    images[23] = images[2, :, ::-1]
    write_manifest(tmp_path, "label,subject,split", images, labels, np.arange(24) // 3, ["train"] * 15 + ["test"] * 9)
    faces = load_faces(tmp_path)
    protocol = protocols.default(faces, 0)
    assert protocol.kind == "subject_kfold"
    assert "23.png (test) = 2.png (train)" in protocol.notes[0]
    assert protocols.official(faces, 0).leaks
    assert rows("data", "check", tmp_path)["copies_across_subjects"] == [["2.png", "23.png"]]


def test_a_misfiled_row_is_named_where_the_split_is_dropped(tmp_path):
    images, labels = pictures(24)
    splits = ["train"] * 4 + ["test"] + ["train"] * 10 + ["test"] * 9
    found = rows(
        "data", "check", write_manifest(tmp_path, "label,subject,split", images, labels, np.arange(24) // 3, splits)
    )
    assert found["protocol"] == "subject_kfold (8 folds)"
    assert "row 6 (4.png) has 1 in test" in " ".join(found["notes"])


def test_a_recoded_set_is_no_test_of_its_original(tmp_path):
    images, labels = pictures(18)
    sets = save_all(tmp_path / "a", images, labels), save_all(tmp_path / "b", images, labels, "{}.jpg", quality=70)
    with pytest.raises(InputError, match=r"same images.*18 of 18.*0\.jpg \(test\) = anger/0\.png"):
        protocols.cross_dataset(joined(*map(load_faces, sets))[0], 0)


def test_one_copy_across_two_sets_marks_the_row_and_training_is_not_counted(tmp_path):
    (images, labels), (others, _) = pictures(18), pictures(12, first=18)
    others[0] = altered(images[:1], rotated)[0]
    sets = {"a": save_all(tmp_path / "a", images, labels), "b": save_all(tmp_path / "b", others, labels[:12])}
    (row,) = leaderboard(tmp_path / "out", sets, {"cross_dataset": {"test": "b"}})
    assert (row["protocol"], row["leaks"], row["seen_in_training"]) == ("cross_dataset (leaks copies)", True, 1)
    assert "12 images tested" in " ".join(output("leaderboard", tmp_path / "out").split())


def test_blank_images_in_two_sets_are_no_leak_but_are_not_copy_free():
    (images, labels), (others, _) = pictures(12), pictures(12, first=12)
    images[0] = others[0] = 0
    both, _ = joined(*(of_images(each, labels, np.arange(12).astype(str)) for each in (images, others)))
    protocol = protocols.cross_dataset(both, 0)
    assert (protocol.leaks, both.people, both.seen_in(*protocol.folds[0][:2]).sum()) == (False, None, 1)


def test_an_identity_set_keeps_a_photo_with_its_mirror_image():
    images = np.stack([face(person, take=take) for person in range(4) for take in range(4)])
    people = np.tile(np.repeat(list("abcd"), 4), 2)
    faces = of_images(np.r_[images, images[:, :, ::-1]], people, np.arange(32).astype(str), people)
    protocol = protocols.default(faces, 0)
    assert (protocol.name, protocol.leaks) == ("within_person_kfold (4 folds)", False)
    assert kept_together(protocol, np.tile(range(16), 2))
    assert "leaks copies" in protocols.holdout(faces, 0).name


def test_a_set_is_searched_once(tmp_path, monkeypatch):
    images, labels = pictures(6, first=3)
    save_all(tmp_path, np.r_[images, images[:, :, ::-1]], np.tile(labels, 2))
    first = load_faces(tmp_path).near_groups
    monkeypatch.delattr(duplicates, "find_copies")
    assert load_faces(tmp_path).near_groups.tolist() == first.tolist()
    assert len(set(first)) == 6


@pytest.mark.slow
def test_the_audit_prints_with_a_cache_that_cannot_be_written(tmp_path, monkeypatch):
    # Under a file, since permissions do not bind root.
    (tmp_path / "file").touch()
    monkeypatch.setenv("FER_BENCH_CACHE", str(tmp_path / "file" / "cache"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    ended = fer_bench("data", "check", save_all(tmp_path / "faces", *pictures(12)), "--format", "json")
    found = json.loads(ended.out)
    assert (ended.status, found["images"]) == (0, 12)
    assert "FER_BENCH_CACHE" in ended.err
    assert Path(found["contact_sheet"]).read_bytes().startswith(b"\x89PNG")
