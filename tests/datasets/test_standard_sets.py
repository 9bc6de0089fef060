"""The field's standard sets, as downloaded and as users sort them."""

import gc
import shutil
from collections import Counter
from itertools import product

import numpy as np
import pytest
from support.listings import column, distinct, listed, notes, touch, write
from support.pictures import face, pixel_text, save

from fer_bench import load_faces
from fer_bench.core.errors import InputError
from fer_bench.datasets.readers import KNOWN

RAF = {"train_00001": 5, "train_00002": 1, "train_00003": 4, "test_0001": 6, "test_0002": 4}
RAF_WORDS = {1: "Surprise", 4: "happy", 5: "sad", 6: "angry"}
RAF_READ = [
    ("anger", "test"),
    ("happiness", "test"),
    ("happiness", "train"),
    ("sadness", "train"),
    ("surprise", "train"),
]
AFFECTNET_HEADER = (
    "subDirectory_filePath,face_x,face_y,face_width,face_height,facial_landmarks,expression,valence,arousal"
)
AFFECTNET = {"training": {"a1": 1, "a2": 7, "a3": 9, "a4": 0}, "validation": {"b1": 6, "b2": 10}}
AFFECTNET_READ = [("anger", "test"), ("contempt", "train"), ("happiness", "train"), ("neutral", "train")]
FERPLUS_HEADER = "Usage,Image name,neutral,happiness,surprise,sadness,anger,disgust,fear,contempt,unknown,NF"
FERPLUS = [
    ("Training", "fer0000000.png", "0,7,3,0,0,0,0,0,0,0"),
    ("Training", "fer0000001.png", "1,1,1,1,4,2,0,0,0,0"),  # Lone votes do not count, so 4 is a majority.
    ("Training", "fer0000002.png", "5,0,0,5,0,0,0,0,0,0"),
    ("Training", "", "0,0,0,0,0,0,0,0,0,10"),
    ("PublicTest", "fer0028638.png", "0,0,0,0,0,0,2,8,0,0"),
    ("PrivateTest", "fer0032220.png", "0,0,0,9,0,0,0,0,1,0"),
    ("PrivateTest", "fer0032221.png", "2,0,0,0,0,0,0,0,8,0"),
]
FERPLUS_READ = [("anger", "train"), ("contempt", "validation"), ("happiness", "train"), ("sadness", "test")]


def pairs(listing):
    return sorted((image.label, image.split) for image in listing.images)


def rafdb(root):
    for stem in RAF:
        touch(root, f"basic/Image/aligned/{stem}_aligned.jpg", f"basic/Image/original/{stem}.jpg")
    write(root / "basic/EmoLabel/list_patition_label.txt", *(f"{stem}.jpg {code}" for stem, code in RAF.items()))
    return root


def test_rafdb_as_downloaded(tmp_path):
    touch(rafdb(tmp_path), "compound/Image/aligned/train_00001_aligned.jpg")
    write(tmp_path / "compound/EmoLabel/list_patition_label.txt", "train_00001.jpg 11")
    aligned, original = listed(tmp_path), listed(tmp_path, original=True)
    assert (aligned.layout, pairs(aligned), aligned.cropped) == ("rafdb", RAF_READ, True)
    assert (pairs(original), original.cropped) == (RAF_READ, None)
    assert all("basic/Image/original" in name for name in column(original, "name"))
    for part, message in (("basic/Image", "labels are missing"), ("compound", "compound expressions")):
        with pytest.raises(InputError, match=message):
            listed(tmp_path / part)


def test_rafdb_with_its_images_still_zipped_keeps_them_while_it_is_listed(tmp_path):
    for form in ("aligned", "original"):
        images = tmp_path / "basic/Image"
        rafdb(tmp_path / "whole")
        shutil.make_archive(images / form, "zip", tmp_path / "whole/basic/Image", form)
    shutil.move(tmp_path / "whole/basic/EmoLabel", tmp_path / "basic")
    listing = listed(tmp_path / "basic", subset=5)
    source = listing.images[0].source
    gc.collect()
    assert (pairs(listing), source.exists()) == (RAF_READ, True)
    del listing
    assert not source.exists()


