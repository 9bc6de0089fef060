"""An MLflow store in an SQLite file: making it, moving it, and filling it quickly."""

import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from mlflow.store.tracking.dbmodels.models import SqlLatestMetric, SqlMetric, SqlParam, SqlRun, SqlTag
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from sqlalchemy import insert

from fer_bench.tracking.destination import sqlite_uri

if TYPE_CHECKING:
    from fer_bench.tracking.contents import FinishedRun


def create(path: Path, artifacts: str) -> None:
    """Call it with the store's lock held. A half-made database cannot be opened, so it gets its name once whole."""
    draft = path.with_name(f".{path.name}.partial")
    for leftover in (draft, draft.with_name(f"{draft.name}-journal")):
        leftover.unlink(missing_ok=True)
    SqlAlchemyStore(sqlite_uri(draft), artifacts).engine.dispose()
    draft.replace(path)


def follow_move(path: Path, artifacts: str) -> None:
    """MLflow stores absolute artifact addresses, and has no call that changes them. Others' experiments stay."""
    with closing(sqlite3.connect(path, timeout=30)) as database, database:
        query = (
            "SELECT experiment_id, artifact_location AS old FROM experiments WHERE old LIKE 'file:%/artifacts' "
            "AND experiment_id IN (SELECT experiment_id FROM experiment_tags WHERE key LIKE 'fer_bench.%')"
        )
        for experiment, old in database.execute(query).fetchall():
            if old != artifacts:
                for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
                    database.execute(
                        f"UPDATE {table} SET {column} = ? || substr({column}, ?) WHERE experiment_id = ?",
                        (artifacts, len(old) + 1, experiment),
                    )


def insert_runs(store: SqlAlchemyStore, experiment: str, runs: list["FinishedRun"]) -> None:
    """What the client's calls would store, in one transaction. The client takes about eight for each run."""
    artifacts = store.get_experiment(experiment).artifact_location
    rows: dict[Any, list[dict[str, Any]]] = defaultdict(list)
    for name, start, contents in runs:
        own, end = {"run_uuid": uuid4().hex}, start + contents.milliseconds
        rows[SqlRun].append(
            {
                **own,
                "experiment_id": int(experiment),
                "name": name,
                "status": "FINISHED",
                "start_time": start,
                "end_time": end,
                "artifact_uri": f"{artifacts}/{own['run_uuid']}/artifacts",
                "user_id": "unknown",
                "source_type": "UNKNOWN",
                **dict.fromkeys(("source_name", "entry_point_name", "source_version"), ""),
            }
        )
        for table, pairs in ((SqlTag, contents.tags | {"mlflow.runName": name}), (SqlParam, contents.params)):
            rows[table] += [{**own, "key": key, "value": value} for key, value in pairs.items()]
        metrics = [
            {**own, "key": key, "value": value, "step": step, "timestamp": end, "is_nan": False}
            for key, value, step in contents.metrics
        ]
        rows[SqlMetric] += metrics
        rows[SqlLatestMetric] += {metric["key"]: metric for metric in metrics}.values()
    with store.engine.begin() as connection:
        for table, values in rows.items():
            connection.execute(insert(table), values)
