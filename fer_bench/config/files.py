"""Reading and writing a sweep file, and changing it from the command line."""

import re
from importlib.resources import files
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.representer import SafeRepresenter

from fer_bench.core.errors import InputError, located, unknown
from fer_bench.core.own_files import COPY_FOLDER, COPY_SWEEP
from fer_bench.core.parameters import BareNone

MAX_BYTES = 2**20
MAX_DEPTH = 32
MAX_VALUES = 100_000

# In a sweep from Python a tuple is one value, where a list is a choice among several.
_TUPLE = "!tuple"


class _Constructor(SafeConstructor):
    pass


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> Node:
        must_stay_text = text == "None" and not isinstance(text, BareNone)
        return self.represent_scalar("tag:yaml.org,2002:str", str.__str__(text), "'" if must_stay_text else None)

    def represent_other(self, value: Any) -> Node:
        """NumPy's numbers as Python's, and anything else, such as a path, as text."""
        return self.represent_data(value.tolist() if hasattr(value, "tolist") else str(value))


_Constructor.add_constructor(_TUPLE, lambda self, node: tuple(self.construct_sequence(node, deep=True)))
_Representer.add_representer(tuple, lambda self, items: self.represent_sequence(_TUPLE, items))
_Representer.add_representer(str, _Representer.represent_text)
_Representer.add_multi_representer(str, _Representer.represent_text)
_Representer.add_multi_representer(object, _Representer.represent_other)


def built_in(folder: str = "") -> dict[str, Path]:
    """The built-in sweeps by name or, for "pipelines", the named pipelines."""
    root = Path(str(files("fer_bench.search_spaces")))
    return {path.stem: path for path in sorted((root / folder).glob("*.yaml"))}


def find_sweep(sweep: str) -> Path:
    """From a file, a built-in name or a results folder. A folder that has a built-in name is written ./NAME."""
    path = Path(sweep).expanduser()
    if path.is_file():
        return path
    if sweep in built_in():
        return built_in()[sweep]
    if path.is_dir():
        if (copy := path / COPY_FOLDER / COPY_SWEEP).is_file():
            return copy
        if any(path.glob("sweep.json*")):
            raise InputError(
                f"{path} holds results but no copy of their sweep, which releases before 0.3.0 did not keep. "
                f"Run the sweep file itself with --out {path}; that keeps the results and adds the copy."
            )
        raise InputError(f"{path} is a folder with no results. Give a sweep file, or the folder that `run` wrote.")
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"there is no sweep file {path}.")
    raise unknown("sweep", sweep, built_in())


def written_path(text: str) -> Path:
    """A path as a sweep file gives it, perhaps from Windows."""
    return Path(text.replace("\\", "/")).expanduser()


def as_yaml(content: Any) -> str:
    """What `parse_yaml` reads back as `content`, in the same order."""
    writer, text = YAML(typ="safe", pure=True), StringIO()
    writer.Representer, writer.width = _Representer, 120
    writer.representer.sort_base_mapping_type_on_output = False
    writer.dump(content, text)
    return text.getvalue()


def read_yaml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"it is above the limit of {MAX_BYTES // 2**20} MiB for a sweep file.")
    try:
        content = parse_yaml(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text. Save it as UTF-8.") from None
    if not isinstance(content, dict):
        raise InputError("a sweep file holds keys such as datasets, features and classifiers, and this has none.")
    return content


def parse_yaml(text: str) -> Any:
    """YAML 1.2, in which `1e-3` is a number. Aliases come back as copies."""
    # Parsing this many would take seconds.
    if len(re.findall(r"[,\n]\s*", text)) > MAX_VALUES:
        raise _too_many()
    parser = YAML(typ="safe", pure=True)
    parser.Constructor, parser.max_depth = _Constructor, MAX_DEPTH
    try:
        if (document := parser.compose(text)) is None:
            return None
        _check_and_mark(document)
        return _copied(parser.constructor.construct_document(document))
    except MaxDepthExceededError:
        raise _too_deep() from None
    except InputError:
        raise
    except (YAMLError, ValueError, TypeError) as error:
        raise InputError(_explained(error)) from None


def _too_deep() -> InputError:
    return InputError(f"it is nested deeper than the limit of {MAX_DEPTH} levels.")


def _too_many() -> InputError:
    return InputError(f"it holds more than the limit of {MAX_VALUES:,} values, with its aliases written out.")


def _explained(error: Exception) -> str:
    mark, problem = getattr(error, "problem_mark", None), str(getattr(error, "problem", None) or error)
    if "'\\t'" in problem:
        problem = "YAML is indented with spaces, not tabs"
    elif "escape" in problem:
        problem += "; write a path with backslashes in single quotes, or in none"
    elif "mapping values" in problem:
        problem += "; check the indentation, and start a title or a comment with #"
    return f"{f'line {mark.line + 1}: ' if mark else ''}not valid YAML: {problem.splitlines()[0]}."


def _check_and_mark(document: Node) -> None:
    """Apply the limits before any value is made, since a few aliases and merge keys can stand for billions."""
    pending, values, characters = [(document, 0)], 1, 0
    while pending:
        node, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise _too_deep()
        if isinstance(node, ScalarNode):
            characters += len(node.value)
            if node.value == "None" and not node.style:
                node.value = BareNone(node.value)
        else:
            inside = [each for pair in node.value for each in pair] if isinstance(node, MappingNode) else node.value
            pending += [(each, depth + 1) for each in inside]
            values += len(node.value)
        if values > MAX_VALUES:
            raise _too_many()
        if characters > MAX_BYTES:
            raise InputError(f"it is above the limit of {MAX_BYTES // 2**20} MiB, with its aliases written out.")


def _copied(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _copied(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_copied, value))
    return value if isinstance(value, str | int | float | None) else str(value)


def apply_setting(content: dict[str, Any], setting: str) -> None:
    """Apply `a.b.c=VALUE`. In a list, a key is an item's name or its position from 0."""
    keys, value = read_setting(setting)
    with located(f"--set {keys}"):
        _assigned(content, keys.split("."), value)


def read_setting(setting: str) -> tuple[str, Any]:
    """`KEY=VALUE`, or `KEY: VALUE` as it is pasted from a sweep file or a message."""
    parts = re.split("=|: ", setting, maxsplit=1)
    if len(parts) < 2 or not (keys := parts[0].strip()):
        raise InputError(f"--set {setting}: write KEY=VALUE, as in budget=50.")
    with located(f"--set {keys}"):
        if keys.count(".") > MAX_DEPTH:
            raise _too_deep()
        return keys, parse_yaml(parts[1])


def _assigned(node: Any, keys: list[str], value: Any) -> Any:
    if not keys:
        return value
    key, *rest = keys
    if isinstance(node, list):
        names = [_name_of(item) for item in node]
        if key not in names and not (key.isdigit() and int(key) < len(node)):
            raise unknown("item", key, names)
        for position, item in enumerate(node):
            if key in (names[position], str(position)):
                keyed_by_name = key == names[position] and not (isinstance(item, dict) and "name" in item)
                node[position] = _assigned(item, keys if keyed_by_name else rest, value)
        return node
    if isinstance(node, str):
        # A component's bare name, or else a data set's bare path.
        node = {key: None} if node == key else {"path": node}
    node = node if isinstance(node, dict) else {}
    node[key] = _assigned(node.get(key), rest, value)
    return node


def _name_of(item: Any) -> str:
    return str(item.get("name", next(iter(item), "")) if isinstance(item, dict) else item)
