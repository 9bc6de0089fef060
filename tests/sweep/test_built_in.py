import pytest
from support.commands import rows
from support.networks import PRETRAINED
from support.pictures import class_folders, face, save
from support.sweeps import accuracy, records, run_jobs

from fer_bench.config.files import built_in

EXPRESSIONS = ("anger", "happiness", "sadness", "surprise")
FEW_FOLDS = (
    "protocol=[{holdout: {test_size: 0.2, repeats: 1, inner_folds: 2}}, {subject_kfold: {folds: 2, inner_folds: 2}}]"
)


@pytest.mark.parametrize("name", [name for name in built_in() if name not in ("quickstart", *PRETRAINED)])
def test_runs_on_rendered_faces_under_both_protocols(tmp_path, name):
    data = {"ckplus": class_folders(tmp_path / "faces", 40, EXPRESSIONS)}
    assert not run_jobs(tmp_path / "out", name, data, ["budget=15", "seeds=0", FEW_FOLDS]).failures
    board = rows("leaderboard", tmp_path / "out")
    assert {row["leaks"] for row in board} == {True, False}
    assert max(row["accuracy"] for row in board if not row["leaks"]) > 0.5


def test_a_replication_shows_claim_measurement_and_leakage(tmp_path):
    data = {name: class_folders(tmp_path / "faces", 10, EXPRESSIONS) for name in ("ckplus", "mine")}
    run_jobs(tmp_path / "out", "gabor_ssa_svm", data, ["budget=10", FEW_FOLDS])
    claimed, other = rows("report", tmp_path / "out")
    assert (claimed["dataset"], claimed["claimed"], other["claimed"]) == ("ckplus", 0.99, None)
    assert claimed["verdict"].startswith("not reached") == (claimed["accuracy"] < 0.99)
    assert claimed["inflation"] == pytest.approx(claimed["accuracy"] - claimed["fair_accuracy"])
    assert claimed["fair_accuracy_low"] < claimed["fair_accuracy"] < claimed["fair_accuracy_high"]


def test_gabor_bp_tells_people_apart_and_draws_the_roc(tmp_path):
    for person in range(5):
        for take in range(6):
            save(tmp_path / "orl" / f"s{person}" / f"{take}.pgm", face(person, take=take))
    arguments = (
        "--data",
        f"orl={tmp_path / 'orl'}",
        "--set",
        "seeds=[0, 1]",
        "--set",
        "datasets.orl.protocol.n_per_class.repeats=1",
    )
    board = rows("run", "gabor_bp", *arguments, "--workers", 0, "--out", tmp_path / "out")
    assert all(row["equal_error_rate"] < 0.4 and row["jobs"] == 2 for row in board)
    assert any((tmp_path / "out" / "report_figures").glob("orl-*-roc-*.pdf"))


@pytest.mark.parametrize(("name", "least"), [("orl", 0.95), ("london", 0.85)])
def test_gabor_and_svm_on_real_faces(tmp_path, real_data, name, least):
    sweep = {"features": "gabor", "reduce": "pca", "classifiers": "svm", "budget": 60}
    run_jobs(tmp_path, sweep, {name: real_data / name})
    assert accuracy(records(tmp_path)) >= least
