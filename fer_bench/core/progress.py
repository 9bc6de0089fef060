"""Progress, on standard error so that standard output holds data alone: bars in a terminal, and lines in a log."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import timedelta
from threading import Event, Thread
from typing import Any, TypeAlias

from rich.console import Console
from rich.progress import BarColumn, Progress, Task, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from fer_bench.core.errors import printable

# Wraps a loop, with a description, to show its progress.
Track: TypeAlias = Callable[[Sequence[Any], str], Iterable[Any]]
# Is told in words what is being done.
Listener: TypeAlias = Callable[[str], None]

_TICK_SECONDS = 1.0
# A log gets a line after the first pause. The pauses then double, up to the longest.
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 15.0, 60.0

_shown: ContextVar[Progress | None] = ContextVar("progress", default=None)


@contextmanager
def progress_bars(listener: Listener = lambda doing: None) -> Iterator[Progress]:
    """A task with the field `counts=False` has a total that means nothing to the user, and is left unsaid."""
    console = Console(stderr=True)
    progress = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("left:"),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        speed_estimate_period=86_400,
        refresh_per_second=4,
        redirect_stdout=False,
        disable=not (console.is_terminal or console.is_jupyter),
    )
    stop = Event()
    reporter = Thread(target=_report, args=(progress, listener, stop), daemon=True)
    reporter.start()
    outer = _shown.set(progress)
    try:
        with progress:
            yield progress
    finally:
        _shown.reset(outer)
        stop.set()
        reporter.join()


@contextmanager
def step(description: str) -> Iterator[None]:
    """Name a stretch of work that cannot be counted. Outside `progress_bars` it does nothing."""
    if (progress := _shown.get()) is None:
        yield
        return
    bar = progress.add_task(description, total=None)
    try:
        yield
    finally:
        progress.remove_task(bar)


def tracker(progress: Progress) -> Track:
    def track(items: Sequence[Any], description: str) -> Iterator[Any]:
        bar = progress.add_task(description, total=len(items))
        for item in items:
            yield item
            progress.advance(bar)
        progress.remove_task(bar)

    return track


def untracked(items: Sequence[Any], description: str) -> Iterable[Any]:
    return items


def _report(progress: Progress, listener: Listener, stop: Event) -> None:
    """In a thread of its own, because one step of the work can take hours."""
    started, pause, told = time.monotonic(), _FIRST_PAUSE_SECONDS, ""
    due = started + pause
    while not stop.wait(_TICK_SECONDS):
        tasks, now = progress.tasks, time.monotonic()
        doing = _in_words(tasks[-1]) if tasks else "Working"
        # A full disk or a closed pipe is for the work itself to report.
        with suppress(OSError):
            if doing != told:
                listener(told := doing)
            if progress.disable and now >= due:
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
                due = now + pause
                print(f"[{_clock(now - started)}] {printable(doing)}", file=progress.console.file, flush=True)


def _in_words(task: Task) -> str:
    words = task.description
    if task.total and task.fields.get("counts", True):
        words += f", {task.completed:,.0f} of {task.total:,.0f}"
    return f"{words}, about {_clock(left)} left" if (left := task.time_remaining) else words


def _clock(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))
