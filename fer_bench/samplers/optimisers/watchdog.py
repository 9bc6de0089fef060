"""Ending an algorithm that computes for ever between two points, as mealpy's roulette wheel can."""

import ctypes
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread, get_ident
from typing import Any

from fer_bench.samplers.optimisers.function_run import Objective

MOST_SECONDS_A_POINT = 20.0


class StuckError(RuntimeError):
    def __str__(self) -> str:
        return f"it computed for {MOST_SECONDS_A_POINT:g} s without proposing a point"


@contextmanager
def watched(objective: Objective) -> Iterator[Objective]:
    """Gives the objective to call. StuckError is raised in this thread if it takes too much CPU time between calls."""
    thread, ended = get_ident(), Event()
    # None during a call, which may take as long as it likes.
    computing_since: float | None = time.process_time()

    def call(x: Any) -> Any:
        nonlocal computing_since
        computing_since = None
        losses = objective(x)
        computing_since = time.process_time()
        return losses

    def watch() -> None:
        while not ended.wait(MOST_SECONDS_A_POINT / 10):
            if (since := computing_since) is not None and time.process_time() - since > MOST_SECONDS_A_POINT:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(StuckError))
                return

    Thread(target=watch, name="optimiser's watchdog", daemon=True).start()
    try:
        yield call
    finally:
        ended.set()
