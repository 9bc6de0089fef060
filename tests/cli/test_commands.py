import shutil
import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pytest
from support.commands import output, refusal, rows
from support.pictures import class_folders, face, save
from support.sweeps import SMALL, run_jobs


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "fer_bench", "--help"]
    imported = {
        line.split()[-1] for line in subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    }
    assert "typer" in imported
    assert imported.isdisjoint({"ray", "mlflow", "numba", "numpy", "sklearn"})


def test_the_version_is_the_installed_one():
    assert output("--version").strip() == version("fer_bench")


def test_list_names_every_kind():
    names = {(row["kind"], row["name"]) for row in rows("list")}
    assert names >= {("sweep", "quickstart"), ("pipeline", "fusion"), ("sampler", "ssa"), ("layout", "jaffe")}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run quickstrat", "Did you mean 'quickstart'"),
        ("run none.yaml", "there is no sweep file"),
        ("run starter --data nowhere", "write NAME=PATH"),
        ("run quickstart --set budget", "write KEY=VALUE"),
        ("run quickstart --workers 1 --address auto", "either"),
        ("plan quickstart --address 127.0.0.1", "host:port"),
        ("status", "there are no results"),
        ("data check .", "holds no images"),
        ("predict none.model x.png", "No such file"),
    ],
)
def test_bad_arguments_are_explained(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert message in refusal(*arguments.split())


@pytest.fixture
def flawed(tmp_path):
    root = tmp_path / "faces"
    for split, start in (("train", 0), ("test", 20)):
        for number in range(start, start + 8):
            for label in ("anger", "surprise"):
                save(root / split / label / f"{number}.png", face(number, label))
    shutil.copy(root / "train/anger/0.png", root / "test/anger/copy.png")
    shutil.copy(root / "train/anger/1.png", root / "train/surprise/conflict.png")
    save(root / "train/anger/brighter.png", face(2, "anger") // 2 + 100)
    save(root / "train/anger/black.png", np.zeros((48, 48), np.uint8))
    (root / "notes.txt").write_text("x")
    return root


@pytest.mark.slow
def test_data_check_finds_every_flaw(flawed, tmp_path):
    found = rows("data", "check", flawed, "--sheet", tmp_path / "sheet.png")
    assert [found[key] for key in ("layout", "images", "subjects", "duplicates", "near_duplicates")] == [
        "class_folders",
        36,
        None,
        2,
        1,
    ]
    assert (found["classes"], found["overlap"]) == (
        {"anger": 19, "surprise": 17},
        {"test": {"identical": 1, "near": 0}},
    )
    assert found["conflicting_labels"] == [["train/anger/1.png", "train/surprise/conflict.png"]]
    assert (found["blank"], found["skipped"]) == (
        ["train/anger/black.png"],
        [{"path": "notes.txt", "reason": "not an image"}],
    )
    assert found["protocol"] == "official (no subject ids)"
    assert (tmp_path / "sheet.png").stat().st_size
    assert "Conflicting labels" in output("data", "check", flawed)


def test_accuracy_is_also_given_without_test_images_seen_in_training(flawed, tmp_path):
    run_jobs(tmp_path / "out", SMALL | {"datasets": {"faces": str(flawed)}, "classifiers": "nearest"})
    (row,) = rows("leaderboard", tmp_path / "out")
    assert (row["seen_in_training"], row["accuracy_unseen"]) == (1, pytest.approx((17 * row["accuracy"] - 1) / 16))


def test_data_check_fails_for_a_class_too_small(tmp_path):
    save(class_folders(tmp_path) / "fear" / "s01_fear.png")
    assert "the class 'fear' (fear/s01_fear.png) is too small" in refusal("data", "check", tmp_path)


@pytest.mark.parametrize(("name", "counts"), [("orl", (400, 40)), ("london", (204, 102)), ("cmu_faces", (624, 20))])
def test_data_check_on_real_sets(real_data, name, counts):
    found = rows("data", "check", real_data / name)
    assert (found["images"], found["subjects"]) == counts


def test_data_check_on_fer2013(real_data):
    found = rows("data", "check", real_data / "fer2013")
    assert found["splits"] == {"train": 28_709, "validation": 3589, "test": 3589}
    assert (found["images"], found["duplicates"], len(found["conflicting_labels"])) == (35_887, 1853, 57)
    assert found["overlap"]["test"]["identical"] == 288