@pytest.mark.parametrize("tables", [True, False])
@pytest.mark.parametrize("folder", ["DATASET/{split}/{code}", "{split}/{word}", "{word}"])
def test_rafdb_sorted(tmp_path, folder, tables):
    for stem, code in RAF.items():
        place = folder.format(split=stem.partition("_")[0], code=code, word=RAF_WORDS[code])
        touch(tmp_path, f"{place}/{stem}_aligned.jpg")
    for split in ("train", "test") if tables else ():
        rows = [f"{code},{stem}_aligned.jpg,2" for stem, code in RAF.items() if stem.startswith(split)]
        write(tmp_path / f"{split}_labels.csv", "label,image,rater", *rows)
    assert pairs(listed(tmp_path)) == RAF_READ
    if tables:
        next(tmp_path.rglob("train_00001*")).rename(
            next(tmp_path.rglob("train_00002*")).with_name("train_00001_aligned.jpg")
        )
        with pytest.raises(InputError, match=r"disagree on 1 of 5.*listed as sadness, but its folder says [Ss]urprise"):
            listed(tmp_path)


def test_a_part_of_a_download_is_named(tmp_path):
    for path in rafdb(tmp_path).rglob("test_*"):
        path.unlink()
    assert "2 labelled images are missing, among them all of anger, test" in notes(listed(tmp_path))


def test_names_like_rafdbs_do_not_make_a_set_rafdb(tmp_path):
    listing = listed(touch(tmp_path, "1/train_00001.jpg", "2/train_00002.jpg"))
    assert (listing.layout, column(listing, "label")) == ("class_folders", ["1", "2"])
    named = touch(tmp_path / "RAF-DB", "1/train_00001.jpg", "2/test_0002.jpg")
    assert pairs(listed(named)) == [("fear", "test"), ("surprise", "train")]


def test_a_manifest_outranks_a_known_sets_own_labels(tmp_path):
    rows = ["basic/Image/original/test_0001.jpg,a", "basic/Image/original/test_0002.jpg,b"]
    write(rafdb(tmp_path) / "mine.csv", "path,label", *rows)
    assert column(listed(tmp_path), "label") == ["a", "b"]


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("folder", ["Manually_Annotated_Images/{shard}", "sorted/{table}/{code}"])
def test_affectnet_with_tables(tmp_path, folder, separator):
    for table, codes in AFFECTNET.items():
        rows = [AFFECTNET_HEADER] if table == "training" else []
        for shard, (stem, code) in enumerate(codes.items(), 1):
            touch(tmp_path, f"{folder.format(shard=shard, table=table, code=code)}/{stem}.jpg")
            rows.append(f"{shard}/{stem}.jpg,0,0,48,48,{';'.join(['24.0'] * 136)},{code},0,0")
        write(
            tmp_path / "Manually_Annotated_file_lists" / f"{table}.csv", *(row.replace(",", separator) for row in rows)
        )
    listing = listed(tmp_path)
    assert (listing.layout, pairs(listing), len(listing.skipped)) == ("affectnet", AFFECTNET_READ, 2)
    assert "contempt" not in column(listed(tmp_path, contempt=False), "label")
    with pytest.raises(InputError, match="none of the images"):
        listed(tmp_path / "Manually_Annotated_file_lists/training.csv")
    with pytest.raises(InputError, match=r"validation\.csv lacks AffectNet's columns"):
        listed(touch(tmp_path, "Manually_Annotated_file_lists/validation.csv"))


def test_affectnet_with_arrays(tmp_path):
    for folder, codes in zip(("train_set", "val_set"), AFFECTNET.values(), strict=True):
        for number, code in enumerate(codes.values()):
            touch(tmp_path / folder, f"images/{number}.jpg", f"annotations/{number}_val.npy")
            np.save(tmp_path / folder / f"annotations/{number}_exp.npy", str(code))
    listing = listed(tmp_path)
    assert (pairs(listing), listing.cropped, len(listing.skipped)) == (AFFECTNET_READ, True, 2)
    touch(tmp_path, "val_set/annotations/0_exp.npy")
    with pytest.raises(InputError, match=r"0_exp\.npy: it does not hold"):
        listed(tmp_path)


@pytest.mark.parametrize("classes", [("0", "6", "9"), ("Neutral", "angry")])
def test_affectnet_sorted_without_its_tables(tmp_path, classes):
    touch(tmp_path, *(f"AffectNet/{split}/{name}/1.jpg" for split in ("train", "val") for name in classes))
    listing = listed(tmp_path)
    assert (listing.family, pairs(listing)) == ("affectnet", list(product(("anger", "neutral"), ("test", "train"))))


@pytest.mark.parametrize("name", ["Manually_Annotated_Images/{}/a.jpg", "{}/" + "0f" * 28 + ".jpg"])
def test_affectnets_shards_are_never_classes(tmp_path, name):
    touch(tmp_path, name.format(1), name.format(2), "Manually_Annotated_file_lists.zip")
    with pytest.raises(InputError, match=r"labels are missing.*Still packed: Manually_Annotated_file_lists\.zip"):
        listed(tmp_path)


