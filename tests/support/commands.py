"""Running `fer-bench`, in this process or in a new one."""

import io
import json
import logging
import signal
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

from fer_bench.cli import main

COMMAND = [sys.executable, "-m", "fer_bench"]


class Ended(NamedTuple):
    status: int
    out: str
    err: str


def fer_bench(*arguments):
    """Any exception that the command lets through fails the test, as its traceback would fail the user."""
    out, err, logger = io.StringIO(), io.StringIO(), logging.getLogger("fer_bench")
    with (
        patch.object(sys, "argv", ["fer-bench", *map(str, arguments)]),
        patch.object(signal, "signal"),
        patch.multiple(logger, handlers=[], propagate=True),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as end:
            code = end.code
    if isinstance(code, str):
        return Ended(1, out.getvalue(), err.getvalue() + code)
    return Ended(code or 0, out.getvalue(), err.getvalue())


def output(*arguments):
    ended = fer_bench(*arguments)
    assert ended.status == 0, ended.err
    return ended.out


def rows(*arguments):
    return json.loads(output(*arguments, "--format", "json"))


def refusal(*arguments):
    ended = fer_bench(*arguments)
    assert ended.status != 0, ended.out
    return ended.err


def start(*arguments, prefix=(), **options):
    command = [*prefix, *COMMAND, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def finish(process, seconds=300):
    try:
        out, err = process.communicate(timeout=seconds)
    except subprocess.TimeoutExpired:
        process.terminate()
        raise
    assert "Traceback" not in err, err
    return Ended(process.returncode, out, err)


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "the awaited moment never came"
        time.sleep(0.05)
    return found
