"""Turning an optimiser's calls of its objective inside out: it runs in a thread, and pauses at each call."""

import random
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from threading import Event, Lock, Thread, current_thread
from typing import Any, NamedTuple

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError, describe

Objective = Callable[[Any], Any]

# How long an optimiser gets to unwind once it is stopped.
_UNWINDING_SECONDS = 5.0
# One that catches the stop this often will never end, and its thread is left asleep.
_MOST_STOPS = 10_000
# There is one pair of global generators, so optimisers take turns.
_GENERATORS_LOCK = Lock()
# Stopped runs. Unwinding can draw random numbers, so it is left to whoever has the turn.
_TO_UNWIND: "SimpleQueue[FunctionRun]" = SimpleQueue()


class BudgetSpent(BaseException):
    """Unwinds the optimiser. It is no Exception, so that `except Exception` lets it through."""


class _GlobalGenerators(NamedTuple):
    """The states of `numpy.random` and `random`."""

    numpy: Any
    python: Any

    @classmethod
    def current(cls) -> "_GlobalGenerators":
        return cls(np.random.get_state(), random.getstate())

    def restore(self) -> None:
        np.random.set_state(self.numpy)
        random.setstate(self.python)


def seed_global_generators(seed: int) -> None:
    np.random.seed(seed)
    random.seed(seed)


@contextmanager
def seeded_generators(seed: int) -> Iterator[None]:
    """Take a turn with the global generators, and leave them as they were."""
    with _GENERATORS_LOCK:
        callers = _GlobalGenerators.current()
        seed_global_generators(seed)
        try:
            yield
        finally:
            callers.restore()


def _hint_on_bounds(error: BaseException) -> str:
    is_about_arrays = re.search("array|broadcast|sequence", str(error))
    return ". The bounds, lower and upper, are arrays with a number for each parameter." if is_about_arrays else ""


class FunctionRun:
    """One run of `optimise(objective)`. It computes only during `resume`, with global generators of its own."""

    def __init__(self, name: str, optimise: Callable[[Objective], object], dimensions: int) -> None:
        self._name, self._dimensions = name, dimensions
        self._generators = _GlobalGenerators.current()
        # To the caller go points, an error, or None for a return. To the optimiser go losses, or None to stop.
        self._to_caller: SimpleQueue[Array | BaseException | None] = SimpleQueue()
        self._to_optimiser: SimpleQueue[Array | None] = SimpleQueue()
        self._one_call = Lock()
        self._stopped, self._at_rest = False, Event()
        self._calls_after_stop = 0
        self._thread = Thread(target=self._work, args=[optimise], name=f"optimiser {name}", daemon=True)

    def resume(self, losses: Array | None) -> Array | None:
        """Give the losses of the last points, or None at first. Returns the next points, or None at the end."""
        with _GENERATORS_LOCK:
            callers = _GlobalGenerators.current()
            self._generators.restore()
            try:
                return self._exchange(losses)
            except BaseException:
                self.stop()
                raise
            finally:
                self._generators = _GlobalGenerators.current()
                self._unwind_stopped_runs()
                callers.restore()

    def stop(self) -> None:
        """Unwind the optimiser from its present or next call of the objective: now, or when the present turn ends."""
        _TO_UNWIND.put(self)
        # The garbage collector can call this on any thread, even one that has the turn, so it must not wait for it.
        if _GENERATORS_LOCK.acquire(blocking=False):
            callers = _GlobalGenerators.current()
            try:
                self._unwind_stopped_runs()
            finally:
                callers.restore()
                _GENERATORS_LOCK.release()

    @staticmethod
    def _unwind_stopped_runs() -> None:
        while not _TO_UNWIND.empty():
            _TO_UNWIND.get()._unwind()

    def _unwind(self) -> None:
        if self._stopped or self._thread.ident is None:
            return
        self._stopped = True
        self._to_optimiser.put(None)
        if current_thread() is not self._thread:
            self._at_rest.wait(_UNWINDING_SECONDS)

    def _exchange(self, losses: Array | None) -> Array | None:
        if losses is None:
            self._thread.start()
        else:
            self._to_optimiser.put(losses)
        message = self._to_caller.get()
        if isinstance(message, BaseException):
            raise InputError(f"{self._name} failed: {describe(message)}{_hint_on_bounds(message)}") from message
        if message is None:
            self.stop()
            if losses is None:
                raise InputError(f"{self._name} returned without calling its objective.")
        return message

    def _work(self, optimise: Callable[[Objective], object]) -> None:
        ending = None
        try:
            optimise(self._objective)
        except BaseException as error:
            ending = error
        self._to_caller.put(ending)
        self._at_rest.set()

    def _objective(self, x: Any) -> float | Array:
        with self._one_call:
            if self._stopped:
                self._calls_after_stop += 1
                if self._calls_after_stop > _MOST_STOPS:
                    self._at_rest.set()
                    Event().wait()
                raise BudgetSpent
            points = np.array(x, float, ndmin=2)
            if points.shape[1:] != (self._dimensions,):
                raise ValueError(
                    f"the objective takes {self._dimensions} numbers, or rows of them, but got shape {np.shape(x)}"
                )
            if not len(points):
                return np.empty(0)
            self._to_caller.put(points)
            if (losses := self._to_optimiser.get()) is None:
                raise BudgetSpent
        return losses if np.ndim(x) == 2 else losses[0]
