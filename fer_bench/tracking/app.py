"""`python -m fer_bench.tracking.app FOLDER PORT`, which `ui` starts: MLflow's UI, with a script to keep our views."""

import json
import os
import sys
from functools import partial
from importlib.resources import files
from pathlib import Path

import uvicorn

from fer_bench.tracking.destination import Destination
from fer_bench.tracking.private import server_variables, web_application
from fer_bench.tracking.quiet import quiet_mlflow
from fer_bench.tracking.server import HOST
from fer_bench.tracking.views import VIEW_TAG, is_ours

with quiet_mlflow():
    from mlflow import MlflowClient


def _with_views(uri: str, page: str) -> str:
    views = {}
    for experiment in MlflowClient(uri).search_experiments():
        saved = {key.removeprefix(VIEW_TAG): json.loads(view) for key, view in experiment.tags.items() if is_ours(key)}
        if newest_first := sorted(saved, key=lambda key: -saved[key]["createdAt"]):
            views[experiment.experiment_id] = {key: saved[key]["state"] for key in newest_first}
    script = (files("fer_bench.dashboards") / "mlflow_views.js").read_text(encoding="utf-8")
    argument = json.dumps(views).replace("<", "\\u003c")
    return page.replace("</head>", f"<script>({script})({argument})</script></head>", 1)


if __name__ == "__main__":
    destination, port = Destination.of(Path(sys.argv[1])), int(sys.argv[2])
    os.environ.update(server_variables(destination.uri, str(destination.artifacts)))
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    with quiet_mlflow():
        uvicorn.run(web_application(partial(_with_views, destination.uri)), host=HOST, port=port, log_level="warning")
