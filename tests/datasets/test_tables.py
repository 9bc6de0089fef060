import numpy as np
import pytest
from support.pictures import face, pixel_text, save

from fer_bench import load_faces
from fer_bench.core.errors import InputError
from fer_bench.datasets.vocabulary import CODES

MANIFEST = "path,label,subject\nimg/a.png,angry,007\nimg/b.png,HAPPY,8\nimg/c.png,高兴,010\n"
FER2013 = "emotion,pixels,Usage\n" + "".join(
    f"{code},{pixel_text(face(code))},{usage}\n" for code, usage in enumerate(["Training", "PublicTest", "PrivateTest"])
)
SAVINGS = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", ", "),
    "header case": lambda text: text.partition("\n")[0].upper() + "\n" + text.partition("\n")[2],
    "blank rows": lambda text: text.replace("\n", "\n\n,,\n"),
    "title": lambda text: "My faces, second try\n\n" + text,
    "backslashes": lambda text: text.replace("/", "\\"),
    "columns reversed": lambda text: "\n".join(",".join(line.split(",")[::-1]) for line in text.splitlines()),
}


def loaded(folder, text, encoding="utf-8", **options):
    for name in "abc":
        save(folder / "img" / f"{name}.png")
    (folder / "list.csv").write_bytes(text.encode(encoding))
    return load_faces(folder / "list.csv", **options)


@pytest.mark.slow
@pytest.mark.parametrize("change", SAVINGS.values(), ids=SAVINGS)
@pytest.mark.parametrize("text", [MANIFEST, FER2013], ids=["manifest", "fer2013"])
def test_a_table_as_really_saved_reads_as_the_clean_one(tmp_path, text, change):
    assert loaded(tmp_path, change(text)).digest == loaded(tmp_path, text).digest


def test_subjects_and_other_labels_stay_as_typed(tmp_path):
    faces = loaded(tmp_path, MANIFEST)
    assert (faces.subjects.tolist(), faces.labels.tolist()) == (["007", "8", "010"], ["anger", "happiness", "高兴"])


def test_one_person_or_expression_typed_in_two_ways_is_one(tmp_path):
    faces = loaded(tmp_path, "path,label,subject\nimg/a.png,sad,KA\nimg/b.png,Sad.,ka\nimg/c.png,\uff53ad,\uff2bA\n")
    assert (len(set(faces.subjects)), set(faces.labels)) == (1, {"sadness"})


def test_fer2013_as_csv_equals_its_folders(tmp_path):
    lines = ["emotion,pixels"]
    for code, name in enumerate(CODES["fer2013"]):
        save(tmp_path / "folders" / name / f"Training_{code}.png", face(code, name))
        lines.append(f"{code},{pixel_text(face(code, name))}")
    table, folders = loaded(tmp_path, "\n".join(lines)), load_faces(tmp_path / "folders")
    assert (table.layout, table.splits) == ("fer2013_csv", None)
    assert (table.images[np.argsort(table.labels)] == folders.images).all()
    assert sorted(table.labels) == folders.labels.tolist()


def test_ckplus_csv_has_contempt_and_no_split(tmp_path):
    faces = loaded(tmp_path, FER2013 + f"7,{pixel_text(face(7))},Training\n" * 2)
    assert (faces.layout, faces.labels[-1], faces.splits, faces.subjects) == ("ckplus_csv", "contempt", None, None)


def test_integer_codes_need_their_table(tmp_path):
    text = "path,label\nimg/a.png,1\nimg/b.png,3\n"
    found = [loaded(tmp_path, text, codes=codes).labels.tolist() for codes in (None, "fer2013", "ckplus")]
    assert found == [["1", "3"], ["disgust", "happiness"], ["anger", "disgust"]]


def test_given_eyes_place_the_face(tmp_path):
    text = "path;label;left_eye_x;left_eye_y;right_eye_x;right_eye_y\nimg/a.png;x;14,5;2e1;34;20\nimg/b.png;y;;;;\n"
    assert loaded(tmp_path, text).placements.tolist() == ["given eyes", "whole image"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FER2013 + "1,1 2 3,Training", r"row 5: it has 3 pixels, not 2,304.*remove the row"),
        (FER2013.replace("\n2,", "\n9,"), r"row 4: unknown label code '9'. Correct it"),
        (FER2013.replace("PublicTest", "Pubic"), r"row 3: unknown split"),
        (MANIFEST + "img/d.png,sad,1", r"row 5: there is no file 'img/d.png'"),
        (MANIFEST + "img/a.png,sad,1", r"row 5: .* already in row 2"),
        (MANIFEST.replace(",8\n", ",\n"), r"row 3: the subject is empty"),
        (MANIFEST.replace("subject", "subjcet"), r"'subjcet' is not used. If it gives the subject"),
        (MANIFEST.replace("angry", "angry, very"), r"row 2: it has 4 cells"),
        ("", "no header"),
    ],
    ids=lambda each: each[-12:],
)
def test_a_defect_is_named_with_its_row(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        loaded(tmp_path, text)


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(InputError, match="not UTF-8"):
        loaded(tmp_path, MANIFEST, "utf-16")
