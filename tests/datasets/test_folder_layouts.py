import shutil
import tarfile
import zipfile

import numpy as np
import pytest
from PIL import Image
from support.pictures import class_folders, face, save

from fer_bench import load_faces
from fer_bench.core.errors import InputError
from fer_bench.datasets.files import archives

JAFFE = {"AN": "anger", "HA": "happiness", "SA": "sadness"}
HEAD = {"size": 200, "field": 4}


def summary(faces):
    return (
        faces.layout,
        len(faces),
        sorted(set(faces.labels)),
        faces.subjects is not None and sorted(set(faces.subjects)),
    )


def skipped(faces):
    return sorted(each.path.rpartition("/")[2] for each in faces.skipped)


@pytest.mark.slow
@pytest.mark.parametrize(
    "pattern",
    ["{id}.tiff", "jaffedbase/{id}.tiff", "a/jaffe/{id}.tiff.bmp", "{Name}/{id}.jpg", "{number}{name}/{id}.png"],
)
def test_jaffe(tmp_path, pattern):
    for person, initials in enumerate(["KA", "KL"]):
        for number, (code, name) in enumerate(JAFFE.items()):
            path = pattern.format(id=f"{initials}.{code}1.{39 + number}", name=name, Name=name.title(), number=number)
            picture = Image.fromarray(face(person, name, **HEAD))
            save(tmp_path / path, picture.convert("P") if person and path.endswith("tiff") else picture)
    (tmp_path / "README").write_text("The images are free for research.")
    faces = load_faces(tmp_path)
    assert summary(faces) == ("jaffe", 6, list(JAFFE.values()), ["KA", "KL"])
    assert skipped(faces) == ["README"]
    assert set(faces.placements) <= {"detected eyes", "face box"}


def test_renamed_jaffe_has_no_subjects(tmp_path):
    for name in ("ANGRY/angry1.jpg", "ANGRY/angry2.jpg", "HAPPY/happy1.jpg"):
        save(tmp_path / name)
    assert summary(load_faces(tmp_path)) == ("class_folders", 3, ["anger", "happiness"], False)


@pytest.fixture
def ckplus(tmp_path):
    for subject, sequence, code in (("S005", "001", 3), ("S005", "002", None), ("S010", "004", 2), ("S011", "001", 7)):
        for frame in range(1, 6):
            stem = f"{subject}/{sequence}/{subject}_{sequence}_{frame:08}"
            save(tmp_path / "cohn-kanade-images" / f"{stem}.png")
        (tmp_path / "Emotion" / stem).parent.mkdir(parents=True)
        if code:
            (tmp_path / "Emotion" / f"{stem}_emotion.txt").write_text(f"   {code:.7e}\n")
    return tmp_path


def test_official_ckplus(ckplus):
    faces = load_faces(ckplus)
    assert summary(faces) == ("ckplus", 9, ["contempt", "disgust", "surprise"], ["S005", "S010", "S011"])
    assert {name[-5] for name in faces.names} == set("345")
    assert (len(faces.skipped), faces.framing.alignment.size) == (11, 128)
    chosen = load_faces(ckplus, frames=1, neutral=True, contempt=False)
    assert [name[-5] for name in chosen.names[chosen.labels == "neutral"]] == ["1"] * 3
    assert sorted(chosen.labels) == ["disgust", *["neutral"] * 3, "surprise"]


def test_ckplus_without_labels_or_with_a_wrong_one(ckplus):
    with pytest.raises(InputError, match="labels are missing"):
        load_faces(ckplus / "cohn-kanade-images")
    next(ckplus.rglob("S010*emotion.txt")).write_text("9")
    with pytest.raises(InputError, match=r"S010_004_00000005_emotion\.txt: unknown label code '9'"):
        load_faces(ckplus)


def test_ckplus48(tmp_path):
    for name in ("anger/S010_004_00000017", "anger/S011_004_00000019", "happy/S010_006_00000013"):
        save(tmp_path / "CK+48" / f"{name}.png")
    faces = load_faces(tmp_path)
    assert (summary(faces), faces.framing.alignment) == (
        ("ckplus48", 3, ["anger", "happiness"], ["S010", "S011"]),
        None,
    )


def test_fer2013_folders_take_the_split_from_the_name(tmp_path):
    for name in ("train/angry/Training_1", "test/sad/PublicTest_2", "test/angry/PrivateTest_3", "test/sad/Training_4"):
        save(tmp_path / f"{name}.jpg")
    faces = load_faces(tmp_path)
    assert summary(faces) == ("fer2013", 4, ["anger", "sadness"], False)
    assert {name[-5]: split for name, split in zip(faces.names, faces.splits, strict=True)} == {
        "1": "train",
        "2": "validation",
        "3": "test",
        "4": "train",
    }


def test_orl(tmp_path):
    for name in ("s1/1", "s1/2", "s2/1", "s10/1"):
        save(tmp_path / f"{name}.pgm")
    faces = load_faces(tmp_path)
    assert (faces.layout, faces.labels.tolist(), faces.is_identity) == ("orl", ["s1", "s1", "s2", "s10"], True)


