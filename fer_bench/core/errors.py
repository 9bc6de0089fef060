"""Errors that the user can fix, and the wording they share."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

# What the user's code can raise that must end only its own part of the work.
USER_CODE_ERRORS = (Exception, SystemExit)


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
    if isinstance(error, SystemExit):
        return f"its code called sys.exit({'' if error.code is None else repr(error.code)})"
    return f"{type(error).__name__}: {error}"


def printable(text: str) -> str:
    """With control characters spelled out, so that a name cannot steer a terminal or break a line."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)
