"""The files and commands of docs/how-to/network.md, with shorter trainings."""

import re
from unittest.mock import patch

import pytest
from support.examples import DOCS, follow, write_examples

pytest.importorskip("torch")

PAGE = (DOCS / "how-to" / "network.md").read_text()


def test_the_page_leads_to_a_latex_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_examples(tmp_path, monkeypatch, PAGE.replace("epochs: 30", "epochs: 1"))
    with patch("fer_bench.cli.sweeps._update_mlflow"), patch("fer_bench.api.following"):
        table = follow(PAGE, run=["--workers", 0])["leaderboard"]
    assert all(re.search(rf"{name}.* & .*\d\.\d", table) for name in ("mine", r"small\\_cnn", "hog"))
