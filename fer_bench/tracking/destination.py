"""Where runs go: the server in MLFLOW_TRACKING_URI, or else an SQLite file in the results folder."""

import os
import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from urllib.parse import quote

if TYPE_CHECKING:
    from mlflow import MlflowClient


@dataclass(frozen=True)
class Destination:
    folder: Path
    server: str | None

    @classmethod
    def of(cls, folder: Path) -> "Destination":
        return cls(folder.resolve(), os.environ.get("MLFLOW_TRACKING_URI") or None)

    def __str__(self) -> str:
        return self.without_secrets(self.server or str(self.database))

    @staticmethod
    def without_secrets(text: str) -> str:
        return re.sub(r"(?<=://)[^/\s]*@", "", text)

    @property
    def database(self) -> Path:
        return self.folder / "mlflow.db"

    @property
    def uri(self) -> str:
        return self.server or _sqlite_uri(self.database)

    @property
    def is_web_server(self) -> bool:
        return (self.server or "").startswith(("http", "databricks"))

    @property
    def artifacts(self) -> str | None:
        """None where an MLflow server keeps the artifacts itself."""
        return None if self.is_web_server else (self.folder / "artifacts").as_uri()

    def client(self) -> "MlflowClient":
        from mlflow import MlflowClient
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        if self.server is None:
            if not self.database.exists():
                # A database that was cut short while being made cannot be opened, so it gets its name once whole.
                with TemporaryDirectory(prefix=".mlflow", dir=self.folder) as scratch:
                    draft = Path(scratch) / self.database.name
                    SqlAlchemyStore(_sqlite_uri(draft), str(self.artifacts)).engine.dispose()
                    draft.replace(self.database)
            # Opened here first, because MLflow's own default would put artifacts under the working directory.
            SqlAlchemyStore(self.uri, str(self.artifacts))
            self._follow_move()
        return MlflowClient(self.uri)

    def _follow_move(self) -> None:
        """MLflow stores absolute artifact addresses, and has no call that changes them."""
        with closing(sqlite3.connect(self.database, timeout=30)) as database, database:
            query = "SELECT experiment_id, artifact_location AS old FROM experiments WHERE old LIKE 'file:%/artifacts'"
            for experiment, old in database.execute(query).fetchall():
                if old != self.artifacts:
                    for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
                        database.execute(
                            f"UPDATE {table} SET {column} = ? || substr({column}, ?) WHERE experiment_id = ?",
                            (self.artifacts, len(old) + 1, experiment),
                        )


def _sqlite_uri(path: Path) -> str:
    return f"sqlite:///{quote(path.as_posix(), safe='/:')}"
