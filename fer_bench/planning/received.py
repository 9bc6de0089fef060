"""A results folder that is given in place of a sweep file, to be run again from its copy of the sweep."""

import logging
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fer_bench.config.files import find_sweep
from fer_bench.core.environment import environment_with
from fer_bench.core.errors import InputError
from fer_bench.core.own_files import COPY_FOLDER, COPY_SWEEP
from fer_bench.results.schema import SweepRecord
from fer_bench.results.store import Store
from fer_bench.results.sweep_copy import Contents, SweepCopy

# Variables that may hold a relative path, which must mean the same after a change of folder.
_PATH_VARIABLES = ("FER_BENCH_CACHE", "FER_BENCH_MODELS", "HF_HOME")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Received:
    store: Store
    copy: SweepCopy
    contents: Contents
    # As it was before this run.
    sweep: SweepRecord
    # What `--set` changes.
    settings: Sequence[str]
    # The user's, from which `--out` starts.
    working_folder: Path

    @classmethod
    def of(cls, sweep: Any, settings: Sequence[str]) -> "Received | None":
        """None unless `sweep` is a results folder, or the sweep file in one."""
        if isinstance(sweep, Mapping):
            return None
        file = find_sweep(os.fspath(sweep)).resolve()
        if file.parts[-2:] != (COPY_FOLDER, COPY_SWEEP) or not (store := Store(file.parents[1])).has_sweep():
            return None
        copy = SweepCopy(store.folder)
        return cls(store, copy, copy.contents(), store.sweep(), settings, Path.cwd())

    def is_in(self, store: Store) -> bool:
        return store.folder.resolve() == self.store.folder

    def require_inputs(self, data: Mapping[str, Any]) -> None:
        """Say what the folder lacks, before any of its code runs. A setting may stand in for any of it."""
        folder, given = self.copy.folder, {name.lower() for name in data}
        lacking = {name: why for name, why in self.contents.left_out.items() if not self._has(name)}
        for name, why in lacking.items():
            logger.warning("The sweep used %s, which was not copied to %s: %s.", name, folder, why)
        if self.settings:
            return
        if missing := [name for name in self.contents.datasets if name.lower() not in given]:
            options = " ".join(f"--data {shlex.quote(name)}=PATH" for name in missing)
            raise InputError(f"a results folder holds no faces. Give their place with {options}.")
        for name in (name for name in self.contents.needed if name in lacking):
            raise InputError(f"get {Path(name).name} from whoever ran the sweep, and save it as {folder / name}.")

    def _has(self, name: str) -> bool:
        return name[1:] in os.environ if name.startswith("$") else (self.copy.folder / name).exists()

    @contextmanager
    def entered(self) -> Iterator[None]:
        """The user's parts open relative paths from the working folder, and their files are now in the copy."""
        if not self.contents.parts_may_read:
            yield
            return
        paths = {name: Path(os.environ[name]).expanduser() for name in _PATH_VARIABLES if os.environ.get(name)}
        with environment_with({name: str(path.absolute()) for name, path in paths.items()}), chdir(self.copy.folder):
            yield
