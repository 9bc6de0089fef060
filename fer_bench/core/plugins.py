"""The user's own code: importing it, telling when it has changed, and carrying it to workers."""

import ast
import importlib
import importlib.util
import pkgutil
import sys
from collections.abc import Iterator
from functools import cache
from importlib.metadata import packages_distributions, version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from unittest.mock import patch

from fer_bench.core.cache import fingerprint
from fer_bench.core.errors import USER_CODE_ERRORS, InputError, describe

_INSTALL_FOLDERS = {"site-packages", "dist-packages"}
# The digest of each local module as this process last imported it.
_imported: dict[str, str] = {}
_copies: list[TemporaryDirectory[str]] = []


class LocalCode(NamedTuple):
    """A module that is not installed, with the local modules that it imports, by path under `root`."""

    module: str
    root: str
    files: dict[str, bytes]

    @property
    def digest(self) -> str:
        return fingerprint({name: source.hex() for name, source in self.files.items()})


def is_import_path(name: str) -> bool:
    return ":" in name or "." in name


def resolve(path: str) -> Any:
    """The object at `module:name` or `module.name`."""
    try:
        found = pkgutil.resolve_name(path)
    except USER_CODE_ERRORS as error:
        raise InputError(f"'{path}' cannot be imported. {describe(error)}") from None
    if not callable(found):
        raise InputError(f"'{path}' is not a class or a function. Write module:name.")
    return found


def locate(path: str, folder: Path) -> LocalCode | str:
    """The source behind an import path, looked for in `folder` first; if installed, its version."""
    module = path.partition(":")[0] if ":" in path else path.rpartition(".")[0]
    top = module.partition(".")[0]
    if top == "__main__":
        raise InputError(f"workers cannot import '{path}'. Move it into a .py file of its own.")
    if not all(part.isidentifier() for part in module.split(".")):
        raise InputError(f"'{path}' is not an import path. Write module:name, without folders or .py.")
    if top == "fer_bench" or top in sys.stdlib_module_names:
        return ""
    roots = [folder.absolute()]
    if (spec := importlib.util.find_spec(top)) and spec.origin and not _INSTALL_FOLDERS & {*Path(spec.origin).parts}:
        roots.append(Path(spec.origin).parents[bool(spec.submodule_search_locations)])
    for root in roots:
        if _source_of(module, root):
            files: dict[str, bytes] = {}
            _collect(module, root, files)
            return LocalCode(module, str(root), files)
    return " ".join(version(name) for name in _distributions().get(top, []))


def activate(code: LocalCode) -> None:
    """Import exactly this source: from its own folder if that is here and unchanged, else from a copy."""
    if _imported.get(code.module) == code.digest:
        return
    root = Path(code.root)
    if not all((root / name).is_file() and (root / name).read_bytes() == data for name, data in code.files.items()):
        _copies.append(TemporaryDirectory(prefix="fer_bench_"))
        root = Path(_copies[-1].name)
        for name, data in code.files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(data)
    for name in code.files:
        sys.modules.pop(name.removesuffix(".py").removesuffix("/__init__").replace("/", "."), None)
    sys.path[:] = [str(root), *(each for each in sys.path if each != str(root))]
    importlib.invalidate_caches()
    # Bytecode is trusted by its file's size and second, so it can hide a quick edit.
    with patch.object(sys, "dont_write_bytecode", True):
        try:
            importlib.import_module(code.module)
        except USER_CODE_ERRORS as error:
            raise InputError(f"the module {code.module} cannot be imported. {describe(error)}") from None
    _imported[code.module] = code.digest


@cache
def _distributions() -> Any:
    return packages_distributions()


def _source_of(module: str, root: Path) -> Path | None:
    base = root.joinpath(*module.split("."))
    return next((each for each in (base / "__init__.py", base.with_suffix(".py")) if each.is_file()), None)


def _collect(module: str, root: Path, files: dict[str, bytes]) -> None:
    if "." in module:
        _collect(module.rpartition(".")[0], root, files)
    path = _source_of(module, root)
    if path is None or module == "fer_bench" or module.startswith("fer_bench."):
        return
    if (name := path.relative_to(root).as_posix()) not in files:
        files[name] = path.read_bytes()
        for imported in _imports(path, list(path.relative_to(root).parent.parts)):
            _collect(imported, root, files)


def _imports(path: Path, package: list[str]) -> Iterator[str]:
    try:
        tree = ast.parse(path.read_bytes(), path.name)
    except SyntaxError as error:
        raise InputError(f"{path} cannot be imported. {describe(error)}") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = package[: len(package) - node.level + 1] if node.level else []
            yield from (".".join(filter(None, [*parent, node.module, alias.name])) for alias in node.names)
