"""Fetching the data sets that may be downloaded, and saying where to apply for the others."""

import hashlib
from functools import partial
from http.client import HTTPException
from io import BytesIO
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

import numpy as np
from PIL import Image
from scipy.io import loadmat

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError, located, unknown
from fer_bench.core.files import replacing
from fer_bench.core.own_files import require_ours
from fer_bench.datasets.files.images import read_image

MAX_BYTES = 200 * 2**20


class Download(NamedTuple):
    url: str
    sha256: str
    credit: str


DOWNLOADS = {
    "cmu": Download(
        "https://archive.ics.uci.edu/static/public/124/cmu+face+images.zip",
        "01a8b6cc58ac2f825f72abd6cf2b393df067c6529d96f7a90b22dede71b142cc",
        "CMU Face Images, by Tom Mitchell, from the UCI repository (CC BY 4.0).",
    ),
    "olivetti": Download(
        "https://ndownloader.figshare.com/files/5976027",
        "b612fb967f2dc77c9c62d3e1266e0c73d5fca46a4b8906c18e454d41af987794",
        "The ORL faces at 64 x 64, by Olivetti Research Laboratory (Samaria and Harter, 1994). Credit them.",
    ),
}
BY_HAND = {
    "affectnet": "AffectNet is given under a signed agreement by its authors at the University of Denver",
    "ferplus": "FER+'s votes are at https://github.com/microsoft/FERPlus, and go beside FER2013's fer2013.csv",
    "kdef": "KDEF is given on registration at https://kdef.se",
    "jaffe": "JAFFE is given on request at https://doi.org/10.5281/zenodo.14974867",
    "ckplus": "CK+ is given under a signed agreement by its authors at the University of Pittsburgh",
    "fer2013": "FER2013 is on Kaggle, in the 2013 'Facial Expression Recognition Challenge'",
    "london": "The Face Research Lab London Set is at https://doi.org/10.6084/m9.figshare.5047666",
    "yaleb": "Extended Yale B is given out by the computer vision group at UC San Diego",
}


def fetch(name: str, folder: Path, url: str | None = None) -> tuple[Path, str]:
    """The path that a sweep can be given, and whom to credit. `url` is a mirror of the same file."""
    key = name.lower().replace("+", "plus")
    if key in BY_HAND:
        raise InputError(f"{name} cannot be fetched for you. {BY_HAND[key]}. Then give its path with --data.")
    if key not in DOWNLOADS:
        raise unknown("data set", name, [*DOWNLOADS, *BY_HAND])
    download = DOWNLOADS[key]
    path = folder / f"{key}{'.zip' if key == 'cmu' else '.mat'}"
    if not path.exists():
        content = _checked(_read(url or download.url), download, "the download")
        with replacing(path) as file:
            file.write(content)
    content = _checked(path.read_bytes(), download, f"the existing file {path}")
    return path if key == "cmu" else _as_orl(content, folder / key), download.credit


def _read(url: str) -> bytes:
    try:
        with urlopen(url, timeout=60) as response:
            return response.read(MAX_BYTES)
    except (OSError, ValueError, HTTPException) as error:
        raise InputError(f"{url} could not be fetched ({error}). Try again, or give a mirror with --url.") from None


def _checked(content: bytes, download: Download, what: str) -> bytes:
    if (found := hashlib.sha256(content).hexdigest()) != download.sha256:
        raise InputError(f"{what} has the wrong checksum ({found}, not {download.sha256}), so it is not used.")
    return content


def _as_orl(content: bytes, folder: Path) -> Path:
    """The file has a column for each face, ten a person, in column-major order."""
    faces = loadmat(BytesIO(content))["faces"].T.reshape(-1, 64, 64).transpose(0, 2, 1)
    for number, face in enumerate(faces.astype(np.uint8)):
        path = folder / f"s{number // 10 + 1}" / f"{number % 10 + 1}.png"
        require_ours(path, partial(_shows, face), "Move it away, or give another --out.")
        with replacing(path) as file:
            Image.fromarray(face).save(file, "PNG")
    return folder


def _shows(face: Array, path: Path) -> bool:
    with located(path):
        return np.array_equal(read_image(path), face)
