"""A guess about a set is certain, or else it is named or refused with the way out."""

import re
from collections import Counter
from itertools import product

import pytest
from support.listings import column, distinct, folders, listed, notes, touch
from support.pictures import save

from fer_bench.core.errors import InputError
from fer_bench.datasets.layouts import read_listing


@pytest.mark.parametrize(
    "names",
    [
        "pain bored",
        "高兴 悲伤 生气",
        "0 1 2 3 4 5 6",
        "class1 class2",
        "level_0 level_1 level_2",
        "AU12 AU4",
        "A B",
        "face no_face",
        "original manipulated",
        "test_anxiety calm",
        "happiness sadness other",
    ],
)
@pytest.mark.parametrize(
    "place", ["{}", "data/images/{}", "train/{} test/{}", "set/{} old/set/{}", "part1/{} part2/{}"]
)
def test_plain_classes_are_found_wherever_they_lie(tmp_path, names, place):
    folders(tmp_path, *(each.format(name) for each in place.split() for name in names.split()))
    assert Counter(column(listed(tmp_path), "label")) == dict.fromkeys(names.split(), 4 * len(place.split()))


@pytest.mark.parametrize(
    "names",
    [
        "fold1 fold2 fold3",
        "P01 P02",
        "subject_1 subject_2",
        "AF01 AM02",
        "001 002 003",
        "session1 session2",
        "2024-01-05 2024-02-11",
        "video_1 video_2",
        "2019 2020",
        "ann bo cy di ed flo gus hal ida jo",
        "part1 part2",
        "images_001 images_002",
        "aligned original",
        "0a 1f ff",
        " ".join(map(str, range(1, 31))),
        "happy sad backup",
        "happy sad batch2",
        "pain bored unlabelled",
        "pain bored pain_copy",
    ],
)
def test_folders_that_look_like_no_classes_are_refused_until_the_layout_is_named(tmp_path, names):
    folders(tmp_path, *names.split(), each=1)
    with pytest.raises(InputError, match=r"(look|looks) like .* set layout: class_folders"):
        listed(tmp_path)
    assert len(distinct(listed(tmp_path, layout="class_folders"), "label")) == len(names.split())


def test_people_are_classes_only_in_an_identity_task(tmp_path):
    folders(tmp_path / "numbered", "person1", "person2")
    assert distinct(listed(tmp_path / "numbered", task="identity"), "label") == ["person1", "person2"]
    touch(tmp_path / "named", *(f"{who}/{what}.png" for who in ("ann", "bo") for what in ("happy1", "sad1")))
    with pytest.raises(InputError, match=r"look like people.*task: identity"):
        listed(tmp_path / "named")
    assert distinct(listed(tmp_path / "named", task="identity"), "subject") == ["ann", "bo"]
    assert distinct(listed(tmp_path / "named", layout="class_folders"), "subject") == ["None"]


@pytest.mark.parametrize(
    "names", ["train test", "训练集 测试集", "Entrenamiento Prueba", "MyTrain MyTest", "train_v2 test_v2"]
)
def test_splits_are_never_classes(tmp_path, names):
    with pytest.raises(InputError, match="not in two or more class folders"):
        listed(folders(tmp_path / "bare", *names.split()))
    listing = listed(folders(tmp_path / "sorted", *map("/".join, product(names.split(), ("pain", "bored")))))
    assert (distinct(listing, "label"), distinct(listing, "split")) == (["bored", "pain"], ["test", "train"])


@pytest.mark.parametrize("classes", [("pain", "bored"), ("happy", "sad")])
def test_a_split_that_would_be_lost_is_refused(tmp_path, classes):
    with pytest.raises(InputError, match=r"eval/.* in none of the train"):
        listed(folders(tmp_path, *map("/".join, product(("train", "eval"), classes))))


def test_two_levels_that_could_be_the_classes(tmp_path):
    folders(tmp_path, *(f"set/{who}/{what}" for who in ("ann", "bo") for what in ("pain", "bored")))
    with pytest.raises(InputError, match="class_level: 2 for the first, or class_level: 3"):
        listed(tmp_path)
    listing = listed(tmp_path, class_level=3)
    assert (distinct(listing, "label"), "ann, bo are pooled" in notes(listing)) == (["bored", "pain"], True)
    assert distinct(listed(tmp_path, class_level=3, subject_pattern="^set/([^/]+)/"), "subject") == ["ann", "bo"]


@pytest.mark.parametrize("name", ["{1}/s{0}/1.png", "s{0}/{1}/1.png", "{1}/subject0{0}.jpg"])
def test_people_inside_or_around_classes_are_subjects(tmp_path, name):
    listing = listed(touch(tmp_path, *(name.format(*parts) for parts in product((1, 2), ("pain", "bored")))))
    assert (distinct(listing, "label"), len(set(column(listing, "subject")))) == (["bored", "pain"], 2)


@pytest.mark.parametrize("place", ["{who}/{what}", "{what}/{who}", "all/{who}/{what}/take1"])
@pytest.mark.parametrize(
    ("names", "are_people"),
    [("ann bo cy di", True), ("1 2 3 4", True), ("clip1 clip2 clip3 clip4", True), ("part1 part2 part3 part4", False)],
)
def test_folders_of_people_or_clips_stay_in_one_fold(tmp_path, place, names, are_people):
    folders(tmp_path, *(place.format(who=who, what=what) for who in names.split() for what in ("happy", "sad")), each=1)
    listing = listed(tmp_path)
    assert distinct(listing, "subject") == (names.split() if are_people else ["None"])
    assert names.split()[0] in notes(listing)


