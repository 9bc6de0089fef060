"""Results as pandas frames."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from pandas import DataFrame

from fer_bench.analysis.best import selection_values
from fer_bench.analysis.boards import Board, mean_ranks, read_boards
from fer_bench.analysis.details import DETAILS, Detail
from fer_bench.analysis.papers.orderings import tested_orderings
from fer_bench.analysis.papers.replication import replications
from fer_bench.analysis.samplers.comparison import comparisons
from fer_bench.analysis.samplers.findings import Findings
from fer_bench.analysis.samplers.sampler_ranks import ranks_over_tasks
from fer_bench.analysis.selection import selections
from fer_bench.analysis.studies import STUDIES
from fer_bench.analysis.studies.study import Line, Study, lines_of
from fer_bench.results.store import Store


def _leaderboard(boards: list[Board]) -> DataFrame:
    overall = mean_ranks(boards)
    return DataFrame(board.values(row, overall) for board in boards for row in board.listed)


def _comparison(boards: list[Board]) -> DataFrame:
    over_tasks = ranks_over_tasks(found := comparisons(boards))
    return DataFrame(line for compared in found for line in Findings.of(compared).values(over_tasks))


def _detail(detail: Detail, boards: list[Board]) -> DataFrame:
    lines = [line for board in boards for row in board.listed for line in detail.lines(row)]
    return _frame(lines, detail.columns, boards)


def _study(study: Study, boards: list[Board]) -> DataFrame:
    return _frame([line for found in study.of(boards) for line in lines_of(found)], study.columns, boards)


def _frame(lines: list[Line], columns: Sequence[str], boards: list[Board]) -> DataFrame:
    """With no lines, it still has the rows' names and `columns`."""
    return DataFrame(lines, columns=None if lines else [*boards[0].rows[0].names(), *columns])


FRAMES: dict[str, Callable[[list[Board]], DataFrame]] = {
    "leaderboard": _leaderboard,
    "best": lambda boards: DataFrame(map(selection_values, selections(boards))),
    "comparison": _comparison,
    "replication": lambda boards: DataFrame(each.values() for each in replications(boards, tested_orderings(boards))),
    "orderings": lambda boards: DataFrame(each.values() for each in tested_orderings(boards)),
    **{name: partial(_detail, detail) for name, detail in DETAILS.items()},
    **{name: partial(_study, study) for name, study in STUDIES.items()},
}


class SweepResults:
    """What `load_results` and `run_sweep` return. Its frames are attributes, each made when first asked for.

    A frame has the columns of its command's JSON, starting with `dataset`, `protocol`, `leaks`, `pipeline` and
    `sampler`. Scores are shares from 0 to 1.

    Attributes
    ----------
    folder : the first results folder.
    failures : a row for each failed job, with its `reason`.

    Examples
    --------
    >>> results = load_results("results/starter")  # doctest: +SKIP
    >>> results.per_class.pivot_table("recall", "pipeline", "label")  # doctest: +SKIP
    """

    def __init__(self, stores: Sequence[Store]) -> None:
        self.folder = stores[0].folder
        self._boards = read_boards(stores)
        failures = [failure.model_dump() for store in stores for failure in store.failures()]
        self.failures = DataFrame(failures, columns=["id", "title", "reason"])

    def __getattr__(self, name: str) -> DataFrame:
        if name not in FRAMES:
            raise AttributeError(f"there is no frame {name!r}. Choose from: {', '.join(FRAMES)}, failures.")
        vars(self)[name] = frame = FRAMES[name](self._boards)
        return frame

    def __dir__(self) -> set[str]:
        return {*super().__dir__(), *FRAMES}

    def __repr__(self) -> str:
        return repr(self.leaderboard)

    def _repr_html_(self) -> str | None:
        return self.leaderboard._repr_html_()


def load_results(folder: str | os.PathLike[str], *others: str | os.PathLike[str]) -> SweepResults:
    """The results of a sweep, finished or not, as pandas frames. Nothing is run, and no image is read.

    Parameters
    ----------
    folder : a results folder, or a folder of them, from which the sweep last run is taken.
    others : more results folders. Rows that were tested on the same folds are ranked together.

    Returns
    -------
    The frames as attributes, such as `leaderboard`, `best`, `per_class` and `mistakes`. docs/results.md has them all.

    Examples
    --------
    >>> results = load_results("results/starter")  # doctest: +SKIP
    >>> results.mistakes.query("label == 'fear'").image  # doctest: +SKIP
    """
    return SweepResults([Store.find(Path(each).expanduser()) for each in (folder, *others)])
