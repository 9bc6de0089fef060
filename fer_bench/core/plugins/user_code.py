"""Finding all the code behind one of the user's parts, without running any: its own files, and installed packages."""

import ast
import re
import secrets
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import distribution, packages_distributions, version
from pathlib import Path
from typing import NamedTuple

from fer_bench.core.cache import fingerprint
from fer_bench.core.plugins import reach
from fer_bench.core.plugins.reads import is_installed

# What most parts import. Looking a package up among all that are installed takes a good part of a second.
_OUR_PACKAGES = {"sklearn": "scikit-learn"} | {each: each for each in ("fer_bench", "numpy", "scipy", "optuna")}
_FILE_NAME = re.compile(r"[^\n\0]{1,200}\.[A-Za-z]\w{0,11}")


class SourceFile(NamedTuple):
    # The folder that its top package is in, and its path from there.
    root: str
    path: str
    content: bytes


@dataclass
class UserCode:
    """A module with all that it imports, as one run found them."""

    module: str
    # Tells this run from others, and says where it looks for modules first.
    run: str
    folder: str
    # What is not installed, by module name; and the versions of what is, by top package.
    files: dict[str, SourceFile] = field(default_factory=dict)
    packages: dict[str, str] = field(default_factory=dict)
    # The modules that the files import from elsewhere, the names that they use, and their texts that look like paths.
    imports: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    paths: set[str] = field(default_factory=set)
    # The top packages whose code counts as the part's own while it runs.
    owners: set[str] = field(default_factory=set)
    # What tells this version of the code from others.
    source: str = ""

    @property
    def files_digest(self) -> str:
        return fingerprint({file.path: file.content.hex() for file in self.files.values()})

    @cached_property
    def is_sealed(self) -> bool:
        """Whether it has no means to read anything, so that its code and its options are all that it depends on."""
        return reach.is_sealed(self.imports, self.names)

    @property
    def place(self) -> str:
        return self.files[self.module].root if self.module in self.files else ""


class CodeFinder:
    """Of one run, which reads each file once. Modules are looked for in `folder` first."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._run = str(folder.absolute()), secrets.token_hex(8)
        self._contents: dict[Path, bytes] = {}

    def code(self, module: str, imports: Iterable[str] | None = None) -> UserCode:
        """`imports` are given for a module that has no file."""
        code, seen = UserCode(module, self._run, self._folder), set[str]()
        waiting = [module] if imports is None else list(imports)
        while waiting:
            if (name := waiting.pop()) not in seen:
                seen.add(name)
                waiting += self._add(name, code)
        top = module.partition(".")[0]
        code.owners = {top, *(name.partition(".")[0] for name in code.files)}
        if code.files:
            code.source = f"{code.files_digest} {fingerprint(code.packages)[:8]}"
        elif top != "fer_bench":
            code.source = code.packages.get(top, "")
        return code

    def _add(self, module: str, code: UserCode) -> list[str]:
        """Returns the modules that importing it imports."""
        top, *inner = module.split(".")
        spec = None if top in (*sys.stdlib_module_names, *_OUR_PACKAGES, "__main__") else self._top_spec(top)
        if top in _OUR_PACKAGES:
            code.packages[top] = version(_OUR_PACKAGES[top])
        elif spec and top not in code.packages and (installed := self._version(spec)):
            code.packages[top] = installed
        if spec is None or top in code.packages:
            code.imports.add(module)
            return []
        for name in inner:
            spec = spec and _found_in(spec.submodule_search_locations or [], name)
        parents = [module.rpartition(".")[0]] if inner else []
        if spec is None or not spec.origin:
            return parents
        path = Path(spec.origin).absolute()
        root = path.parents[len(inner) + (spec.submodule_search_locations is not None)]
        if path not in self._contents:
            self._contents[path] = path.read_bytes()
        code.files[module] = SourceFile(str(root), path.relative_to(root).as_posix(), self._contents[path])
        package = module if spec.submodule_search_locations is not None else module.rpartition(".")[0]
        return [*parents, *_scanned(code.files[module], package, code)]

    def _top_spec(self, top: str) -> ModuleSpec | None:
        beside = _found_in([self._folder], top)
        elsewhere = (finder.find_spec(top, None) for finder in sys.meta_path if hasattr(finder, "find_spec"))
        found = [beside, *elsewhere, getattr(sys.modules.get(top), "__spec__", None)]
        # A plain folder is a package only if there is no other of its name.
        with_source = (each for each in found if each and each.origin and Path(each.origin).is_file())
        return next(with_source, None) or next((each for each in found if each and not each.origin), None)

    def _version(self, spec: ModuleSpec) -> str:
        """Empty unless it is installed. An editable install is not: its files count."""
        path = Path(spec.origin or next(iter(spec.submodule_search_locations or ()), "."))
        root = path.parents[1] if path.name == "__init__.py" else path.parent
        if not is_installed(root) and not any(root.glob("*.dist-info/RECORD")):
            return ""
        versions = []
        for package in map(distribution, sorted(set(self._distributions.get(spec.name, ())))):
            if not is_installed(root) and not root.samefile(str(package.locate_file(""))):
                continue
            versions.append(package.version)
            if package.read_text("direct_url.json"):
                # It came from a folder or a repository, whose owner installs it again under the same version.
                own = (file for file in package.files or () if file.parts[0] in (spec.name, path.name))
                versions.append(fingerprint(sorted(file.hash.value for file in own if file.hash))[:8])
        return " ".join(versions)

    @cached_property
    def _distributions(self) -> Mapping[str, list[str]]:
        return packages_distributions()


def _found_in(folders: Iterable[str], name: str) -> ModuleSpec | None:
    return PathFinder.find_spec(name, list(folders)) if name else None


def _scanned(file: SourceFile, package: str, code: UserCode) -> Iterator[str]:
    """Notes the file's names and paths in `code`, and gives what it imports, in functions too."""
    try:
        nodes = list(ast.walk(ast.parse(file.content)))
    except (SyntaxError, ValueError):
        # It is compiled, or importing it will say what is wrong. Like any library, it may read something.
        code.imports.add(file.path)
        return
    for node in nodes:
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                above = package.split(".")[: package.count(".") + 2 - level] if level else []
                yield from (".".join(filter(None, [*above, module, alias.name])) for alias in names)
                code.names |= {alias.name for alias in names}
            case ast.Call(ast.Name("import_module" | "__import__") | ast.Attribute(_, "import_module"), arguments):
                match arguments:
                    case [ast.Constant(str(name))] if not name.startswith("."):
                        yield name
                    case _:
                        code.names.add(reach.COMPUTED_IMPORT)
            case ast.Attribute(ast.Name(owner) | ast.Attribute(_, owner), name):
                code.names |= {name, f"{owner}.{name}"}
            case ast.Name(name) | ast.Attribute(_, name):
                code.names.add(name)
            case ast.Constant(str(text)) if _FILE_NAME.fullmatch(text):
                code.paths |= {text, str(Path(file.root, file.path).parent / text)}
