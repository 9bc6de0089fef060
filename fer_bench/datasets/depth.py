"""The limit on how deep a data set's folders are nested."""

import os
from itertools import islice
from pathlib import Path, PurePath

from fer_bench.core.errors import InputError

MAX_FOLDER_DEPTH = 64
_FOLDERS_GLANCED_AT = 2000


def require_shallow(folder: PurePath) -> None:
    """`folder` is relative to the data set's root."""
    if len(folder.parts) > MAX_FOLDER_DEPTH:
        raise InputError(
            f"the folders in {folder.parts[0]} are nested deeper than the limit of {MAX_FOLDER_DEPTH} levels. "
            "Give the data set's own folder."
        )


def glance_at_depth(root: Path) -> None:
    """Apply the limit to the first folders under `root`, which takes a moment however large the set is."""
    for folder, inside, _ in islice(os.walk(root), _FOLDERS_GLANCED_AT):
        inside[:] = [name for name in inside if not name.startswith(".")]
        require_shallow(Path(folder).relative_to(root))
