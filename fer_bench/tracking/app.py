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
from fer_bench.tracking.views import is_ours

with quiet_mlflow():
    from mlflow import MlflowClient


def _with_views(uri: str, page: str) -> str:
    """The script gets the states of each experiment's views, in the menu's order."""
    experiments = {}
    for experiment in MlflowClient(uri).search_experiments():
        saved = [json.loads(view) for key, view in experiment.tags.items() if is_ours(key)]
        if saved:
            saved.sort(key=lambda view: -view["createdAt"])
            experiments[experiment.experiment_id] = [json.loads(view["state"]) for view in saved]
    script = (files("fer_bench.dashboards") / "mlflow_views.js").read_text(encoding="utf-8")
    argument = json.dumps(experiments).replace("<", "\\u003c")
    return page.replace("</head>", f"<script>({script})({argument})</script></head>", 1)


if __name__ == "__main__":
    destination, port = Destination.of(Path(sys.argv[1])), int(sys.argv[2])
    os.environ.update(server_variables(destination.uri, str(destination.artifacts)))
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    with quiet_mlflow():
        uvicorn.run(web_application(partial(_with_views, destination.uri)), host=HOST, port=port, log_level="warning")
