"""Results as pandas frames."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from pandas import DataFrame

from fer_bench.analysis.boards import read_boards
from fer_bench.reports.best import best
from fer_bench.reports.comparison import comparison
from fer_bench.reports.leaderboard import leaderboard
from fer_bench.reports.replication import replication
from fer_bench.results.store import Store


class SweepResults:
    """Frames with the columns of each command's JSON; `jobs` has a row per job, and `failures` per failed job."""

    def __init__(self, stores: Sequence[Store]) -> None:
        self.folder = stores[0].folder
        self._boards = read_boards(stores)
        failures = [failure.model_dump() for store in stores for failure in store.failures()]
        self.failures = DataFrame(failures, columns=["id", "title", "reason"])

    @cached_property
    def leaderboard(self) -> DataFrame:
        return DataFrame(leaderboard(self._boards).rows)

    @cached_property
    def best(self) -> DataFrame:
        return DataFrame(best(self._boards).rows)

    @cached_property
    def comparison(self) -> DataFrame:
        return DataFrame(comparison(self._boards).rows)

    @cached_property
    def replication(self) -> DataFrame:
        return DataFrame(replication(self._boards).rows)

    @cached_property
    def jobs(self) -> DataFrame:
        return DataFrame(
            {**row.names(), "seed": job.seed, "fold": job.fold, **job.values(), "best_params": job.best_params}
            for board in self._boards
            for row in (*board.ranked, *board.unranked)
            for job in row.jobs
        )

    def __repr__(self) -> str:
        return repr(self.leaderboard)

    def _repr_html_(self) -> str | None:
        return self.leaderboard._repr_html_()


def load_results(folder: str | os.PathLike[str], *others: str | os.PathLike[str]) -> SweepResults:
    """The results in one or more folders, as frames. Nothing is run."""
    return SweepResults([Store.find(Path(each).expanduser()) for each in (folder, *others)])
