"""The example files of docs/extending.md."""

import re
import sys
from pathlib import Path

from fer_bench.core import plugins

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "extending.md").read_text()
FILES = dict(re.findall(r"```\w+\n# (\S+)\n(.*?)```", PAGE, re.DOTALL))


def write_examples(folder, monkeypatch):
    """Put them in the folder, to be imported afresh."""
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(plugins, "_imported", {})
    for name, text in FILES.items():
        (folder / name).write_text(text)
