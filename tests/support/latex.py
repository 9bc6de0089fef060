"""Compiling tables with pdfLaTeX."""

import re
import shutil
import subprocess

import pytest


def compiled(folder, latex, options="twocolumn"):
    """The PDF's text. Anything wider or higher than the page fails."""
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdflatex and poppler")
    (folder / "paper.tex").write_text(
        rf"\documentclass[{options}]{{article}}\usepackage{{booktabs}}\begin{{document}}"
        f"\n{latex}\n"
        r"\end{document}"
    )
    ended = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=folder, capture_output=True)
    log = (folder / "paper.log").read_text(errors="replace")
    assert ended.returncode == 0, log[-1000:]
    assert [line for line in log.splitlines() if "Overfull" in line or "too large" in line] == []
    return subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], cwd=folder, text=True)


def paper_tables(latex):
    """By label. Each must be one float that holds one tabular and a caption."""
    floats = re.findall(r"\\begin\{table\*?\}.*?\\end\{table\*?\}", latex, re.DOTALL)
    for each in floats:
        assert [each.count(part) for part in (r"\begin{tabular}", r"\caption{", r"\label{")] == [1, 1, 1], each
    by_label = {re.search(r"\\label\{tab:(.*)\}", each)[1]: each for each in floats}
    assert 0 < len(by_label) == len(floats)
    return by_label