def test_ferplus_beside_fer2013(tmp_path):
    write(tmp_path / "fer2013new.csv", FERPLUS_HEADER, *map(",".join, FERPLUS))
    with pytest.raises(InputError, match=r"Put FER2013's fer2013\.csv beside it"):
        listed(tmp_path)
    rows = [f"6,{pixel_text(face(person))},{usage}" for person, (usage, _, _) in enumerate(FERPLUS)]
    write(tmp_path / "fer2013.csv", "emotion,pixels,Usage", *rows)
    assert pairs(listed(tmp_path)) == pairs(listed(tmp_path / "fer2013new.csv")) == FERPLUS_READ
    faces = load_faces(tmp_path)
    assert (faces.images[faces.labels == "sadness"] == face(5)).all()
    for own in (listed(tmp_path / "fer2013.csv"), listed(tmp_path, layout="fer2013_csv")):
        assert column(own, "label") == ["neutral"] * 7
    for edited, message in ((rows[1:], "7 and 6 rows"), (rows[::-1], "Usage differs at row 2")):
        write(tmp_path / "fer2013.csv", "emotion,pixels,Usage", *edited)
        with pytest.raises(InputError, match=message):
            listed(tmp_path)


def test_the_real_ferplus_votes(tmp_path, real_data):
    votes = shutil.copy(real_data / "ferplus_labels/fer2013new.csv", tmp_path)
    usages = [line.partition(",")[0] for line in (tmp_path / votes).read_text().splitlines()[1:]]
    # One digit a pixel keeps the file small.
    pixels = pixel_text(face() // 26)
    write(tmp_path / "fer2013.csv", "emotion,pixels,Usage", *(f"0,{pixels},{usage}" for usage in usages))
    listing = listed(tmp_path)
    (tmp_path / "fer2013.csv").unlink()
    assert Counter(column(listing, "split")) == {"train": 25060, "validation": 3199, "test": 3153}
    assert len(distinct(listing, "label")) == 8
    assert Counter(each.reason for each in listing.skipped)["left out by FER+'s makers"] == 173


@pytest.mark.parametrize("full_table", [True, False])
def test_ferplus_folders(tmp_path, full_table):
    for usage, folder in (("Training", "FER2013Train"), ("PublicTest", "FER2013Valid"), ("PrivateTest", "FER2013Test")):
        rows = {name: votes for each, name, votes in FERPLUS if each == usage and name}
        touch(tmp_path / folder, *rows)
        if not full_table:
            write(
                tmp_path / folder / "label.csv", *(f'{name},"(0, 0, 48, 48)",{votes}' for name, votes in rows.items())
            )
    if full_table:
        with pytest.raises(InputError, match="labels are missing"):
            listed(tmp_path)
        lines = [FERPLUS_HEADER, *map(",".join, FERPLUS)]
        write(tmp_path / "fer2013new.csv", *(";".join(reversed(line.split(","))) for line in lines))
    listing = listed(tmp_path)
    assert (listing.layout, pairs(listing)) == ("ferplus", FERPLUS_READ)


@pytest.mark.parametrize("above", [("", "", ""), ("FER2013Train/", "FER2013Valid/", "FER2013Test/")])
def test_ferplus_sorted(tmp_path, above):
    train, valid, test = above
    touch(tmp_path, f"{train}happy/fer0000000.png", f"{train}angry/fer0000001.png")
    touch(tmp_path, f"{valid}contempt/fer0028638.png", f"{test}sad/fer0032220.png", f"{test}NF/fer0032221.png")
    assert pairs(listed(tmp_path)) == FERPLUS_READ


@pytest.mark.parametrize("folder", ["KDEF_and_AKDEF/KDEF/{name}", "{word}", "{foreign}", "flat"])
def test_kdef(tmp_path, folder):
    expressions = [("AF", "afraid", "Angst"), ("HA", "happy", "Freude")]
    for session, person, (code, word, foreign), angle in product("AB", ("F01", "M01"), expressions, ("S", "HL")):
        place = folder.format(name=session + person, word=word, foreign=foreign)
        touch(tmp_path, f"{place}/{session}{person}{code}{angle}.JPG")
    touch(tmp_path, f"{place}/AM31H.JPG", *(f"KDEF_and_AKDEF/AKDEF/F{code}S.JPG" for code in ("AF", "AN", "DI", "HA")))
    listing = listed(tmp_path)
    assert (listing.layout, len(listing.images), distinct(listing, "subject")) == ("kdef", 16, ["F01", "M01"])
    assert Counter(column(listing, "label")) == {"fear": 8, "happiness": 8}
    assert "AM31H.JPG" in notes(listing)
    assert {name[-5] for name in column(listed(tmp_path, frontal=True), "name")} == {"S"}


@pytest.mark.parametrize("start", ["", "{label}/", "{angle}/cropped_"])
def test_rafd(tmp_path, start):
    for angle, person, label in product(
        ("090", "045"), ("01_Caucasian_female", "64_Kid_male"), ("contemptuous", "sad")
    ):
        touch(tmp_path, f"{start.format(label=label, angle=angle)}Rafd{angle}_{person}_{label}_left.jpg")
    listing = listed(tmp_path)
    assert (listing.layout, distinct(listing, "subject")) == ("rafd", ["01", "64"])
    assert Counter(column(listing, "label")) == {"contempt": 4, "sadness": 4}
    assert len(listed(tmp_path, frontal=True).images) == 4


@pytest.mark.parametrize(
    "pattern",
    ["OriginalImg/{0}/{1}/{2}/{3}/{4:03}.jpeg", "{0}_Acropped/{1}/{2}/{3}/{4:03}.jpeg", "{3}/{0}_{1}_{2}_{4:03}.png"],
)
def test_oulu_casia(tmp_path, pattern):
    for parts in product(("VL", "NI"), ("Strong", "Dark"), ("P001", "P002"), ("Anger", "Fear"), range(5)):
        touch(tmp_path, pattern.format(*parts))
    listing = listed(tmp_path)
    assert (listing.layout, distinct(listing, "subject")) == ("oulu_casia", ["P001", "P002"])
    assert Counter(column(listing, "label")) == {"anger": 6, "fear": 6}
    assert all(
        "VL" in name and "Strong" in name and name.split(".")[0][-1] in "234" for name in column(listing, "name")
    )
    chosen = listed(tmp_path, frames=1, neutral=True, light="all", infrared=True)
    assert Counter(column(chosen, "label")) == {"anger": 4, "fear": 4, "neutral": 8}
    with pytest.raises(InputError, match="no sequence fits light: weak"):
        listed(tmp_path, light="weak")


@pytest.mark.parametrize("pattern", ["{1}/{0}_{2:03}.jpeg", "{1}/{0}/{2:03}.jpeg", "{1}/{1}_{0}_{2:03}.jpeg"])
@pytest.mark.parametrize(("frames", "kept"), [(range(6), "345"), (range(4, 8), "4567")], ids=["whole", "chosen"])
def test_sorted_oulu_casia_frames_keep_their_people(tmp_path, pattern, frames, kept):
    touch(tmp_path, *(pattern.format(*parts) for parts in product(("P001", "P002"), ("Anger", "Fear"), frames)))
    listing = listed(tmp_path)
    assert Counter(name[-6] for name in column(listing, "name")) == dict.fromkeys(kept, 4)
    assert distinct(listing, "subject") == ["P001", "P002"]


def test_oulu_casias_frames_count_once_beside_the_makers_crops(tmp_path):
    forms = ("OriginalImg/VL", "PreProcessImg/VL_Acropped")
    touch(tmp_path, *(f"{form}/Strong/P001/{label}/000.jpeg" for form in forms for label in ("Anger", "Fear")))
    assert [name[:8] for name in column(listed(tmp_path), "name")] == ["Original"] * 2
    assert listed(tmp_path / "PreProcessImg").cropped


@pytest.mark.parametrize(
    ("name", "shape", "cropped"),
    [
        ("yaleB0{}_P00A+000E+20.pgm", (192, 168), True),
        ("yaleB0{}_P00A+000E+20.pgm", (480, 640), False),
        ("yaleB0{}_P00A+000E+20.pgm", (96, 84), None),
        ("AF0{}ANS.JPG", (762, 562), False),
        ("AF0{}ANS.JPG", (224, 224), None),
        ("Rafd090_0{}_Kid_male_sad_left.jpg", (1024, 681), False),
        ("{}/S001_001_00000011.png", (48, 48), True),
    ],
)
def test_the_makers_image_size_tells_the_framing(tmp_path, name, shape, cropped):
    for number in (1, 2):
        save(tmp_path / name.format(number), np.zeros(shape, np.uint8))
    save(tmp_path / "yaleB01_P00_Ambient.pgm", np.zeros((480, 640), np.uint8))
    assert listed(tmp_path).cropped is cropped


def test_each_published_set_has_a_family_and_a_citation():
    assert {each.name for each in KNOWN if not (each.family and each.citation)} == {"manifest", "class_folders"}
    assert len({each.family for each in KNOWN if each.name.startswith("ckplus")}) == 1
