"""Every use of MLflow's undocumented names and tables. tests/test_private_names.py fails when one moves."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias
from uuid import uuid4

from sqlalchemy import insert

from fer_bench.tracking import tags
from fer_bench.tracking.quiet import quiet_mlflow

with quiet_mlflow():
    from mlflow.store.tracking.dbmodels.models import SqlLatestMetric, SqlMetric, SqlParam, SqlRun, SqlTag
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

if TYPE_CHECKING:
    from fer_bench.tracking.contents import FinishedRun

# Given its address and that of its artifacts. Opening one makes its tables.
Database: TypeAlias = SqlAlchemyStore


def create(uri: str, artifacts: str) -> None:
    """An empty database, closed again."""
    Database(uri, artifacts).engine.dispose()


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


def insert_runs(store: Database, experiment: str, runs: list["FinishedRun"]) -> None:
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
        for table, pairs in ((SqlTag, contents.tags | {tags.NAME: name}), (SqlParam, contents.params)):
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


def server_variables(uri: str, artifacts: str) -> dict[str, str]:
    """What `mlflow server` hands to its own web process."""
    return {
        "_MLFLOW_SERVER_FILE_STORE": uri,
        "_MLFLOW_SERVER_REGISTRY_STORE": uri,
        "_MLFLOW_SERVER_ARTIFACT_ROOT": artifacts,
    }


def web_application(edit_page: Callable[[str], str]) -> Any:
    """MLflow's own, whose page is edited for each request. Call it in a process that has the `server_variables`."""
    from mlflow.server import app
    from mlflow.server.fastapi_app import create_fastapi_app

    page = Path(str(app.static_folder), "index.html")
    app.view_functions["serve"] = lambda: edit_page(page.read_text(encoding="utf-8"))
    return create_fastapi_app()