def test_the_splits_of_several_folds_are_not_mixed(tmp_path):
    folders(tmp_path, *map("/".join, product(("fold1", "fold2"), ("train", "test"), ("happy", "sad"))), each=1)
    with pytest.raises(InputError, match="fold1, fold2 each hold a split"):
        listed(tmp_path)


def test_a_class_on_one_side_of_the_split_is_named(tmp_path):
    told = notes(listed(folders(tmp_path, "train/a", "train/b", "test/a", "test/c", each=1)))
    assert ("No training image shows c" in told, "No test image shows b" in told) == (True, True)


def test_a_misspelt_class_and_unreadable_photos_are_named(tmp_path):
    told = notes(listed(touch(folders(tmp_path, "happy", "hapy", "unhappy", each=1), "happy/1.CR2")))
    assert "'hapy' is a class of its own, beside happiness" in told
    assert ("happy/1.CR2 cannot be read" in told, "unhappy" in told) == (True, False)


def test_heic_photos_are_images(tmp_path):
    assert column(listed(touch(tmp_path, "calm/IMG_1.HEIC", "pain/IMG_2.heif")), "label") == ["calm", "pain"]


def test_a_set_unpacked_twice(tmp_path):
    tops, classes = ("CK+48", "ck/CK+48"), ("anger", "happy", "mine")
    touch(tmp_path, *(f"{top}/{name}/S001_001_00000011.png" for top in tops for name in classes))
    assert Counter(column(listed(tmp_path), "label")) == {"anger": 2, "happiness": 2, "mine": 2}


def test_a_figure_beside_the_set_and_an_empty_class_are_named(tmp_path):
    touch(folders(tmp_path, "set/pain", "set/bored", each=10), "docs/figure.png", "set/calm/clip.mp4")
    listing = listed(tmp_path)
    assert distinct(listing, "label") == ["bored", "pain"]
    assert re.search(r"docs/figure\.png(.|\n)*No image was found in set/calm", notes(listing))


def test_a_class_that_is_still_packed_is_refused(tmp_path):
    assert listed(touch(folders(tmp_path, "happy", "angry"), "happy.zip")).notes == []
    with pytest.raises(InputError, match=r"sad\.zip is still packed"):
        listed(touch(tmp_path, "sad.zip"))
    with pytest.raises(InputError, match=r"set\.rar is neither a zip nor a tar"):
        listed(touch(tmp_path / "packed", "set.rar"))


def test_stray_names_do_not_cost_the_subject_ids(tmp_path):
    touch(
        tmp_path, *(f"{name}/S{person:02}_1.jpg" for name in ("calm", "pain") for person in range(6)), "pain/IMG_1.jpg"
    )
    listing = listed(tmp_path)
    assert (len(distinct(listing, "subject")), "pain/IMG_1.jpg" in notes(listing)) == (6, True)
    with pytest.raises(InputError, match=r"but 5 do not \(bored/x0y0.png.*no subject ids"):
        listed(folders(tmp_path, "bored"))
    listing = listed(tmp_path, layout="class_folders")
    assert (len(listing.images), distinct(listing, "subject")) == (17, ["None"])


@pytest.mark.parametrize(
    "pattern", ["{0}/S{1:03}_001_00000011.png", "{0}/Training_{1}.jpg", "{0}/KA.AN1.{1}.tiff", "{0}/AF{1:02}ANS.JPG"]
)
@pytest.mark.parametrize("added", [5, 40])
def test_a_new_class_in_a_known_layout_is_never_dropped(tmp_path, pattern, added):
    touch(tmp_path, *(pattern.format(name, number) for name in ("angry", "sad") for number in range(30)))
    with pytest.raises(InputError, match=r"pain.*layout: class_folders"):
        listed(folders(tmp_path, "pain", each=added))
    assert Counter(column(listed(tmp_path, layout="class_folders"), "label"))["pain"] == added


@pytest.mark.parametrize("homes", [("angry", "happy", "pain"), ("bad", "good", "bad")])
def test_named_files_sorted_into_other_classes(tmp_path, homes):
    touch(tmp_path, *(f"{home}/KA.{code}1.1.tiff" for home, code in zip(homes, ("AN", "HA", "SA"), strict=True)))
    with pytest.raises(InputError, match=rf"{homes[2]}.* would not be among the classes"):
        listed(tmp_path)
    listing = listed(tmp_path, layout="class_folders")
    assert (homes[2] in column(listing, "label"), distinct(listing, "subject")) == (True, ["KA"])


@pytest.mark.parametrize("splits", [("train", "test"), (".",)])
def test_class_folders_numbered_by_codes_are_not_people(tmp_path, splits):
    for split in splits:
        for code in range(6):
            for number in range(3):
                save(tmp_path / split / str(code) / f"im{number}.png")
    listing = read_listing(tmp_path, None, {"codes": "fer2013"})
    assert ({image.subject for image in listing.images}, len({image.label for image in listing.images})) == ({None}, 6)
