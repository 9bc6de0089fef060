"""An ensemble as a model."""

import numpy as np
import pytest
from scipy.special import softmax
from support.commands import output, refusal, rows
from support.pictures import class_folders, face
from support.sweeps import SMALL, run_jobs

from fer_bench import load_model

EDGES = {"name": "edges", "features": {"hog": {"grid": 4}}, "classifier": {"svm": {"C": [1, 8], "gamma": 1}}}
SHADES = {"name": "shades", "features": {"pixels": {"size": 16}}, "classifier": {"lda": {"shrinkage": 0.5}}}
NETWORK = {"name": "shades", "network": {"model": "small_cnn", "size": 16, "epochs": 1}}
BOTH = {"name": "both", "ensemble": ["edges", "shades"]}


def swept(folder, *pipelines):
    sweep = {"datasets": SMALL["datasets"], "samplers": "grid", "pipelines": list(pipelines)}
    assert not run_jobs(folder / "out", sweep, {"faces": class_folders(folder / "faces", 12)}).failures
    return folder / "out"


@pytest.mark.parametrize("second", [SHADES, NETWORK])
def test_it_is_the_weighted_mean_of_its_members_own_exports(tmp_path, second):
    if second is NETWORK:
        pytest.importorskip("torch")
    out, photos = swept(tmp_path, EDGES, second, BOTH), [face(40 + at, "sadness") for at in range(5)]
    scores = {}
    for name in ("edges", "shades", "both"):
        output("export", out, "--pipeline", name, "-o", tmp_path / name)
        scores[name] = np.array([list(each.values()) for each in load_model(tmp_path / name).predict(photos).scores])
    about = load_model(tmp_path / "both").description
    weights = [list(each["best_params"].values()) for each in rows("show", "jobs", out, "--pipeline", "both")]
    assert [each.weight for each in about.members] == pytest.approx(np.mean(weights, axis=0))
    mean = sum(each.weight * scores[each.pipeline] for each in about.members)
    assert softmax(np.log(mean.clip(1e-6)) / about.temperature, axis=1) == pytest.approx(scores["both"], abs=0.005)
    assert rows("evaluate", tmp_path / "both", tmp_path / "faces")["copies"] == 36


@pytest.mark.quick
def test_a_member_that_cannot_be_exported_is_named(tmp_path):
    out = swept(tmp_path, EDGES, SHADES | {"features": "numpy:float32"}, BOTH)
    assert "its member shades: a model holds built-in" in refusal(
        "export", out, "--pipeline", "both", "-o", tmp_path / "m"
    )
