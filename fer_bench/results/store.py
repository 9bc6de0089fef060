"""A results folder. Files are gzipped JSON, whose checksum shows any damage, and are written atomically."""

import gzip
import json
import math
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel

from fer_bench.core.errors import InputError
from fer_bench.core.files import replacing
from fer_bench.core.own_files import HASH, require_ours
from fer_bench.results.journal import Journal
from fer_bench.results.migrations import upgraded
from fer_bench.results.schema import FORMAT, FailedJob, Record, SweepRecord
from fer_bench.results.training import Checkpoints

DEFAULT_PARENT = Path("results")

_SWEEP = "sweep.json.gz"
_RUN_LOCK = "run.lock"
# What the live run is doing, in words.
_STEP = "running/.step"
_SUFFIX = ".json.gz"
_Model = TypeVar("_Model", bound=BaseModel)


class DamagedFileError(InputError):
    pass


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def of_sweep(cls, name: str, out: str | os.PathLike[str] | None) -> "Store":
        return cls(Path(out).expanduser() if out else DEFAULT_PARENT / re.sub(r"[^\w+-]", "_", name))

    @property
    def report_path(self) -> Path:
        return self.folder / "report.html"

    @classmethod
    def find(cls, folder: Path) -> "Store":
        """The results in `folder` or, if it holds several sweeps' folders, the one last run."""
        if cls(folder)._last_begun():
            return cls(folder)
        inside = [cls(path.parent) for path in folder.glob(f"*/{_SWEEP}")]
        inside += [cls(path.parent.parent) for path in folder.glob(f"*/{_STEP}")]
        if not (latest := max(inside, key=cls._last_begun, default=None)) or not latest._last_begun():
            raise InputError(f"there are no results in {folder}. Give the folder that `fer-bench run` wrote.")
        return latest

    def _last_begun(self) -> float:
        """When a run last wrote its sweep here; later than that for a first run that has not got so far; else 0."""
        if self.has_sweep():
            return 1 + (self.folder / _SWEEP).stat().st_mtime
        return math.inf if self.is_running() else 0

    @contextmanager
    def running(self) -> Iterator[None]:
        """Hold the folder for one run of a sweep, which `status` can follow."""
        with self.held():
            try:
                self._clear_running()
                self.note_step("Starting")
                yield
            finally:
                self._clear_running()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other runs out. The system frees the lock if the process is killed."""
        self._require_no_clash()
        markers = self.folder / "running"
        new_folders = [each for each in (markers, *markers.parents) if not each.exists()]
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder / _RUN_LOCK)
        try:
            lock.acquire(timeout=0.5)
        except Timeout:
            raise InputError(f"another run is using {self.folder}. Wait for it, or give another --out.") from None
        try:
            yield
        finally:
            lock.release()
            if not self.has_sweep():
                # A sweep that is refused leaves nothing behind.
                with suppress(OSError):
                    (self.folder / _RUN_LOCK).unlink(missing_ok=True)
                    for folder in filter(Path.exists, new_folders):
                        folder.rmdir()

    def _require_no_clash(self) -> None:
        """The folder may be the user's own, with a file that has the name of one of ours."""
        remedy = "Move it away, or give another --out."
        for name in (_RUN_LOCK, "sync.lock"):
            # Taking a lock may empty its file. Ours hold nothing.
            require_ours(self.folder / name, lambda path: False, remedy)
        require_ours(self.folder / _SWEEP, self._is_our_sweep, remedy)

    def _is_our_sweep(self, path: Path) -> bool:
        """One that cannot be read is ours, and damaged, if our results lie beside it."""
        with suppress(DamagedFileError):
            return bool(self.finished_ids() or self._ids("failures") or read_file(path, SweepRecord))
        return False

    def is_running(self) -> bool:
        if not (self.folder / _STEP).is_file():
            return False
        try:
            with FileLock(self.folder / _RUN_LOCK, timeout=0):
                return False
        except Timeout:
            return True

    def note_step(self, doing: str) -> None:
        with replacing(self.folder / _STEP) as file:
            file.write(doing.encode(errors="backslashreplace"))

    def step(self) -> str | None:
        """What the run is doing, if there is one."""
        with suppress(FileNotFoundError):
            return (self.folder / _STEP).read_text("utf-8") if self.is_running() else None
        return None

    def running_since(self) -> dict[str, float]:
        """When each running job started."""
        started = {}
        for path in self._markers() if self.is_running() else ():
            with suppress(FileNotFoundError):
                started[path.name] = path.stat().st_mtime
        return started

    def mark_running(self, job_id: str, running: bool) -> None:
        marker = self.folder / "running" / job_id
        if running:
            marker.touch()
        else:
            marker.unlink(missing_ok=True)

    def _markers(self) -> list[Path]:
        return [path for path in (self.folder / "running").glob("*") if re.fullmatch(HASH, path.name)]

    def _clear_running(self) -> None:
        (self.folder / _STEP).unlink(missing_ok=True)
        for path in self._markers():
            if path.is_file() and path.stat().st_size == 0:
                path.unlink()

    def journal(self, job_id: str) -> Journal:
        return Journal(self.folder / "journals" / f"{job_id}.jsonl")

    def checkpoints(self, job_id: str) -> Checkpoints:
        return Checkpoints(self.folder / "checkpoints" / job_id)

    def surface_path(self, key: str) -> Path:
        return self.folder / "surfaces" / f"{key}.npz"

    def has_sweep(self) -> bool:
        return (self.folder / _SWEEP).is_file()

    def sweep(self) -> SweepRecord:
        if not self.has_sweep() and self.is_running():
            raise InputError(f"the run in {self.folder} is still reading its data, so there are no results yet.")
        return read_file(self.folder / _SWEEP, SweepRecord)

    def write_sweep(self, sweep: SweepRecord) -> None:
        write_file(self.folder / _SWEEP, sweep)

    def finished_ids(self) -> set[str]:
        return self._ids("jobs")

    def record(self, job_id: str) -> Record:
        path = self._path("jobs", job_id)
        record = read_file(path, Record)
        if record.id != job_id:
            raise DamagedFileError(f"{path} holds another job's result. Run the sweep again to replace it.")
        return record

    def stamp(self, job_id: str) -> str:
        """A result's checksum, which gzip keeps at the file's end."""
        with self._path("jobs", job_id).open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 8))
            return file.read().hex()

    def write_record(self, record: Record) -> None:
        write_file(self._path("jobs", record.id), record)
        self.clear_failure(record.id)
        self.journal(record.id).path.unlink(missing_ok=True)

    def set_aside(self, job_id: str) -> Path:
        """Move a damaged result out of the way, so that its job runs again."""
        path = self._path("jobs", job_id)
        return path.replace(path.with_suffix(".damaged"))

    def failures(self) -> list[FailedJob]:
        current = self._ids("failures") - self.finished_ids()
        return [read_file(self._path("failures", each), FailedJob) for each in self.sweep().job_ids if each in current]

    def write_failure(self, failure: FailedJob) -> None:
        write_file(self._path("failures", failure.id), failure)

    def clear_failure(self, job_id: str) -> None:
        self._path("failures", job_id).unlink(missing_ok=True)

    def _path(self, kind: str, job_id: str) -> Path:
        return self.folder / kind / f"{job_id}{_SUFFIX}"

    def _ids(self, kind: str) -> set[str]:
        names = (path.name.removesuffix(_SUFFIX) for path in (self.folder / kind).glob(f"*{_SUFFIX}"))
        return {name for name in names if re.fullmatch(HASH, name)}


def write_file(path: Path, model: BaseModel) -> None:
    with replacing(path) as file:
        file.write(gzip.compress(model.model_dump_json().encode(), compresslevel=3))


def read_file(path: Path, model: type[_Model]) -> _Model:
    try:
        content = json.loads(gzip.decompress(path.read_bytes()))
        if (written := content["format"]) <= FORMAT:
            return model.model_validate(upgraded(content, model))
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, KeyError, TypeError):
        raise DamagedFileError(f"{path} is damaged. Run the sweep again to replace it.") from None
    raise InputError(f"{path} is in format {written}, from a newer fer_bench. Upgrade to read it.")
