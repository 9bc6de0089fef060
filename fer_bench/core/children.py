"""Child processes that end when this process does, even if it is killed outright."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def mortal_group() -> Iterator[int | None]:
    """A `process_group` for `subprocess.Popen`. All in it are killed when the block or this process ends.

    The group's leader waits for the end of a pipe, which the system closes when we die. Windows has no such groups.
    """
    if sys.platform == "win32":
        yield None
        return
    command = ["/bin/sh", "-c", "read line; kill -s KILL 0"]
    nowhere = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, process_group=0) as leader:
        try:
            yield leader.pid
        finally:
            # Closing the pipe would not do: a fork of this process holds it open too.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(leader.pid, signal.SIGKILL)
