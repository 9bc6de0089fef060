"""Gathering all that a sweep needs to run elsewhere, but for its faces: its keys, its code and its other files.

The sweep's folder, the working folder and the folders of the code all become one folder, the copy.
"""

import os
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from fer_bench.config.files import as_yaml, written_path
from fer_bench.core.own_files import COPY_LEDGER, COPY_SWEEP, is_our_file
from fer_bench.core.plugins import reads
from fer_bench.core.plugins.user_code import UserCode
from fer_bench.planning.own_reads import files_used, reads_of_watched
from fer_bench.planning.plan import Plan
from fer_bench.planning.sensitive import SECRET, holds_secret, is_secret_by_name, is_secret_setting, why_face_data
from fer_bench.results.schema import PartReads
from fer_bench.results.sweep_copy import Contents

MAX_BYTES = 200 * 2**20
MAX_FILES = 2000

_TOO_MUCH = f"a copy holds at most {MAX_BYTES // 2**20} MiB in {MAX_FILES:,} files"
_OUTSIDE = "it lies outside the folders of the sweep and its code"
# Where the files go that the sweep names outside its own folder.
_FROM_ELSEWHERE = "elsewhere"
_HEADING = """\
# The sweep as it last ran. `fer-bench run DIR --data NAME=PATH` runs it again, and runs the code beside it.
# To change it, use --set or copy this folder.
"""


class Belongings(NamedTuple):
    # By their paths in the copy.
    files: dict[str, bytes]
    contents: Contents


def belongings_of(plan: Plan) -> Belongings:
    """With what the user's parts have read so far."""
    spec, gathering = plan.spec, _Gathering(plan)
    for file in (file for code in plan.code for file in code.files.values()):
        gathering.keep(file.path, file.content)
    for written in dict.fromkeys(plan.named.files):
        gathering.add_named(written)
    gathering.left_out |= dict.fromkeys(plan.named.features_of_faces, "it holds features of the faces")
    for code, names in files_used(plan):
        for name in names:
            gathering.add_input(name, code)
    sweep = _HEADING + as_yaml(gathering.portable(spec.written))
    contents = Contents(
        left_out=gathering.left_out,
        needed=gathering.needed,
        rewritten=sorted(gathering.rewritten),
        datasets=[name for name, each in spec.datasets.items() if each.path],
        packages=packages_of(plan),
        parts_may_read=not all(code.is_sealed for code in plan.code),
        reads={key: _relocated(known, code, spec.folder) for key, known, code in reads_of_watched(plan)},
    )
    return Belongings({COPY_SWEEP: sweep.encode(), **gathering.files}, contents)


def packages_of(plan: Plan) -> dict[str, str]:
    return {"fer_bench": version("fer_bench")} | {
        name: each for code in plan.code for name, each in code.packages.items()
    }


