import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from fer_bench import load_model
from fer_bench.features import adaptive_gabor

FORMAT_1_MODEL = Path(__file__).parents[1] / "results" / "format_1" / "faces.model"


def stripes(wave, strength):
    return strength * np.cos(wave * np.arange(48)) * np.ones((1, 48, 1))


@pytest.mark.parametrize(("frequency_gain", "scale"), [(0, 4), (2, 0)])
def test_a_window_picks_fine_detail_over_stronger_shading_only_with_the_gain(frequency_gain, scale):
    face = np.rint(128 + stripes(np.pi / 8, 80) + stripes(np.pi / 2, 40)).astype(np.uint8)
    whole_face = {
        select: adaptive_gabor(face, select, 1, frequency_gain).reshape(41, -1)[-1] for select in ("energy", "all")
    }
    assert whole_face["energy"] == pytest.approx(whole_face["all"].reshape(5, 8)[scale, [0, 7, 1]], rel=1e-5)


def test_a_format_1_model_gets_the_rows_that_it_was_trained_on(tmp_path):
    with zipfile.ZipFile(FORMAT_1_MODEL) as stored, zipfile.ZipFile(tmp_path / "old.model", "w") as changed:
        content = json.loads(stored.read("model.json"))
        content["features"][0] |= {"name": "adaptive_gabor", "options": {"select": "energy", "grid": 4}}
        changed.writestr("model.json", json.dumps(content))
        changed.writestr("steps.skops", stored.read("steps.skops"))
    options = load_model(tmp_path / "old.model").description.features[0].options
    noise = np.random.default_rng(0).integers(0, 256, (1, 48, 48), np.uint8)
    # As the release that wrote format 1 computes them.
    expected = [3.1800468, 0.8218203, 0.8084120, 0.5362737, 1.6903206]
    assert adaptive_gabor(noise, **options)[0, ::400] == pytest.approx(expected, rel=1e-4)
