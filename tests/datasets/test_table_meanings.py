"""What tables mean: columns, codes, boxes, and tables that do not lie beside their images."""

import re
from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.listings import column, distinct, folders, listed, manifest, notes, touch, write
from support.pictures import face, pixel_text, save

from fer_bench import load_faces
from fer_bench.config.files import parse_yaml
from fer_bench.config.spec import DatasetSpec, validated
from fer_bench.core.errors import InputError
from fer_bench.core.progress import untracked
from fer_bench.datasets.columns import setting
from fer_bench.datasets.listing import Box
from fer_bench.planning.datasets import load_dataset

PIXELS = pixel_text(np.zeros((48, 48), int))
LABELS = ["happy", "sad", "happy", "angry"]
READ = ["happiness", "sadness", "happiness", "anger"]


def proposal(path):
    """The keys that the refusal of `path` offers, read as a sweep file would."""
    with pytest.raises(InputError) as refusal:
        listed(path)
    return parse_yaml(re.search(r"columns: \{.*?\}", str(refusal.value))[0])


def pixel_table(path, header, counts):
    cells = {"pixels": PIXELS, "Usage": "Training", "image": "train_1_aligned.jpg"}
    rows = [",".join(cells.get(name, str(code)) for name in header.split(",")) for code in Counter(counts).elements()]
    return write(path, header, *rows)


