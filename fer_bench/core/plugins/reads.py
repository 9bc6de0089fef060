"""Watching what the user's code reads in this process: files, folders' lists and environment variables.

What is seen is kept until the next run, because a part may read a file once and use it in many jobs.
"""

import hashlib
import os
import sys
import sysconfig
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any, TypeAlias

from fer_bench.core.cache import cache_folder, fingerprint

# The state of each input, by its name: a path as it was opened, $VARIABLE, or the reason why more may be read.
Inputs: TypeAlias = dict[str, str]
# By the top package whose code read them.
Reads: TypeAlias = dict[str, Inputs]

# States that are no hash. A file that is only the code's own output is no input.
ABSENT, WRITTEN, UNKNOWN = "absent", "written", "unknown"

_FILE_EVENTS = {"open", "os.listdir", "os.scandir", "sqlite3.connect", "ctypes.dlopen"}
_PROGRAM_EVENTS = {"subprocess.Popen", "os.system", "os.posix_spawn"}
_EVENTS = {*_FILE_EVENTS, *_PROGRAM_EVENTS, "socket.connect", "tempfile.mkdtemp"}
# The modules that lie between a caller and such an event.
_GO_BETWEENS = {__name__, "os", "subprocess", "collections.abc", "_collections_abc"}
_NOT_THE_USERS = {"fer_bench", *sys.stdlib_module_names}
_IMPORTERS = ("importlib", "_frozen_importlib")
_NO_DATA = ("/dev", "/etc", "/proc", "/sys", sysconfig.get_path("stdlib"), str(Path(__file__).parents[2]))

_watched: set[str] = set()
_reads: Reads = {}
# As the run found them, before any of the user's code could set one.
_variables: dict[str, str] = {}
# How often watched code has written each file that it did not read first.
_writings = Counter[str]()
# The temporary folders that watched code has made.
_scratch: set[Path] = set()
_thread = threading.local()


def restart() -> None:
    _watched.clear()
    _reads.clear()
    _writings.clear()
    _scratch.clear()
    _variables.clear()
    _variables.update(os.environ)


def watch(packages: Iterable[str]) -> None:
    _install_hooks()
    _watched.update(packages)


def so_far() -> Reads:
    return {package: dict(inputs) for package, inputs in list(_reads.items())}


def absorb(seen: Reads) -> None:
    """Take what another process read on this one's behalf as read here."""
    for package, inputs in seen.items():
        for name, found in inputs.items():
            _note({package}, name, found)


def is_variable(name: str) -> bool:
    return name.startswith("$")


def is_file(name: str) -> bool:
    return name.startswith("./") or Path(name).is_absolute()


def file_input(path: str | Path) -> str:
    """A path's name among inputs. A relative one stays so, since a run from elsewhere would read another file."""
    return str(Path(path)) if Path(path).is_absolute() else f"./{Path(path)}"


def state(name: str) -> str:
    """A hash of a file's content, of the names in a folder, or of a variable's value."""
    if is_variable(name):
        return fingerprint(_variables.get(name[1:]))
    with suppress(OSError, ValueError):
        if (path := Path(name).absolute()).is_dir():
            return fingerprint(sorted({each.name for each in path.iterdir()} - {"__pycache__"}))
        if path.exists():
            status = path.stat()
            stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            return _content_digest(path, stamp) if path.is_file() else UNKNOWN
    return ABSENT


def is_installed(path: str | Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)


@lru_cache(maxsize=4096)
def _content_digest(path: Path, stamp: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


@cache
def _install_hooks() -> None:
    """Python has no audit event for reading a variable, so `os.environ` itself is made to tell."""

    class WatchedVariables(type(os.environ)):  # type: ignore[misc]
        def __getitem__(self, name: str) -> str:
            if _watched and _is_called_directly():
                _note(_callers(), f"${name}", state(f"${name}"))
            return super().__getitem__(name)

    os.environ.__class__ = WatchedVariables
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not _watched or getattr(_thread, "is_noting", False):
        return
    _thread.is_noting = True
    try:
        if callers := _callers():
            if event in _FILE_EVENTS:
                _note_file(callers, event, arguments)
            elif event == "tempfile.mkdtemp":
                _scratch.add(Path(os.fsdecode(arguments[0])).absolute())
            elif event == "socket.connect":
                _note(callers, "it uses the network", UNKNOWN)
            elif _is_called_directly():
                _note(callers, "it runs another program", UNKNOWN)
    finally:
        _thread.is_noting = False


def _note_file(callers: set[str], event: str, arguments: tuple[Any, ...]) -> None:
    if not isinstance(arguments[0], str | bytes | os.PathLike):
        return
    if event in ("os.listdir", "os.scandir") and _module_of(sys._getframe(2)).startswith(_IMPORTERS):
        return
    name = os.fsdecode(arguments[0])
    path = Path(name).absolute()
    if is_installed(path) or any(path.is_relative_to(folder) for folder in (*_NO_DATA, str(cache_folder()))):
        return
    if not _scratch.isdisjoint((path, *path.parents)):
        return
    if path.parent.name == "__pycache__":
        # Reading a module's bytecode is reading the module. Other files there are made from it too.
        with suppress(ValueError):
            _note(callers, source := source_from_cache(name), state(source))
        return
    if event == "open" and arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
        _note_writing(callers, file_input(name))
    elif _writings[name := file_input(name)] < 2:
        _note(callers, name, state(name))


def _note_writing(callers: set[str], name: str) -> None:
    """A file that is written once and then read, as default settings are, is an input, since the user may edit it."""
    for package in callers:
        inputs = _reads.setdefault(package, {})
        if name not in inputs or _writings[name]:
            inputs[name] = WRITTEN
    _writings[name] += any(_reads[package][name] == WRITTEN for package in callers)


def _note(callers: set[str], name: str, found: str) -> None:
    for package in callers:
        inputs = _reads.setdefault(package, {})
        if inputs.get(name, WRITTEN) == WRITTEN:
            inputs[name] = found
        elif found not in (WRITTEN, inputs[name]):
            inputs[name] = UNKNOWN


def _callers() -> set[str]:
    """The watched packages on whose behalf this thread runs now.

    A script that started the sweep is none, though it may hold a part too. Nor is what a library reads on import.
    """
    inside_ours, outside_ours, met_ours = set[str](), set[str](), False
    for frame in _frames():
        top = (module := _module_of(frame)).partition(".")[0]
        if top == "fer_bench" and module != __name__:
            inside_ours, met_ours = inside_ours | outside_ours, True
        elif top in _watched:
            outside_ours.add(top)
        elif frame.f_code.co_name == "<module>" and is_installed(frame.f_code.co_filename) and not outside_ours:
            return set()
    return inside_ours if met_ours or threading.current_thread() is threading.main_thread() else outside_ours


def _is_called_directly() -> bool:
    """Libraries read variables and start programs for their own ends, such as counting cores."""
    caller = next((frame for frame in _frames() if _module_of(frame) not in _GO_BETWEENS), None)
    if caller is None or (top := _module_of(caller).partition(".")[0]) in _NOT_THE_USERS:
        return False
    return top in _watched or not is_installed(caller.f_code.co_filename)


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))
