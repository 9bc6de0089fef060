"""Importing the user's own code, here and on workers, exactly as the run found it."""

import importlib
import pkgutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from tempfile import TemporaryDirectory
from types import CodeType, ModuleType
from typing import Any
from unittest.mock import patch

from fer_bench.core.errors import USER_CODE_ERRORS, InputError, describe
from fer_bench.core.plugins import reads
from fer_bench.core.plugins.user_code import SourceFile, UserCode

# The run for which this process last imported each part's module.
_imported: dict[str, str] = {}


def is_import_path(name: str) -> bool:
    return ":" in name or "." in name


def module_of(path: str) -> str:
    module = path.partition(":")[0] if ":" in path else path.rpartition(".")[0]
    if module.partition(".")[0] == "__main__":
        raise InputError(f"workers cannot import '{path}'. Move it into a .py file of its own.")
    is_a_file = module.endswith(".py") and Path(module).is_file()
    if is_a_file or not all(part.isidentifier() for part in module.split(".")):
        raise InputError(f"'{path}' is not an import path. Write module:name, without folders or .py.")
    return module


def resolve(path: str) -> Any:
    """The object at `module:name` or `module.name`."""
    try:
        found = pkgutil.resolve_name(path)
    except USER_CODE_ERRORS as error:
        raise InputError(f"'{path}' cannot be imported. {describe(error)}") from None
    if not callable(found):
        raise InputError(f"'{path}' is not a class or a function. Write module:name.")
    return found


@contextmanager
def users_code() -> Iterator[None]:
    """Whatever the user's code raises inside becomes a message, with its file and line."""
    try:
        yield
    except InputError:
        raise
    except USER_CODE_ERRORS as error:
        raise InputError(describe(error)) from None


def activate(code: UserCode) -> None:
    """Import the code, and watch what it reads. Each run imports it afresh, since a module may keep what it read."""
    if _importer.run != code.run:
        end_run()
        _importer.run = code.run
    if _imported.get(code.module) == code.run:
        return
    if not code.is_sealed:
        reads.watch(code.owners)
    if code.files:
        _importer.add(code)
        try:
            # Bytecode is trusted by its file's size and second, so it can hide a quick edit of a helper.
            with patch.object(sys, "dont_write_bytecode", True):
                importlib.import_module(code.module)
        except USER_CODE_ERRORS as error:
            raise InputError(f"the module {code.module} cannot be imported. {describe(error)}") from None
    _imported[code.module] = code.run


def end_run() -> None:
    """Give the process its own modules back, and drop those that the user's code imported by a computed name."""
    global _importer
    opened = {name for inputs in reads.so_far().values() for name in inputs if name.endswith(".py")}
    for name, module in list(sys.modules.items()) if opened else ():
        if name != "__main__" and getattr(module, "__dict__", {}).get("__file__") in opened:
            del sys.modules[name]
    _importer.remove()
    _importer = _Importer()
    _imported.clear()
    reads.restart()
    importlib.invalidate_caches()


class _Loader(SourceFileLoader):
    """It runs the source that the run found, whatever the file or its bytecode hold by now."""

    def __init__(self, module: str, path: Path, content: bytes) -> None:
        super().__init__(module, str(path))
        self._content = content

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self._content, self.path)


@dataclass(eq=False)
class _Importer:
    """Serves one run's modules, also those that are imported late, from inside a function."""

    run: str = ""
    _files: dict[str, SourceFile] = field(default_factory=dict)
    _displaced: dict[str, ModuleType] = field(default_factory=dict)
    _folders: list[str] = field(default_factory=list)
    # Holds the files that this machine lacks.
    _copies: TemporaryDirectory[str] | None = None

    def add(self, code: UserCode) -> None:
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        self._look_in(code.folder)
        for module, file in code.files.items():
            if module in self._files:
                continue
            self._files[module] = file if file.root and Path(file.root, file.path).is_file() else self._copied(file)
            if file.path.endswith(".py") and module in sys.modules:
                self._displaced[module] = sys.modules.pop(module)
                # `from package import module` would find it there.
                parent, _, name = module.rpartition(".")
                if parent in sys.modules and parent not in code.files:
                    vars(sys.modules[parent]).pop(name, None)
            self._look_in(self._files[module].root, is_first=False)
        importlib.invalidate_caches()

    def remove(self) -> None:
        sys.modules.update(self._displaced)
        sys.meta_path[:] = [each for each in sys.meta_path if each is not self]
        for folder in self._folders:
            with suppress(ValueError):
                sys.path.remove(folder)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """`target` is given by `importlib.reload`, which wants the file as it is."""
        if target or (file := self._files.get(name)) is None or not file.path.endswith(".py"):
            return None
        place = Path(file.root, file.path)
        return spec_from_file_location(name, place, loader=_Loader(name, place, file.content))

    def _look_in(self, folder: str, is_first: bool = True) -> None:
        if folder not in self._folders and (is_first or folder not in sys.path):
            sys.path.insert(0 if is_first else len(sys.path), folder)
            self._folders.append(folder)

    def _copied(self, file: SourceFile) -> SourceFile:
        self._copies = self._copies or TemporaryDirectory(prefix="fer_bench_")
        path = Path(self._copies.name, file.path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.content)
        return file._replace(root=self._copies.name)


_importer = _Importer()
