"""Keeping standard output for data."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

_STDOUT, _STDERR = 1, 2


@contextmanager
def prints_to_stderr() -> Iterator[None]:
    """Send to standard error what Ray or a user's code prints, be it from Python, native code or a child process."""
    sys.stdout.flush()
    kept = os.dup(_STDOUT)
    os.dup2(_STDERR, _STDOUT)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        # A logger made earlier may still hold the real stream.
        sys.stdout.flush()
        os.dup2(kept, _STDOUT)
        os.close(kept)
