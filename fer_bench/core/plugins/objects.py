"""Giving a function or class from a notebook or script an import path, by which workers can have it too."""

import dis
import json
import pickle
import re
import sys
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

from fer_bench.core.cache import fingerprint
from fer_bench.core.errors import InputError, describe
from fer_bench.core.plugins.reach import COMPUTED_IMPORT
from fer_bench.core.plugins.user_code import CodeFinder, SourceFile, UserCode

_MODULE_PREFIX = "python_object_"


class PackedObject(NamedTuple):
    # A module that holds the object's pickle. Its name changes only with the object's code and the values that it uses.
    module: str
    content: bytes
    path: str
    # The modules that the object refers to, which are not in the pickle; those that the code in the pickle was
    # written in; and the names that this code uses.
    modules: list[str]
    homes: set[str]
    names: set[str]

    def code(self, finder: CodeFinder) -> UserCode:
        """The pickle is no part of its `source`, since it holds line numbers. The module's name stands for it."""
        code = finder.code(self.module, self.modules)
        code.files[self.module] = SourceFile("", f"{self.module}.py", self.content)
        code.source = code.source or fingerprint(code.packages)
        code.names |= self.names
        if not self.names.isdisjoint(("import_module", "__import__")):
            code.names.add(COMPUTED_IMPORT)
        code.owners |= {str(home).partition(".")[0] for home in self.homes}
        return code


class _CodePickler(cloudpickle.Pickler):
    """Leaves out what differs from one start of a notebook to the next, such as line numbers. It is never loaded."""

    def __init__(self, file: BytesIO) -> None:
        super().__init__(file)
        self.modules, self.homes, self.names = set[str](), set[str](), set[str]()

    def persistent_id(self, value: Any) -> int | None:
        """Text as a number, because a pickle would also tell whether equal strings are one object."""
        return int(fingerprint(value), 16) if type(value) is str else None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            self.modules.update(_imports(value))
            self.names.update(value.co_names)
            return tuple, ((value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_argcount),)
        reduced = super().reducer_override(value)
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif isinstance(value, FunctionType | type):
            (self.modules if reduced is NotImplemented else self.homes).add(value.__module__)
        return reduced


def _imports(code: CodeType) -> Iterator[str]:
    """What a function imports as it runs."""
    module = ""
    for step in dis.get_instructions(code):
        if step.opname == "IMPORT_NAME":
            yield (module := step.argval)
        elif step.opname == "IMPORT_FROM":
            yield f"{module}.{step.argval}"


def import_path_of(value: Any) -> str | None:
    """Where another process can import `value` from, if it can."""
    module, name = sys.modules.get(getattr(value, "__module__", "")), getattr(value, "__qualname__", "")
    if module and module.__name__ != "__main__" and getattr(module, name, None) is value:
        return f"{module.__name__}:{name}"
    return None


def packed(value: Any) -> PackedObject:
    named = getattr(value, "func", value)
    name = re.sub(r"\W", "", getattr(named, "__name__", type(named).__name__))
    pickler = _CodePickler(essence := BytesIO())
    try:
        pickler.dump(value)
        content = cloudpickle.dumps(value)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"{name} cannot be sent to workers. {describe(error)}") from None
    module = f"{_MODULE_PREFIX}{fingerprint(essence.getvalue().hex())[:12]}"
    modules = sorted(pickler.modules - {"__main__", "cloudpickle.cloudpickle"})
    about = json.dumps([modules, sorted(map(str, pickler.homes)), sorted(pickler.names)])
    source = f"# {about}\nimport pickle\nglobals()[{name!r}] = pickle.loads({content!r})\n"
    return _from_module(f"{module}:{name}", source.encode())


def unpacked(path: str, folder: Path) -> PackedObject | None:
    """The object at an import path that `packed` gave, if its module was saved in `folder`."""
    file = folder / f"{path.partition(':')[0]}.py"
    if not (path.startswith(_MODULE_PREFIX) and file.is_file()):
        return None
    try:
        return _from_module(path, file.read_bytes())
    except (ValueError, TypeError):
        raise InputError(f"{file} is damaged. Get it again.") from None


def _from_module(path: str, content: bytes) -> PackedObject:
    """Its first line lists what the pickle refers to."""
    modules, homes, names = json.loads(content.partition(b"\n")[0].removeprefix(b"# "))
    return PackedObject(path.partition(":")[0], content, path, modules, set(homes), set(names))