@pytest.mark.parametrize(
    ("rendering", "aligned"), [({"size": 168, "field": 1.9}, False), (HEAD, True)], ids=["cropped", "full"]
)
def test_extended_yale_b(tmp_path, rendering, aligned):
    for person, subject in enumerate(["yaleB01", "yaleB15"]):
        for take, light in enumerate(["P00A+000E+20", "P03A-035E-20"]):
            save(tmp_path / subject / f"{subject}_{light}.pgm", face(person, take=take, **rendering))
    strays = ["WS_FTP.LOG", "yaleB01_P00.info", "yaleB01_P00A+005E+10.pgm.bad", "yaleB01_P00_Ambient.pgm"]
    for name in strays:
        save(tmp_path / "yaleB01" / name, np.zeros((480, 640), np.uint8), "PPM")
    faces = load_faces(tmp_path)
    assert summary(faces) == ("yale_b", 4, ["yaleB01", "yaleB15"], ["yaleB01", "yaleB15"])
    assert (skipped(faces), faces.framing.alignment is not None) == (strays, aligned)


def test_yale_a(tmp_path):
    for name in ("subject01.happy", "subject01.gif", "subject02.centerlight", "subject02.glasses.gif"):
        save(tmp_path / name, form="GIF")
    assert summary(load_faces(tmp_path)) == ("yale_a", 4, ["subject01", "subject02"], ["subject01", "subject02"])


def test_cmu_has_one_sample_a_photo_whatever_its_maxval(tmp_path):
    levels = face() // 5
    (tmp_path / "an2i_left_angry_open.pgm").write_bytes(b"P5 48 48 51\n" + levels.tobytes())
    (tmp_path / "at33_up_sad_sunglasses.pgm").write_text("P2\n48 48\n51\n" + " ".join(map(str, levels.ravel())))
    for name in ("an2i_left_angry_open_2.pgm", "an2i_left_angry_open_4.pgm", "an2i_up_sad_open.bad"):
        save(tmp_path / name, face(size=24), "PPM")
    faces = load_faces(tmp_path)
    assert summary(faces) == ("cmu", 2, ["anger", "sadness"], ["an2i", "at33"])
    assert (faces.images == 5 * levels).all()
    assert len(faces.skipped) == 3


def test_class_folders_with_a_split_a_pattern_and_many_spellings(tmp_path):
    for name in ("Train/ANGRY/007-a", "Train/happy/8-a", "Train/mine/8-b", "test/AN/9-a", "test/Happiness/9-b"):
        save(tmp_path / f"{name}.png")
    faces = load_faces(tmp_path, subject_pattern=r"^(\d+)-")
    assert summary(faces) == ("class_folders", 5, ["anger", "happiness", "mine"], ["007", "8", "9"])
    assert len(faces.in_split("test")) == 2
    with pytest.raises(InputError, match="finds no subject in"):
        load_faces(tmp_path, subject_pattern="-a")


def test_layout_overrides_what_is_recognised(tmp_path):
    for name in ("s1/1", "s2/1"):
        save(tmp_path / f"{name}.pgm")
    assert load_faces(tmp_path, layout="class_folders").layout == "class_folders"
    with pytest.raises(InputError, match="not named as in the layout jaffe"):
        load_faces(tmp_path, layout="jaffe")


def test_system_files_are_skipped_and_listed(tmp_path):
    clean = load_faces(class_folders(tmp_path))
    for name in ("anger/._s00_anger.png", ".DS_Store", "__MACOSX/anger/x.png", "anger/Thumbs.db"):
        save(tmp_path / name, form="PNG")
    faces = load_faces(tmp_path)
    assert (faces.digest, skipped(faces)) == (clean.digest, [".DS_Store", "._s00_anger.png", "Thumbs.db", "__MACOSX"])


@pytest.mark.parametrize("form", ["zip", "gztar", "xztar"])
def test_an_archive_reads_as_its_folder(tmp_path, form):
    folder = class_folders(tmp_path / "outer" / "表情 set")
    archive = shutil.make_archive(tmp_path / "never unpacked" / "faces", form, tmp_path / "outer")
    assert load_faces(archive).digest == load_faces(tmp_path / "never unpacked").digest == load_faces(folder).digest


@pytest.mark.parametrize("name", ["../escaped.png", "/escaped.png", "..\\escaped.png", "C:\\escaped.png"])
def test_an_archive_never_writes_outside(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "bad.zip", "w") as archive:
        archive.writestr(name, b"x")
    with pytest.raises(InputError, match="points outside"):
        archives.unpack(tmp_path / "bad.zip", tmp_path / "into", archives.Allowance())
    assert not list(tmp_path.rglob("*escaped*"))


def test_links_large_and_cut_archives_are_refused(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path)
    with tarfile.open(tmp_path / "link.tar", "w") as archive:
        archive.add(tmp_path / "link", "link")
    with pytest.raises(InputError, match="is a link"):
        load_faces(tmp_path / "link.tar")
    whole = tmp_path / shutil.make_archive(tmp_path / "faces", "zip", class_folders(tmp_path / "faces"))
    with pytest.raises(InputError, match="more than the limit"):
        archives.unpack(whole, tmp_path / "into", archives.Allowance(size=100))
    whole.write_bytes(whole.read_bytes()[:500])
    with pytest.raises(InputError, match=r"faces\.zip: the archive cannot be read"):
        load_faces(whole)


def test_a_subset_is_seeded_and_stratified(tmp_path):
    first, again, other = (load_faces(class_folders(tmp_path), subset=9, seed=seed) for seed in (0, 0, 1))
    assert first.digest == again.digest != other.digest
    assert np.unique(first.labels, return_counts=True)[1].tolist() == [3, 3, 3]
