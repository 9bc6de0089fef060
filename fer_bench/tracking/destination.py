"""Where runs go: the store in MLFLOW_TRACKING_URI, or else an SQLite file in the results folder."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from filelock import BaseFileLock, FileLock

from fer_bench.tracking.quiet import quiet_mlflow

if TYPE_CHECKING:
    from mlflow import MlflowClient

_SQLITE = "sqlite:///"


@dataclass(frozen=True)
class Destination:
    folder: Path
    server: str | None

    @classmethod
    def of(cls, folder: Path) -> "Destination":
        return cls(folder.resolve(), os.environ.get("MLFLOW_TRACKING_URI") or None)

    def __str__(self) -> str:
        return without_secrets(self.server or str(self.database))

    @property
    def uri(self) -> str:
        return self.server or _sqlite_uri(self.folder / "mlflow.db")

    @property
    def database(self) -> Path | None:
        """The file, if the store is in SQLite."""
        is_file = self.uri.startswith(_SQLITE)
        return Path(unquote(self.uri.removeprefix(_SQLITE).partition("?")[0])).resolve() if is_file else None

    @property
    def is_web_server(self) -> bool:
        return (self.server or "").startswith(("http", "databricks"))

    @property
    def artifacts(self) -> str | None:
        """None where an MLflow server keeps the artifacts itself."""
        return None if self.is_web_server else (self.folder / "artifacts").as_uri()

    def lock(self) -> BaseFileLock:
        """For one writer at a time. Sweeps in several folders can share an SQLite file, so its lock is beside it."""
        shared = self.database if self.server else None
        return FileLock(f"{shared}.lock" if shared else self.folder / "sync.lock", is_singleton=True)

    def client(self) -> "MlflowClient":
        """An SQLite store is made first if there is none."""
        with quiet_mlflow():
            from mlflow import MlflowClient

            if self.database:
                with self.lock():
                    self._prepare(self.database, str(self.artifacts))
            return MlflowClient(self.uri)

    def _prepare(self, path: Path, artifacts: str) -> None:
        from fer_bench.tracking import private

        if not path.exists():
            # A half-made database cannot be opened, so it gets its name once whole.
            draft = path.with_name(f".{path.name}.partial")
            for leftover in (draft, draft.with_name(f"{draft.name}-journal")):
                leftover.unlink(missing_ok=True)
            private.create(_sqlite_uri(draft), artifacts)
            draft.replace(path)
        # Opened here first, because MLflow's own default would put artifacts under the working directory.
        private.Database(self.uri, artifacts)
        if self.server is None:
            private.follow_move(path, artifacts)


def without_secrets(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def _sqlite_uri(path: Path) -> str:
    """SQLAlchemy decodes the path again only from 2.1 on."""
    return _SQLITE + quote(path.as_posix(), safe="/:")
