"""The data and the stopwatch that the benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import Any, NamedTuple, TypeVar

import numpy as np
import psutil
from sklearn.model_selection import StratifiedKFold

from fer_bench import load_faces
from fer_bench.core.arrays import Array
from fer_bench.datasets.rendered import synthetic
from fer_bench.faces.loading import Faces, faces_of
from fer_bench.features import gabor

SMALL_IMAGES = 981
Answer = TypeVar("Answer")


@dataclass
class Data:
    """`folder` holds `fer2013`, `CK+48`, `cmu_faces` and `orl`. Without it, rendered faces stand in."""

    folder: Path | None

    def keys(self, images: int | None = None, name: str = "fer2013") -> dict[str, Any]:
        """The set as a sweep file gives it."""
        if self.folder is None:
            return {"synthetic": {"people": -(-(images or 4200) // 21), "takes": 3, "seed": len(name)}}
        return {"path": str(self.folder / name), **({"subset": images} if images else {})}

    def faces(self, images: int | None = None, name: str = "fer2013", seed: int = 0) -> Faces:
        keys = self.keys(images, name)
        return (
            faces_of(synthetic(**keys["synthetic"]))
            if self.folder is None
            else load_faces(keys["path"], subset=images, seed=seed)
        )

    @cached_property
    def small(self) -> tuple[Array, Array, list[tuple[Array, Array]]]:
        """Gabor features, class numbers and five folds."""
        faces = self.faces(SMALL_IMAGES)
        y = faces.class_numbers
        return (
            gabor(faces.images).astype(np.float64),
            y,
            list(StratifiedKFold(5, shuffle=True, random_state=0).split(y, y)),
        )


class Race(NamedTuple):
    work: str
    peer: str
    our_seconds: float
    peer_seconds: float
    target: float | None
    check: str

    def row(self) -> dict[str, str]:
        return {
            "Work": self.work,
            "Peer": self.peer,
            "Ours": readable(self.our_seconds),
            "Peer's": readable(self.peer_seconds),
            "Ratio": f"{self.peer_seconds / self.our_seconds:.1f}x",
            "Target": f"{self.target:g}x" if self.target else "",
            "Check": self.check,
        }


def readable(seconds: float) -> str:
    return f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:,.{int(seconds < 100)}f} s"


def timed(work: Callable[[], Answer], repeats: int = 3) -> tuple[float, Answer]:
    """The median CPU time of work on one thread, and the last answer."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        answer = work()
        times.append(time.process_time() - started)
    return median(times), answer


def agreement(ours: Any, theirs: Any, least: float = 0.999) -> str:
    share = float(np.mean(np.concatenate(ours, axis=None) == np.concatenate(theirs, axis=None)))
    require(share >= least, f"only {share:.3%} of the predictions agree")
    return f"{share:.2%} of predictions equal"


def closeness(ours: Array, theirs: Array, most: float, what: str) -> str:
    error = float(np.abs(np.asarray(ours) - theirs).max())
    require(error <= most, f"{what} differ by {error:.2g}")
    return f"{what} within {error:.1g}"


def require(holds: bool, complaint: str) -> None:
    if not holds:
        raise SystemExit(f"The answers differ: {complaint}.")


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="fer_bench_") as folder:
        yield Path(folder)


class Usage(NamedTuple):
    seconds: float
    # The process's resident bytes, ten times a second.
    memory: list[int]
    output: str


def in_new_process(folder: Path, *arguments: str) -> Usage:
    """Run Python with `arguments`, with its cache in `folder`."""
    environment = os.environ | {"FER_BENCH_CACHE": str(folder / "cache")}
    memory, ended, started = [], Event(), time.perf_counter()

    def watch(process: psutil.Process) -> None:
        with suppress(psutil.Error):
            while not ended.wait(0.1):
                memory.append(process.memory_info().rss)

    command = [sys.executable, *arguments]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as child:
        Thread(target=watch, args=[psutil.Process(child.pid)]).start()
        output, errors = child.communicate()
        ended.set()
    if child.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{errors}")
    return Usage(time.perf_counter() - started, memory, output)
