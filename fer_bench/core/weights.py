"""Pretrained files: from the folder that `FER_BENCH_MODELS` names, or from their makers on first use."""

import hashlib
import os
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

from fer_bench.core.cache import cache_folder
from fer_bench.core.errors import InputError
from fer_bench.core.files import replacing
from fer_bench.core.progress import progress_bars

_BLOCK = 2**16


class WeightsFile(NamedTuple):
    """A file as its maker publishes it."""

    name: str
    url: str
    size: int
    sha256: str

    def matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256


def models_folder() -> Path | None:
    folder = os.environ.get("FER_BENCH_MODELS")
    return Path(folder).expanduser() if folder else None


def read_weights(file: WeightsFile) -> bytes:
    """The file's checked content. It is downloaded only if neither the user's folder nor the cache holds it."""
    if (folder := models_folder()) and (own := folder / file.name).is_file():
        if not file.matches(content := own.read_bytes()):
            raise InputError(f"{own} has the wrong checksum: it is damaged, or another version. Get it from {file.url}")
        return content
    kept = cache_folder() / "models" / file.name
    if kept.is_file() and file.matches(content := kept.read_bytes()):
        return content
    content = _download(file)
    # With a cache that cannot be written, the next run downloads it again.
    with suppress(OSError), replacing(kept) as output:
        output.write(content)
    return content


def _download(file: WeightsFile) -> bytes:
    folder = models_folder()
    place = f"in {folder} (FER_BENCH_MODELS)" if folder else "in a folder, and set FER_BENCH_MODELS to that folder"
    advice = f"Try again, or save {file.url} as {file.name} {place}."
    try:
        with urlopen(file.url, timeout=60) as response, progress_bars() as progress:
            reader = progress.wrap_file(response, file.size, description=f"Downloading {file.name}")
            content = b"".join(reader.read(_BLOCK) for _ in range(0, file.size, _BLOCK))
    except (OSError, HTTPException) as error:
        raise InputError(f"{file.name} is not on this machine, and its download failed ({error}). {advice}") from None
    if not file.matches(content):
        raise InputError(f"the download of {file.name} has the wrong checksum, so it is not used. {advice}")
    return content
