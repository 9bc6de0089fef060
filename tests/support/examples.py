"""The example files and commands of the manual."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from fer_bench.core import plugins
from support.commands import output
from support.latex import paper_tables

DOCS = Path(__file__).parents[2] / "docs"


def files_of(page):
    """The blocks whose first line is a comment that names a file."""
    return dict(re.findall(r"```\w+\n[#%] (\S+)\n(.*?)```", page, re.DOTALL))


PAGE = (DOCS / "extending.md").read_text()
FILES = files_of(PAGE)


def write_examples(folder, monkeypatch, page=PAGE):
    """Put a page's files in the folder, to be imported afresh."""
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(plugins, "_imported", {})
    for name, text in files_of(page).items():
        (folder / name).write_text(text)


def follow(page, **added):
    """Run a page's shell blocks in the current folder, with `added` arguments by command, and return what each printed.

    The answers of `show` are kept under the table's name. pdflatex is left out where it is not installed.
    Each LaTeX table must be one float.
    """
    printed = {}
    for line in "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines():
        words, _, target = line.partition(" > ")
        program, command, *arguments = shlex.split(words)
        if program == "pdflatex":
            _compile(command)
            continue
        text = output(command, *arguments, *added.get(command, []))
        printed[arguments[0] if command == "show" else command] = text
        if "latex" in arguments:
            paper_tables(text)
        if target:
            Path(target).write_text(text)
    return printed


def _compile(name):
    if shutil.which("pdflatex"):
        log = subprocess.check_output(["pdflatex", "-halt-on-error", name], stdin=subprocess.DEVNULL, text=True)
        assert "Overfull" not in log and "too large" not in log


def section(page, *numbers):
    """The text under these of a page's headings, counted from 1."""
    parts = page.split("\n## ")
    return "\n".join(parts[number] for number in numbers)
