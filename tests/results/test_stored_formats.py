"""What a release stored must open in every later one. Never regenerate these files; add a folder for a new format."""

import gzip
import json
from pathlib import Path

import pytest
from support.commands import refusal, rows

STORED = sorted(Path(__file__).parent.glob("format_*"))


def unpacked(stored, folder, change=lambda content: content):
    """They are kept as plain JSON, so that they can be read in review."""
    for path in (stored / "results").rglob("*.json"):
        target = folder / f"{path.relative_to(stored / 'results')}.gz"
        target.parent.mkdir(exist_ok=True)
        target.write_bytes(gzip.compress(change(path.read_bytes())))
    return folder


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_stored_results_and_models_give_the_same_answers(stored, tmp_path):
    expected = json.loads((stored / "expected.json").read_text())
    (row,) = rows("leaderboard", unpacked(stored, tmp_path))
    assert {key: row[key] for key in expected["row"]} == pytest.approx(expected["row"])
    (prediction,) = rows("predict", stored / "faces.model", stored / "rendered.png")
    assert prediction["scores"] == pytest.approx(expected["scores"], abs=1e-3)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    unpacked(STORED[0], tmp_path, lambda content: content.replace(b'"format":1', b'"format":99'))
    assert "from a newer fer_bench" in refusal("leaderboard", tmp_path)
