"""Features that were computed elsewhere: a .npy file, and a manifest that names the image of each row."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError
from fer_bench.datasets.layouts import require_path
from fer_bench.datasets.tables import open_table


def read_precomputed(options: Mapping[str, Any], folder: Path, dataset: str, names: Array) -> Array:
    """float32 rows in the order of `names`. `{dataset}` in a path stands for the data set's name."""
    if not options["path"]:
        raise InputError("give the .npy file as path.")
    path, manifest = (
        folder / Path(each.replace("{dataset}", dataset).replace("\\", "/")).expanduser()
        for each in (options["path"], options["manifest"] or str(Path(options["path"]).with_suffix(".csv")))
    )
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