@pytest.mark.parametrize("is_folder_given", [True, False])
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("annotation_id,annotator,choice,id,image,lead_time", "{n},{rater},{label},{n},/data/upload/{shard}/{n}.jpg,2"),
        ("Bild (Datei);Gefühl: Wert", "C:\\Users\\me\\faces\\{n}.jpg;{label}"),
        ("url,tag,sex", "https://example.org/bucket/{n}.jpg,{label},f"),
        ("0,1", "export/upload/{shard}/{n}.jpg,{label}"),
        ("", "upload/{shard}/{n}.jpg {label}"),
        ("filename, angry, happy, sad", "{n}.jpg, {angry:d}, {happy:d}, {sad:d}"),
    ],
)
def test_a_refusal_proposes_the_columns_that_read_the_table(tmp_path, header, row, is_folder_given):
    rows = []
    for n, label in enumerate(LABELS):
        touch(tmp_path, f"upload/{n // 2}/{n}.jpg")
        rows.append(row.format(n=n, rater=n % 2, shard=n // 2, label=label, **{each: each == label for each in LABELS}))
    table = write(tmp_path / "export.csv", header, *rows)
    path = tmp_path if is_folder_given else table
    listing = listed(path, **proposal(path))
    assert (column(listing, "label"), distinct(listing, "subject")) == (READ, ["None"])
    assert column(listing, "name") == [f"upload/{n // 2}/{n}.jpg" for n in range(4)]


def test_a_table_of_one_folder_of_images_is_proposed_and_may_leave_out_the_suffixes(tmp_path):
    touch(tmp_path, *(f"images/{n}.png" for n in range(4)))
    write(tmp_path / "answers.csv", "id,mood", *(f"{n},{label}" for n, label in enumerate(LABELS)))
    assert proposal(tmp_path) == {"columns": {"path": "id", "label": "mood"}}
    assert column(listed(tmp_path, **proposal(tmp_path)), "label") == READ


@given(st.text(st.characters(exclude_categories=["C", "Z"]) | st.just(" "), min_size=1).map(str.strip).filter(bool))
def test_any_name_in_a_proposal_survives_being_pasted(name):
    assert parse_yaml(setting({"label": name})) == {"columns": {"label": name}}


def test_columns_overrule_the_names_and_are_checked(tmp_path):
    path = manifest(tmp_path, "label,second,actor,who", "a,x,1,7", "b,y,2,7", "a,y,3,8")
    listing = listed(path, columns={"label": "Second", "subject": "who"})
    assert (column(listing, "label"), column(listing, "subject")) == (["x", "y", "y"], ["7", "7", "8"])
    assert distinct(listed(path, columns={"subject": None}), "subject") == ["None"]
    for columns, message in (
        ({"subject": "woh"}, "'woh'. Did you mean 'who'"),
        ({"label": "secnod"}, "'secnod'. Did you mean 'second'"),
        ({"label": 9}, "unknown column"),
        ({"lable": "second"}, "should be 'path', 'pixels', 'label'"),
        ({"subject": ["who", "actor"]}, "could each be the subject"),
    ):
        with pytest.raises(InputError, match=message):
            listed(path, columns=columns)


def test_two_columns_for_one_role_are_settled_by_the_proposal(tmp_path):
    path = manifest(tmp_path, "emotion,class", "happy,a", "sad,a")
    assert column(listed(path, **proposal(path)), "label") == ["happiness", "sadness"]


def test_the_keys_of_a_sweep_file_reach_the_reader(tmp_path):
    for n in range(2):
        save(tmp_path / f"{n}.png", face(n))
    path = write(tmp_path / "export.csv", "image,choice,who", "0.png,0,ann", "1.png,1.0,ann")
    keys = parse_yaml("{columns: {path: image, label: choice, subject: who}, codes: {0: angry, 1: pain}}")
    faces = load_dataset(validated(DatasetSpec, {"path": str(path), **keys}), 0, untracked)
    assert (faces.labels.tolist(), faces.subjects.tolist()) == (["anger", "pain"], ["ann", "ann"])


def test_codes_map_numbers_and_words_in_tables_and_folders(tmp_path):
    codes = {1: "sad", "Freude": "happy"}
    assert column(listed(manifest(tmp_path / "a", "label", "01", "freude", "angry"), codes=codes), "label") == [
        "sadness",
        "happiness",
        "anger",
    ]
    assert distinct(listed(folders(tmp_path / "b", "1", "Freude"), codes=codes), "label") == ["happiness", "sadness"]
    with pytest.raises(InputError, match=r"row 3: unknown label code '2'.*1 = sad"):
        listed(manifest(tmp_path / "c", "label", "1", "2"), codes=codes)


@pytest.mark.parametrize(
    ("header", "counts"),
    [
        ("image,label,pixels", {1: 3, 4: 6, 7: 4}),
        ("label,pixels", dict.fromkeys(range(7), 2)),
        ("emotion,pixels,Usage", dict.fromkeys(range(1, 8), 2)),
        ("emotion,pixels,Usage", dict.fromkeys(range(1, 7), 2)),
        ("emotion,pixels", {0: 3, 1: 3, 2: 3}),
        ("emotion,pixels", dict(enumerate([11, 12, 13, 60, 15, 16, 40]))),
        ("emotion,pixels,Usage", dict.fromkeys(range(7), 4) | {1: 30}),
        ("emotion,pixels,Usage", dict.fromkeys(range(8), 4) | {0: 30}),
        ("emotion,pixels", dict.fromkeys(range(8), 4) | {5: 25, 7: 30}),
    ],
)
@pytest.mark.parametrize("name", ["faces.csv", "ck_mine.csv"])
def test_numbers_beside_pixels_get_no_meaning_by_guess(tmp_path, name, header, counts):
    path = pixel_table(tmp_path / name, header, counts)
    with pytest.raises(InputError, match=r"nothing settles what they stand for. Set codes: \{\d: NAME"):
        listed(path)
    listing = listed(path, codes={code: f"class {code}" for code in counts})
    assert Counter(column(listing, "label")) == {f"class {code}": count for code, count in counts.items()}
    assert listing.family is None


@pytest.mark.parametrize(
    ("name", "header", "counts", "layout"),
    [
        ("train.csv", "emotion,pixels", dict(enumerate([14, 2, 14, 25, 17, 11, 17])), "fer2013_csv"),
        ("part.csv", "Unnamed: 0,emotion,Usage,pixels", {3: 9, 4: 6}, "fer2013_csv"),
        ("fer2013.csv", "emotion,pixels,Usage", {1: 30, 3: 2}, "fer2013_csv"),
        ("posed.csv", "emotion,pixels,Usage", dict(enumerate([5, 6, 3, 7, 3, 8, 59, 2])), "ckplus_csv"),
    ],
)
def test_the_known_tables_of_pixels_need_no_codes(tmp_path, name, header, counts, layout):
    listing = listed(pixel_table(tmp_path / name, header, counts))
    assert (listing.layout, column(listing, "label").count("happiness")) == (layout, counts[3])
    assert "3 = happiness" in notes(listing)


@pytest.mark.parametrize(
    ("header", "cells", "columns"),
    [
        ("width,height,xmin,ymin,xmax,ymax", "640,480,10,20,40,60", None),
        ("x,y,w,h,width,height", "10,20,30,40,640,480", None),
        ("X,Y,Width,Height", "10,20,30,40", None),
        ("x1,y1,x2,y2", "10.0,20,40,60", None),
        ("face_x,face_y,face_width,face_height,width,height", "10,20,30,40,640,480", None),
        ("face_box_top,face_box_left,face_box_right,face_box_bottom", "20,10,40,60", None),
        ("a,b,c,d", "10,20,40,60", {"left": "a", "top": "b", "right": "c", "bottom": "d"}),
        ("bbox", '"[10, 20, 30, 40]"', {"box": "bbox"}),
    ],
)
def test_a_box_in_its_usual_spellings(tmp_path, header, cells, columns):
    listing = listed(manifest(tmp_path, f"label,{header}", f"a,{cells}", "b"), columns=columns)
    assert (column(listing, "box"), listing.cropped) == ([Box(10, 20, 30, 40), None], False)


def test_what_is_no_box_is_not_used_as_one(tmp_path):
    for header in ("width,height,a,b,c", "x1,y1,x2,y2,x3"):
        assert distinct(listed(manifest(tmp_path, f"label,{header}", "a,1,2,30,40,5")), "box") == ["None"]
    shares = manifest(tmp_path, "label,x,y,w,h", "a,0.5,0.5,0.2,0.3")
    assert distinct(listed(shares, **proposal(shares)), "box") == ["None"]
    assert proposal(manifest(tmp_path, "label,bbox", "a,1 2 30 40")) == {"columns": {"box": "bbox"}}


def test_each_box_of_a_photo_is_a_sample_of_its_own(tmp_path):
    save(tmp_path / "two.png", np.hstack([face(0), face(1)]))
    rows = ["path,label,x,y,w,h", "two.png,a,0,0,48,48", "two.png,b,48,-2,50,50"]
    faces = load_faces(write(tmp_path / "list.csv", *rows), align=False)
    alone = [load_faces(write(tmp_path / "list.csv", rows[0], row), align=False) for row in rows[1:]]
    assert (faces.names.tolist(), len(set(faces.keys))) == (["two.png#1", "two.png#2"], 2)
    assert len(set(faces.exact_groups)) == 2
    assert (faces.thumbnails == np.concatenate([each.thumbnails for each in alone])).all()
    for row, message in (
        ("two.png,c,0,0,48,48", "row 4: 'two.png' is already in row 2"),
        ("two.png,c", "row 4: 'two.png' is already in row 2"),
        ("two.png,c,80,0,48,48", r"two.png#3: its Box.* mostly outside the 96 x 48 image"),
    ):
        with pytest.raises(InputError, match=message):
            load_faces(write(tmp_path / "list.csv", *rows, row), align=False)


@pytest.mark.parametrize(("side", "box"), [(400, Box(50, 60, 300, 310)), (96, None)])
def test_affectnets_boxes_are_used_unless_the_images_were_resized(tmp_path, side, box):
    header = "subDirectory_filePath,face_x,face_y,face_width,face_height,facial_landmarks,expression"
    for code, name in enumerate(("training", "validation")):
        save(tmp_path / f"1/{name}.jpg", np.zeros((side, side), np.uint8))
        write(tmp_path / f"{name}.csv", header, f"1/{name}.jpg,50,60,300,310,1;2,{code}")
    assert column(listed(tmp_path), "box") == [box, box]


@pytest.mark.parametrize("table", ["{}/metadata.csv", "{}.csv", "lists/{}_labels.csv"])
def test_a_table_for_each_split(tmp_path, table):
    for split, labels in (("train", LABELS[:2]), ("test", LABELS[2:])):
        touch(tmp_path, f"{split}/0.jpg", f"{split}/1.jpg")
        write(tmp_path / table.format(split), "file_name,label", *(f"{n}.jpg,{each}" for n, each in enumerate(labels)))
    assert [(image.name, image.label, image.split) for image in listed(tmp_path).images] == [
        ("test/0.jpg", "happiness", "test"),
        ("test/1.jpg", "anger", "test"),
        ("train/0.jpg", "happiness", "train"),
        ("train/1.jpg", "sadness", "train"),
    ]
    (tmp_path / "train/1.jpg").unlink()
    with pytest.raises(InputError, match=r"row 3: there is no file '1\.jpg'"):
        listed(tmp_path)
    with pytest.raises(InputError, match="several tables"):
        listed(write(tmp_path / "all.csv", "path,label").parent)


def test_a_table_in_another_encoding_is_never_passed_over(tmp_path):
    touch(tmp_path, "train/1.jpg", "test/1.jpg")
    (tmp_path / "test/metadata.csv").write_bytes("file_name,label\n1.jpg,colère".encode("cp1252"))
    for _ in range(2):
        with pytest.raises(InputError, match=r"test/metadata\.csv is empty or not UTF-8"):
            listed(tmp_path)
        write(tmp_path / "train/metadata.csv", "file_name,label", "1.jpg,joie")


def test_a_table_in_a_sibling_folder_whose_users_are_raters(tmp_path):
    touch(tmp_path, *(f"images/{n}.jpg" for n in range(4)))
    write(tmp_path / "data/legend.csv", "user.id,image,emotion", *(f"r{n},{n}.jpg,{LABELS[n]}" for n in range(4)))
    listing = listed(tmp_path)
    assert (column(listing, "label"), distinct(listing, "subject")) == (READ, ["None"])
    assert "user.id went unused" in notes(listing)


@pytest.mark.parametrize("typed", ["a/1.jpg", "gone/1.jpg", "1.png"])
def test_another_image_never_stands_in_for_a_missing_one(tmp_path, typed):
    write(touch(tmp_path, "a/2.jpg", "b/1.jpg") / "list.csv", "path,label", "a/2.jpg,x", f"{typed},y")
    with pytest.raises(InputError, match="row 3: there is no file"):
        listed(tmp_path)


@pytest.mark.parametrize("name", ["{}/Training_{}_jpg.rf.0f.jpg", "{}/train_{:05}_aligned.jpg", "{}/fer{:07}.png"])
def test_a_known_set_that_was_split_again_has_the_folders_split(tmp_path, name):
    places = product(["train"] * 3 + ["valid"] * 2 + ["test"], ("happy", "sad"))
    listing = listed(touch(tmp_path, *(name.format("/".join(place), n) for n, place in enumerate(places))))
    assert listing.family
    assert Counter(column(listing, "split")) == {"train": 6, "validation": 4, "test": 2}
    assert "The folders' split is used" in notes(listing)


def test_test_images_that_were_moved_to_validation_are_not_tested(tmp_path):
    starts = {"train": "train_0", "valid": "test_1", "test": "test_2"}
    for (folder, start), label, n in product(starts.items(), ("happy", "sad"), range(2)):
        touch(tmp_path, f"{folder}/{label}/{start}{len(label)}{n}_aligned.jpg")
    assert Counter(column(listed(tmp_path), "split")) == {"train": 4, "validation": 4, "test": 4}


def test_one_folder_for_both_held_out_parts_is_no_new_split(tmp_path):
    names = {"train": "train/{}/Training_{}.jpg", "validation": "test/{}/PublicTest_{}.jpg"}
    names["test"] = "test/{}/PrivateTest_{}.jpg"
    touch(tmp_path, *(name.format(*each) for name in names.values() for each in product(("happy", "sad"), range(3))))
    listing = listed(tmp_path)
    assert (Counter(column(listing, "split")), listing.notes) == (dict.fromkeys(names, 6), [])


def test_a_few_unreadable_files_in_a_large_set_are_left_out_and_named(tmp_path):
    for n in range(120):
        save(tmp_path / "ab"[n % 2] / f"{n}.png", np.full((8, 8), n, np.uint8))
    whole = load_faces(tmp_path, align=False)
    touch(tmp_path, "a/empty.png", "b/empty.png")
    (tmp_path / "a/gone.png").symlink_to(tmp_path / "nowhere")
    faces = load_faces(tmp_path, align=False)
    assert faces.digest == whole.digest
    assert sorted(each.path for each in faces.skipped) == ["a/empty.png", "a/gone.png", "b/empty.png"]
    assert "b/empty.png" in notes(faces)
    with pytest.raises(InputError, match="Also unreadable"):
        load_faces(touch(tmp_path, "b/more.png"), align=False)


@pytest.mark.parametrize("choice", [{}, {"subset": 10}, {"classes": ["anger", "sadness"]}])
def test_notes_count_the_images_that_are_used(tmp_path, choice):
    names = product(range(4), ("AN", "HA", "SA"), ("S", "HL", "FR"))
    listing = listed(touch(tmp_path, *("AF0{}{}{}.JPG".format(*each) for each in names)), **choice)
    turned = sum(not name.endswith("S.JPG") for name in column(listing, "name"))
    assert notes(listing).startswith(f"{turned} images show the head from the side")


def test_a_person_for_each_class_is_an_identity_task_only_if_asked_for(tmp_path):
    path = manifest(tmp_path, "label,subject", "happy,ann", "happy,ann", "sad,bo", "sad,bo", "fear,bo")
    assert len(listed(path).images) == 5
    with pytest.raises(InputError, match=r"each class is one person.*task: identity"):
        listed(path, layout="manifest", classes=["happy", "sad"])
    assert distinct(listed(path, classes=["happy", "sad"], task="identity"), "label") == ["ann", "bo"]
