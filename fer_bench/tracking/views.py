"""Saved views of an experiment: a leaderboard for each data set and protocol, and sampler timing."""

import json
from collections.abc import Iterable
from importlib.resources import files

from fer_bench.analysis.boards import BoardKey
from fer_bench.core.cache import fingerprint
from fer_bench.results.schema import RowPlan

VIEW_TAG = "mlflow.sharedViewState."
BOARD_TAG = "board"


def board_id(row: RowPlan) -> str:
    """Filters use this in place of the user's names, which could hold quotes."""
    return fingerprint(tuple(BoardKey.of(row)))[:8]


def saved_views(rows: Iterable[RowPlan]) -> dict[str, str]:
    """Tag values by view key. The first is the one to open: a leaderboard that does not leak, if there is one."""
    boards = {board_id(row): row for row in sorted(rows, key=lambda row: row.leaks)}
    views: dict[str, str] = {}
    for kind, title in (("leaderboard", "Leaderboard"), ("sampler_timing", "Sampler timing")):
        state = json.loads((files("fer_bench.dashboards") / f"mlflow_{kind}.json").read_text(encoding="utf-8"))
        for board, row in boards.items():
            # The menu lists the newest view first.
            created = 2_000_000 - len(views)
            view = state | {"searchFilter": f"tags.{BOARD_TAG} = '{board}'"}
            name = f"{title}: {row.dataset}, {row.protocol}"
            views[f"{kind}-{board}"] = json.dumps({"name": name, "createdAt": created, "state": json.dumps(view)})
    return views
