"""Running a command or a module as a user would, and measuring its time and memory."""

import io
import json
import os
import resource
import runpy
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from threading import Event, Thread
from typing import Any, NamedTuple
from unittest.mock import patch

import psutil

from benchmarks.harness import Data, scratch
from fer_bench.results.schema import Record
from fer_bench.results.store import Store


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    # The process's resident bytes, ten times a second.
    memory: list[int]
    output: str


class Workspace(NamedTuple):
    """A temporary folder with an empty cache, and the processes that run in it.

    At the tiny size they run in this process and start no workers, since starting would be nearly all of their time.
    """

    folder: Path
    data: Data

    def module(self, name: str, *arguments: object) -> Usage:
        """As `python -m NAME ARGUMENTS`."""
        words = [name, *map(str, arguments)]
        started, cpu_started = time.perf_counter(), cpu_seconds_so_far()
        with patch.dict(os.environ, FER_BENCH_CACHE=str(self.folder / "cache")):
            memory, output = (_in_this_process if self.data.is_tiny else _in_new_process)(words)
        return Usage(time.perf_counter() - started, cpu_seconds_so_far() - cpu_started, memory, output)

    def command(self, *arguments: object) -> Usage:
        return self.module("fer_bench", *arguments)

    def workers(self, count: int) -> int:
        return self.data.size(count, tiny=0)

    def sweep_file(self, sweep: dict[str, Any]) -> Path:
        (path := self.folder / "sweep.yaml").write_text(json.dumps(sweep))
        return path

    def run(self, sweep: dict[str, Any], workers: int = 0, out: str = "out") -> tuple[Usage, list[Record]]:
        """`fer-bench run`, with its results in the subfolder `out`."""
        usage = self.command("run", self.sweep_file(sweep), "--workers", workers, "--out", self.folder / out)
        store = Store(self.folder / out)
        return usage, [store.record(job_id) for job_id in store.sweep().job_ids]


@contextmanager
def workspace(data: Data) -> Iterator[Workspace]:
    with scratch() as folder:
        yield Workspace(folder, data)


def cpu_seconds_so_far() -> float:
    """Of this process, and of its children that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _in_new_process(words: Sequence[str]) -> tuple[list[int], str]:
    pipe = subprocess.PIPE
    with (
        subprocess.Popen([sys.executable, "-m", *words], stdout=pipe, stderr=pipe, text=True) as child,
        _memory_of(child.pid) as memory,
    ):
        output, errors = child.communicate()
    if child.returncode:
        raise SystemExit(f"{' '.join(words)} failed:\n{errors}")
    return memory, output


def _in_this_process(words: Sequence[str]) -> tuple[list[int], str]:
    with (
        patch.object(sys, "argv", list(words)),
        redirect_stdout(io.StringIO()) as output,
        redirect_stderr(io.StringIO()) as errors,
        _memory_of(os.getpid()) as memory,
    ):
        try:
            runpy.run_module(words[0], run_name="__main__")
        except SystemExit as ending:
            if ending.code:
                raise SystemExit(f"{' '.join(words)} failed:\n{errors.getvalue()}{ending.code}") from None
    return memory, output.getvalue()


@contextmanager
def _memory_of(pid: int) -> Iterator[list[int]]:
    process, ended = psutil.Process(pid), Event()
    memory = [process.memory_info().rss]

    def watch() -> None:
        with suppress(psutil.Error):
            while not ended.wait(0.1):
                memory.append(process.memory_info().rss)

    Thread(target=watch).start()
    try:
        yield memory
    finally:
        ended.set()
