"""Saved views of an experiment: for each data set and protocol, a leaderboard and sampler timing."""

import json
from collections.abc import Iterable, Mapping
from importlib.resources import files
from string import Template
from typing import Any

from fer_bench.analysis.boards import BoardKey
from fer_bench.results.schema import RowPlan
from fer_bench.tracking import tags

# This tag and the form of a view belong to MLflow's UI, which documents neither. The test of `ui` holds them.
VIEW_TAG = "mlflow.sharedViewState."

_TITLES = {"leaderboard": "Leaderboard", "sampler_timing": "Sampler timing, in CPU seconds"}
# Unless told not to, MLflow smooths a curve, and then draws values that no search had.
_CURVE = {"lineSmoothness": 0, "useGlobalLineSmoothing": True, "xAxisScaleType": "log"}


def saved_views(rows: Iterable[RowPlan], metrics: Mapping[BoardKey, str]) -> dict[str, str]:
    """Tag values by view key. The first is the one to open: a leaderboard that does not leak, if there is one.

    `metrics` has what the boards are ranked by. One with no finished job has no runs to rank.
    """
    boards = {BoardKey.of(row).digest: row for row in sorted(rows, key=lambda row: row.leaks)}
    views: dict[str, str] = {}
    for kind, title in _TITLES.items():
        template = Template((files("fer_bench.dashboards") / f"mlflow_{kind}.json").read_text(encoding="utf-8"))
        for board, row in boards.items():
            # The menu lists the newest view first.
            created = 2_000_000 - len(views)
            state = _state(json.loads(template.substitute(metric=metrics.get(BoardKey.of(row), "accuracy"))))
            view = state | {"searchFilter": f"tags.{tags.BOARD} = '{board}'"}
            name = f"{title}: {'LEAKS ' if row.leaks else ''}{row.dataset}, {row.protocol}"
            views[f"{kind}-{board}"] = json.dumps({"name": name, "createdAt": created, "state": json.dumps(view)})
    return views


def is_ours(tag: str) -> bool:
    """Whether an experiment's tag is one of these views, and not one that a user saved."""
    return tag.startswith(tuple(f"{VIEW_TAG}{kind}-" for kind in _TITLES))


def _state(view: dict[str, Any]) -> dict[str, Any]:
    """MLflow's form of one of our view files. A column or chart that no run has a value for is not shown."""
    widths = view["columns"]
    charts = [
        {"uuid": metric, "type": kind, "metricKey": metric, "metricSectionId": "Results"}
        | (_CURVE if kind == "LINE" else {})
        for metric, kind in view["charts"].items()
    ]
    # MLflow adds a chart for every other metric: a study's to a section of its own, the rest to the folded one.
    sections = [{"uuid": name, "name": name, "display": name == "Results"} for name in ("Results", "Model metrics")]
    return {
        "orderByKey": view["order_by"],
        "orderByAsc": view["ascending"],
        "selectedColumns": [column for column in widths if column.startswith(("metrics.", "tags."))],
        "columnOrder": list(widths),
        "columnWidths": widths,
        "compareRunCharts": charts,
        "compareRunSections": sections,
        # Or else the sections are sorted by name, and charts show only the first ten runs.
        "isAccordionReordered": True,
        "runsHiddenMode": "SHOW_ALL",
    }
