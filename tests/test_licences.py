"""The default install holds nothing under the GPL or the AGPL. The LGPL and GCC's runtime exception are allowed."""

import re
import subprocess
import sys
import tomllib
from importlib.metadata import Distribution, distribution
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support.pictures import save

from fer_bench.datasets.files.images import read_image

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]

GPL = r"(?<![a-z])A?GPL|GNU (Affero )?General Public Licen[cs]e"
# Terms that name the GPL and do not bind to it: the exception of GCC's runtime, or a choice of another licence.
NOT_BINDING = r"GCC[- ](runtime[- ]library[- ])?exception|(?-i: OR )"
# Libraries under the GPL that wheels are known to bundle, at times without a word in their metadata.
GPL_LIBRARIES = r"(lib)?(x264|x265|xvidcore|postproc|readline|gsl|fftw3\w?|glpk|mupdf|poppler|jbig|gdbm)\b"


def installed_closure(written):
    """The distributions that these requirements bring on this machine."""
    waiting, seen = [each for each in map(Requirement, written) if not each.marker or each.marker.evaluate()], set()
    while waiting:
        wanted = waiting.pop()
        for extra in ("", *wanted.extras):
            if (key := (canonicalize_name(wanted.name), extra)) not in seen:
                seen.add(key)
                needs = map(Requirement, distribution(wanted.name).requires or [])
                waiting += [each for each in needs if not each.marker or each.marker.evaluate({"extra": extra})]
    return {name: distribution(name) for name, _ in seen}


def gpl_findings(package):
    """What its metadata, its lists of bundled licences and its shared libraries show of the GPL."""
    about = package.metadata
    terms = [each for each in about.get_all("Classifier", []) if each.startswith("License")]
    # Some packages put their licence's whole text here, and its first line then names it.
    terms += [about.get(key, "").strip().partition("\n")[0] for key in ("License", "License-Expression")]
    libraries = []
    for file in package.files:
        if re.search(r"\.(so(\.\d+)*|dylib|dll)$", file.name):
            # FFmpeg is under either licence, by how it was built, and says which.
            is_gpl_ffmpeg = re.search("avcodec|ffmpeg", file.name) and b"libavcodec license: GPL" in file.read_binary()
            if is_gpl_ffmpeg or re.match(GPL_LIBRARIES, file.name):
                libraries.append(file.name)
        elif re.match("licen[cs]e|copying|notice", file.name, re.IGNORECASE):
            text = file.read_binary().decode(errors="replace")
            terms += re.findall(r"^\s*(?:SPDX-)?License(?:-Identifier)?:.*", text, re.MULTILINE)
    named = [each.strip() for each in terms if re.search(GPL, each, re.IGNORECASE)]
    return libraries + [each for each in named if not re.search(NOT_BINDING, each, re.IGNORECASE)]


def test_the_default_install_holds_nothing_under_the_gpl():
    packages = installed_closure(PROJECT["dependencies"])
    assert {"numpy", "flask", "tensorboardx"} <= set(packages), "needs of needs, and those of extras, count too"
    assert {name: found for name, each in packages.items() if (found := gpl_findings(each))} == {}


def test_the_check_finds_the_encoder_in_the_extra_for_heic():
    found = gpl_findings(installed_closure(PROJECT["optional-dependencies"]["heic"])["pillow-heif"])
    assert "License: GPLv2" in found


@pytest.mark.parametrize(
    ("metadata", "file", "content", "is_gpl"),
    [
        ("License-Expression: MIT AND AGPL-3.0-or-later", "a.py", "", True),
        ("Classifier: License :: OSI Approved :: GNU General Public License v3 (GPLv3)", "a.py", "", True),
        ("License: GNU AFFERO GENERAL PUBLIC LICENSE", "a.py", "", True),
        ("License: MIT", "LICENSES_bundled.txt", "Name: codec\nLicense: GPLv2 or later", True),
        ("License: MIT", "libx265-f1b26e26.so.216", "", True),
        ("License: MIT", "libavcodec.so.63", "libavcodec license: GPL version 2 or later", True),
        ("License: LGPLv3", "libavcodec.so.63", "libavcodec license: LGPL version 2.1 or later", False),
        ("License: FTL OR GPL-2.0-or-later", "LICENSE", "License: GPL-3.0-or-later WITH GCC-exception-3.1", False),
    ],
)
def test_the_check_reads_each_way_of_stating_a_licence(tmp_path, metadata, file, content, is_gpl):
    (tmp_path / "a.dist-info").mkdir()
    (tmp_path / "a.dist-info" / "METADATA").write_text(f"Name: a\n{metadata}\n")
    (tmp_path / "a.dist-info" / "RECORD").write_text(f"{file},,\n")
    (tmp_path / file).write_text(content)
    assert bool(gpl_findings(Distribution.at(tmp_path / "a.dist-info"))) == is_gpl


def test_without_the_extra_a_heic_photo_is_refused_with_the_way_out(tmp_path):
    photo = save(tmp_path / "a.HEIC", np.zeros((48, 48, 3), np.uint8), "HEIF")
    assert read_image(photo).shape == (48, 48)
    program = (
        "import pathlib, sys; sys.modules['pillow_heif'] = None; from fer_bench.datasets.files import images;"
        "path = pathlib.Path(sys.argv[1]); assert images.is_image(path); images.read_image(path)"
    )
    ended = subprocess.run([sys.executable, "-c", program, photo], capture_output=True, text=True)
    assert "InputError: HEIC photos need the extra `heic`. Run pip install pillow-heif" in ended.stderr
