"""A results folder. Files are gzipped JSON, whose checksum shows any damage, and are written atomically."""

import gzip
import json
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
from fer_bench.results.journal import Journal
from fer_bench.results.migrations import upgraded
from fer_bench.results.schema import FORMAT, FailedJob, Manifest, Record

DEFAULT_PARENT = Path("results")

_MANIFEST = "sweep.json.gz"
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
        if (folder / _MANIFEST).is_file():
            return cls(folder)
        inside = sorted(folder.glob(f"*/{_MANIFEST}"), key=lambda path: path.stat().st_mtime)
        if not inside:
            raise InputError(f"there are no results in {folder}. Give the folder that `fer-bench run` wrote.")
        return cls(inside[-1].parent)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Hold the folder for one run. The system frees the lock if the process is killed."""
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder / "run.lock")
        try:
            lock.acquire(timeout=0.5)
        except Timeout:
            raise InputError(f"another run is using {self.folder}. Wait for it, or give another --out.") from None
        try:
            self._clear_running()
            yield
        finally:
            self._clear_running()
            lock.release()

    def is_running(self) -> bool:
        if not (self.folder / "running").is_dir():
            return False
        try:
            with FileLock(self.folder / "run.lock", timeout=0):
                return False
        except Timeout:
            return True

    def running_since(self) -> dict[str, float]:
        """When each running job started."""
        started = {}
        for path in (self.folder / "running").glob("*") if self.is_running() else ():
            with suppress(FileNotFoundError):
                started[path.name] = path.stat().st_mtime
        return started

    def mark_running(self, job_id: str, running: bool) -> None:
        marker = self.folder / "running" / job_id
        if running:
            marker.touch()
        else:
            marker.unlink(missing_ok=True)

    def _clear_running(self) -> None:
        (self.folder / "running").mkdir(exist_ok=True)
        for path in (self.folder / "running").iterdir():
            path.unlink()

    def journal(self, job_id: str) -> Journal:
        return Journal(self.folder / "journals" / f"{job_id}.jsonl")

    def surface_path(self, key: str) -> Path:
        return self.folder / "surfaces" / f"{key}.npz"

    def manifest(self) -> Manifest:
        return _read(self.folder / _MANIFEST, Manifest)

    def write_manifest(self, manifest: Manifest) -> None:
        _write(self.folder / _MANIFEST, manifest)

    def finished_ids(self) -> set[str]:
        return self._ids("jobs")

    def record(self, job_id: str) -> Record:
        path = self._path("jobs", job_id)
        record = _read(path, Record)
        if record.id != job_id:
            raise DamagedFileError(f"{path} holds another job's result. Run the sweep again to replace it.")
        return record

    def stamp(self, job_id: str) -> str:
        """A result's checksum, which gzip keeps at the file's end."""
        with self._path("jobs", job_id).open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 8))
            return file.read().hex()

    def write_record(self, record: Record) -> None:
        _write(self._path("jobs", record.id), record)
        self.clear_failure(record.id)
        self.journal(record.id).path.unlink(missing_ok=True)

    def set_aside(self, job_id: str) -> Path:
        """Move a damaged result out of the way, so that its job runs again."""
        path = self._path("jobs", job_id)
        return path.replace(path.with_suffix(".damaged"))

    def failures(self) -> list[FailedJob]:
        current = self._ids("failures") - self.finished_ids()
        return [_read(self._path("failures", each), FailedJob) for each in self.manifest().job_ids if each in current]

    def write_failure(self, failure: FailedJob) -> None:
        _write(self._path("failures", failure.id), failure)

    def clear_failure(self, job_id: str) -> None:
        self._path("failures", job_id).unlink(missing_ok=True)

    def _path(self, kind: str, job_id: str) -> Path:
        return self.folder / kind / f"{job_id}{_SUFFIX}"

    def _ids(self, kind: str) -> set[str]:
        return {path.name.removesuffix(_SUFFIX) for path in (self.folder / kind).glob(f"*{_SUFFIX}")}


def _write(path: Path, model: BaseModel) -> None:
    with replacing(path) as file:
        file.write(gzip.compress(model.model_dump_json().encode(), compresslevel=3))


def _read(path: Path, model: type[_Model]) -> _Model:
    try:
        content = json.loads(gzip.decompress(path.read_bytes()))
        if (written := content["format"]) <= FORMAT:
            return model.model_validate(upgraded(content, model))
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, KeyError, TypeError):
        raise DamagedFileError(f"{path} is damaged. Run the sweep again to replace it.") from None
    raise InputError(f"{path} is in format {written}, from a newer fer_bench. Upgrade to read it.")
