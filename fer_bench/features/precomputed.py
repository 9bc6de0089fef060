"""Features that were computed elsewhere: a .npy file, and a manifest that names the image of each row."""

from collections import defaultdict
from collections.abc import Mapping
from copy import copy
from functools import cached_property
from pathlib import Path, PurePosixPath

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.core.errors import InputError
from fer_bench.core.traits import FeatureTraits
from fer_bench.datasets.files.tables import open_table
from fer_bench.datasets.layouts import require_path
from fer_bench.faces.batch import FaceBatch
from fer_bench.faces.view import View
from fer_bench.features.extractor import Extractor


@FeatureTraits(is_computed=False, file_options=("path", "manifest"))
class Precomputed(Extractor):
    """Rows of a .npy file, matched to the images by a manifest. `{dataset}` in a path stands for the set's name."""

    # It never looks at the faces, so it asks for the cheapest view.
    view = View(align=False, size=16)
    _rows: Array

    def __init__(self, path: str = "", manifest: str | None = None) -> None:
        if not path:
            raise InputError("give the .npy file as path.")
        self.path, self.manifest = path, manifest or str(Path(path).with_suffix(".csv"))

    def for_set(self, names: Mapping[str, Array], folder: Path) -> "Precomputed":
        def place(written: str, dataset: str) -> Path:
            return folder / Path(written.replace("{dataset}", dataset).replace("\\", "/")).expanduser()

        parts = [_read(place(self.path, each), place(self.manifest, each), names[each]) for each in names]
        if len({part.shape[1] for part in parts}) > 1:
            raise InputError("the two sets' rows differ in length.")
        bound = copy(self)
        bound._rows = np.concatenate(parts)
        return bound

    @cached_property
    def digest(self) -> str:  # type: ignore[override]
        return fingerprint(self._rows)

    def known_width(self) -> int:
        return self._rows.shape[1]

    def cache_keys(self, image_keys: Array) -> Array:
        """A row belongs to a file name, so two equal images may have different ones."""
        return np.arange(len(image_keys))

    def __call__(self, batch: FaceBatch) -> Array:
        return self._rows[batch.positions]


def _read(path: Path, manifest: Path, names: Array) -> Array:
    """float32 rows in the order of `names`."""
    require_path(path)
    require_path(manifest)
    try:
        table = np.load(path, mmap_mode="r")
    except (ValueError, EOFError):
        table = None
    if not isinstance(table, np.ndarray) or table.ndim < 2 or table.dtype.kind not in "biuf" or not table.size:
        raise InputError(f"{path.name} is not a .npy array of numbers with a row per image. Save it with numpy.save.")
    listed = [row["path"] for _, row in open_table(manifest, labelled=False).rows()]
    if len(listed) != len(table):
        raise InputError(f"{path.name} has {len(table):,} rows, but {manifest.name} lists {len(listed):,} images.")
    rows = table[_positions(listed, names, manifest.name)].reshape(len(names), -1).astype(np.float32)
    if not (finite := np.isfinite(rows).all(axis=1)).all():
        raise InputError(f"{path.name}: the row of {names[finite.argmin()]} holds NaN or infinity.")
    return rows


def _positions(listed: list[str], names: Array, manifest: str) -> list[int]:
    """Paths match if one ends with the other, because either may have wrapping folders."""
    whole, endings = defaultdict(list), defaultdict(list)
    for position, text in enumerate(listed):
        parts = PurePosixPath(text.replace("\\", "/")).parts
        whole[parts].append(position)
        for start in range(1, len(parts)):
            endings[parts[start:]].append(position)
    owners: dict[int, str] = {}
    for name in names:
        parts = PurePosixPath(name).parts
        shorter = (whole.get(parts[start:]) for start in range(1, len(parts)))
        found = whole.get(parts) or endings.get(parts) or next(filter(None, shorter), [])
        if len(found) != 1:
            raise InputError(f"{manifest} lists the image {name} {len(found)} times, not once.")
        if owners.setdefault(found[0], name) != name:
            raise InputError(f"{manifest}: '{listed[found[0]]}' could be {owners[found[0]]} or {name}. Add its folder.")
    return list(owners)