class _Gathering:
    def __init__(self, plan: Plan) -> None:
        self.files: dict[str, bytes] = {}
        # As in `Contents`.
        self.left_out: dict[str, str] = {}
        self.needed: list[str] = []
        self.rewritten: set[str] = set()
        self._plan, self._folder, self._bytes = plan, plan.spec.folder, 0
        self._data = [Path(each.path).resolve() for each in plan.spec.datasets.values() if each.path]
        self._named: list[Path] = []
        # Paths in the copy: by what the sweep writes for a file outside its folder, and by the file that a part read.
        self._moved: dict[str, str] = {}
        self._read: dict[Path, str] = {}

    def keep(self, path: str, content: bytes) -> None:
        if self.files.get(path) == content:
            return
        if path in self.files or path in (COPY_SWEEP, COPY_LEDGER):
            self.left_out[path] = "another file has the same path"
        elif not self._has_room(len(content)):
            self.left_out[path] = _TOO_MUCH
        elif holds_secret(content):
            self.left_out[path] = SECRET
        else:
            self.files[path] = content
            self._bytes += len(content)

    def add_named(self, written: str) -> None:
        """A file or folder that fer_bench itself reads, and knows by its content."""
        source, path = self._folder / written_path(written), written_path(written)
        if path.is_absolute() or ".." in path.parts:
            path = Path(
                _FROM_ELSEWHERE, str(len(self._moved) + 1), path.name if source.is_file() else source.resolve().name
            )
            self._moved[written] = path.as_posix()
        self._named.append(source.resolve())
        # A sweep may lie in its data set's folder, with these files beside it.
        data = [each for each in self._data if not self._folder.resolve().is_relative_to(each)]
        for file in sorted(source.rglob("*")) if source.is_dir() else [source]:
            if file.is_file() and not is_secret_by_name(inside := file.relative_to(source)):
                self._add(file, (path / inside).as_posix(), data)
        if source.is_file() and path.as_posix() not in self.files:
            self.needed.append(path.as_posix())

    def add_input(self, name: str, code: UserCode) -> None:
        """`name` is as `reads` gives it."""
        if reads.is_variable(name):
            self.left_out[name] = "it is an environment variable"
        file = Path(name)
        # Unlike `Path.is_file`, it takes text from the code that is too long to be a path.
        if not (reads.is_file(name) and os.path.isfile(file)):  # noqa: PTH113
            return
        if is_our_file(file.absolute()) or any(map(file.resolve().is_relative_to, self._named)):
            return
        if not (paths := _paths_in_copy(file, code, self._folder)):
            self.left_out[name] = _OUTSIDE
        for path in paths:
            self._read.setdefault(file, path)
            if is_secret_by_name(Path(path, file.resolve().name)):
                self.left_out[path] = SECRET
            else:
                self._add(file, path, self._data)

    def portable(self, value: Any, key: str = "") -> Any:
        """Keys of the sweep, with import paths for its Python objects, with no secret, and with paths in the copy."""
        objects = self._plan.named.objects
        if isinstance(value, Mapping):
            return {objects.get(id(name), name): self.portable(each, str(name)) for name, each in value.items()}
        if isinstance(value, list | tuple):
            items = [self.portable(each, key) for each in value]
            return items if isinstance(value, list) else tuple(items)
        if not isinstance(value, str):
            return objects.get(id(value), value)
        if is_secret_setting(key, value):
            self.left_out[f"the value of {key}"] = f"{SECRET}. The result files still hold every option"
            return "left out"
        return self._moved.get(value) or self._in_place_of(value) or value

    def _in_place_of(self, option: str) -> str | None:
        """For the absolute path of a file that a part read, or of a folder with such a file."""
        for file, path in self._read.items() if Path(option).is_absolute() else ():
            if file.is_relative_to(option) and (depth := len(file.relative_to(option).parts)) < len(Path(path).parts):
                self.rewritten.add(option)
                return path.rsplit("/", depth)[0]
        return None

    def _add(self, file: Path, path: str, data: list[Path]) -> None:
        kept = self._plan.copied_files
        try:
            if file not in kept:
                if reason := why_face_data(file, data) or (not self._has_room(file.stat().st_size) and _TOO_MUCH):
                    self.left_out[path] = reason
                    return
                kept[file] = file.read_bytes()
            self.keep(path, kept[file])
        except OSError as error:
            self.left_out[path] = f"it could not be read ({error.strerror})"

    def _has_room(self, size: int) -> bool:
        return self._bytes + size <= MAX_BYTES and len(self.files) < MAX_FILES


def _paths_in_copy(file: Path, code: UserCode, sweep_folder: Path) -> list[str]:
    """Where the code will look for it. An absolute path was most likely made from the place of one of its modules."""

    def relative_to(roots: Iterable[Path]) -> list[str]:
        # A link that leads out of a folder is not in it.
        holding = (root for root in roots if file.resolve().is_relative_to(root.resolve()))
        paths = (Path(os.path.relpath(file, root)) for root in holding)
        return [path.as_posix() for path in paths if ".." not in path.parts]

    if not file.is_absolute():
        return relative_to([Path.cwd()])
    roots = sorted({Path(each.root) for each in code.files.values() if each.root}, reverse=True)
    return relative_to(roots) or relative_to([sweep_folder, Path.cwd()])[:1]


def _relocated(known: PartReads, code: UserCode, sweep_folder: Path) -> PartReads:
    """What was absent or written is no input, and the next run finds out about it for itself."""
    inputs = {}
    for name, state in known.inputs.items():
        if state not in (reads.ABSENT, reads.WRITTEN):
            paths = _paths_in_copy(Path(name), code, sweep_folder) if reads.is_file(name) else []
            inputs[reads.file_input(paths[0]) if paths else name] = state
    return PartReads(edition=known.edition, inputs=inputs)
