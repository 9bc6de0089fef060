"""The data and the stopwatch that the benchmarks share."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sklearn.model_selection import StratifiedKFold

from fer_bench import load_faces
from fer_bench.api import planned
from fer_bench.core.arrays import Array
from fer_bench.datasets.rendered import synthetic
from fer_bench.execution import driver
from fer_bench.execution.pool import Pool
from fer_bench.faces.loading import Faces, faces_of
from fer_bench.features import gabor
from fer_bench.planning.plan import Plan
from fer_bench.results.schema import Record
from fer_bench.results.store import Store

SMALL_IMAGES = 981
# A rendered person shows 7 expressions 3 times.
_PERSON_IMAGES = 21
_RENDERED_IMAGES, _TINY_IMAGES = 4200, 210
Answer = TypeVar("Answer")


class MissingData(Exception):
    """A benchmark needs real faces that the data folder lacks."""


@dataclass
class Data:
    """The faces and the sizes of a run of benchmarks.

    `folder` holds the real sets, and rendered faces stand in for any that it lacks. A tiny run shows only that the
    benchmarks work: it renders at most 210 faces for each set, and takes the tiny one of every `size`.
    """

    folder: Path | None
    is_tiny: bool = False

    def size(self, full: Answer, *, tiny: Answer) -> Answer:
        return tiny if self.is_tiny else full

    def is_real(self, name: str = "fer2013") -> bool:
        """Whether `keys` and `faces` give the set itself."""
        return not self.is_tiny and self.has(name)

    def has(self, name: str) -> bool:
        return self.folder is not None and (self.folder / name).exists()

    def path(self, name: str) -> Path:
        """For benchmarks that mean nothing on rendered faces."""
        if self.folder is None or not self.has(name):
            raise MissingData(f"it needs {name} in the folder of --data")
        return self.folder / name

    def keys(self, images: int | None = None, name: str = "fer2013") -> dict[str, Any]:
        """The set as a sweep file gives it."""
        if self.is_real(name):
            return {"path": str(self.path(name)), **({"subset": images} if images else {})}
        count = images or _RENDERED_IMAGES
        count = self.size(count, tiny=min(count, _TINY_IMAGES))
        return {"synthetic": {"people": math.ceil(count / _PERSON_IMAGES), "takes": 3, "seed": len(name)}}

    def one_split(self, name: str = "fer2013") -> Any:
        """The protocol of a set that has an official split."""
        return "official" if self.is_real(name) else {"holdout": {"repeats": 1}}

    def posed(self) -> tuple[str, dict[str, Any]]:
        """The title and the keys of CK+, or of as many rendered faces."""
        if self.is_real("CK+48"):
            return "CK+", self.keys(name="CK+48")
        folds = {"subject_kfold": {"folds": self.size(10, tiny=3), "inner_folds": self.size(5, tiny=2)}}
        return "rendered faces", self.keys(SMALL_IMAGES, "CK+48") | {"protocol": folds}

    def faces(self, images: int | None = None, name: str = "fer2013", seed: int = 0) -> Faces:
        if self.is_real(name):
            return load_faces(self.path(name), subset=images, seed=seed)
        return faces_of(synthetic(**self.keys(images, name)["synthetic"]))

    @cached_property
    def small(self) -> tuple[Array, Array, list[tuple[Array, Array]]]:
        """Gabor features, class numbers and five folds."""
        faces = self.faces(SMALL_IMAGES)
        images, y = faces.images, faces.class_numbers
        if not self.is_real():
            # Between classes of one size, an SVM that learns nothing has only rounding to decide by.
            kept = np.concatenate([np.flatnonzero(y == each)[2 * each :] for each in np.unique(y)])
            images, y = images[kept], y[kept]
        return (
            gabor(images).astype(np.float64),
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


def gigabytes(size: int) -> str:
    return f"{size / 1e9:.2f} GB"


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


class Swept(NamedTuple):
    plan: Plan
    store: Store
    # With the planning, and without it.
    cpu_seconds: float
    jobs_cpu_seconds: float

    def records(self) -> list[Record]:
        return [self.store.record(job.id) for job in self.plan.jobs]


def run_here(sweep: dict[str, Any], folder: Path) -> Swept:
    """Run a sweep's jobs in this process, without MLflow."""
    store, started = Store(folder), time.process_time()
    with planned(sweep, {}, ()) as (plan, progress), store.running():
        jobs_started = time.process_time()
        driver.begin(plan, store)
        if failures := driver.run_jobs(plan, store, Pool(0, None), progress).failures:
            raise SystemExit(f"{failures[0].title} failed: {failures[0].reason}")
    ended = time.process_time()
    return Swept(plan, store, ended - started, ended - jobs_started)
