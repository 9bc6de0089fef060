"""Telling what must not be copied into a results folder, which is made to be passed on: faces and secrets."""

import re
import zipfile
from collections.abc import Collection
from pathlib import Path, PurePath

from fer_bench.datasets.files import archives
from fer_bench.datasets.files.images import is_image

SECRET = "it may hold a secret"

_VIDEO_SUFFIXES = (".avi", ".mkv", ".mov", ".mp4", ".webm")
_SECRET_NAME = re.compile(
    r"(?<![a-z])(token|secret|password|credential|api.?key)s?(?![a-z])|\.(env|key|pem|p12)$|^id_(rsa|ed25519)", re.I
)
_SECRET_TEXT = re.compile(
    rb"""
    PRIVATE\ KEY-----
    | ://[^\s/:@{]+:[^\s/@{]+@                                             # a password in an address
    | \b(hf_|ghp_|sk-)[A-Za-z0-9]{30} | \bAKIA[A-Z0-9]{16}                 # tokens known by their form
    | (?i:tracking_uri)\W{1,8}(https?|postgres|mysql|databricks)
    | (?i:token|secret|password|api_?key|access_key)["'\]]*\ *[=:]\ *      # a long value with a digit in it
      (["'](?=[^\s"']*\d)[^\s"']{8,}["'] | (?=[A-Za-z-]*\d)[A-Za-z0-9-]{16,}\s*$)
    """,
    re.VERBOSE | re.MULTILINE,
)
# Larger files are weights or tables, which would take seconds to search.
_MOST_TEXT_BYTES = 2**20


def holds_secret(content: bytes) -> bool:
    return len(content) <= _MOST_TEXT_BYTES and bool(_SECRET_TEXT.search(content))


def is_secret_setting(key: str, value: str) -> bool:
    return holds_secret(f'{key}: "{value}"'.encode(errors="replace"))


def is_secret_by_name(path: PurePath) -> bool:
    """Hidden files are where programs keep credentials."""
    return any(part.startswith(".") or _SECRET_NAME.search(part) for part in path.parts)


def why_face_data(file: Path, data: Collection[Path]) -> str | None:
    """`data` are the resolved paths of the sweep's data sets."""
    if any(map(file.resolve().is_relative_to, data)):
        return "it is part of a data set"
    if is_image(file) or file.name.lower().endswith((*_VIDEO_SUFFIXES, *archives.SUFFIXES)):
        return "pictures, videos and archives may show faces"
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            if "model.json" in archive.namelist():
                return "an exported model holds traces of its training faces"
    return None
