"""The process that `ui` starts: MLflow's own web application, with a script in its page that keeps our views."""

import json
import os
import sys
from importlib.resources import files
from pathlib import Path

import uvicorn
from mlflow import MlflowClient
from mlflow.server import app as flask_app
from mlflow.server.constants import BACKEND_STORE_URI_ENV_VAR
from mlflow.server.fastapi_app import create_fastapi_app

from fer_bench.tracking.server import HOST
from fer_bench.tracking.views import VIEW_TAG, is_ours


def _page() -> str:
    views = {}
    for experiment in MlflowClient(os.environ[BACKEND_STORE_URI_ENV_VAR]).search_experiments():
        saved = {key.removeprefix(VIEW_TAG): json.loads(view) for key, view in experiment.tags.items() if is_ours(key)}
        if newest_first := sorted(saved, key=lambda key: -saved[key]["createdAt"]):
            views[experiment.experiment_id] = {key: saved[key]["state"] for key in newest_first}
    script = (files("fer_bench.dashboards") / "mlflow_views.js").read_text(encoding="utf-8")
    argument = json.dumps(views).replace("<", "\\u003c")
    page = Path(str(flask_app.static_folder), "index.html").read_text(encoding="utf-8")
    return page.replace("</head>", f"<script>({script})({argument})</script></head>", 1)


if __name__ == "__main__":
    flask_app.view_functions["serve"] = _page
    uvicorn.run(create_fastapi_app(), host=HOST, port=int(sys.argv[1]), log_level="warning")
