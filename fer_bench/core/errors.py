"""Errors that the user can fix, and the wording they share."""

import re
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import PurePath
from traceback import walk_tb
from types import FrameType

# What the user's code can raise that must end only its own part of the work.
USER_CODE_ERRORS = (Exception, SystemExit)

# A line in one of these is no help to the user: it is ours, or of a library through which we call their code.
_NOT_THE_USERS = {"fer_bench", "sklearn", "scipy", "numpy", "joblib", "optuna", "ray", *sys.stdlib_module_names}


class InputError(ValueError):
    """Bad input. The command line prints the message alone, with no traceback."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the near match if there is one."""
    spellings = {choice.lower(): choice for choice in known}
    near = get_close_matches(str(name).lower(), spellings, n=1)
    hint = f"Did you mean '{spellings[near[0]]}'? " if near else ""
    choices = f"Choose from: {', '.join(spellings.values())}." if spellings else "There are none."
    return InputError(f"unknown {kind} '{name}'. {hint}{choices}")


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put the key, file or row in front of any input error raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def some(names: Collection[str], most: int = 3) -> str:
    ordered = sorted(names) if isinstance(names, set) else list(names)
    return ", ".join(ordered[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def describe(error: BaseException) -> str:
    """With the file and line, if it rose in the user's code or in something that their code called."""
    if isinstance(error, SystemExit):
        return f"its code called sys.exit({'' if error.code is None else repr(error.code)}){_users_line(error)}"
    return f"{type(error).__name__}: {error}{_users_line(error)}"


def _users_line(error: BaseException) -> str:
    """The last line to run in a file that is not installed, or else in the installed package that we called."""
    lines = [(frame, line) for frame, line in walk_tb(error.__traceback__) if _package(frame) not in _NOT_THE_USERS]
    if not lines:
        return ""
    local = [(frame, line) for frame, line in lines if not _is_installed(frame)]
    frame, line = (local or [each for each in lines if _package(each[0]) == _package(lines[0][0])])[-1]
    # From its package down, so that the text is the same on a worker that has a copy.
    parts = PurePath(frame.f_code.co_filename).parts
    depth = frame.f_globals.get("__name__", "").count(".") + 1 + (parts[-1:] == ("__init__.py",))
    return f" ({'/'.join(parts[-depth:])}, line {line})"


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _is_installed(frame: FrameType) -> bool:
    folders = PurePath(frame.f_globals.get("__file__") or frame.f_code.co_filename).parts
    return "site-packages" in folders or "dist-packages" in folders


def printable(text: str) -> str:
    """With control characters spelled out, so that a name cannot steer a terminal or break a line."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)
