"""Progress bars, on standard error so that standard output holds data alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

# Wraps a loop, with a description, to show its progress.
Track: TypeAlias = Callable[[Sequence[Any], str], Iterable[Any]]


def progress_bars() -> Progress:
    console = Console(stderr=True)
    return Progress(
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
