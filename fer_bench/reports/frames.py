"""Results as pandas frames."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from pandas import DataFrame

from fer_bench.analysis.boards import read_boards
from fer_bench.analysis.breakdown import ImageResult, SubjectResult
from fer_bench.reports.tables.best import best
from fer_bench.reports.tables.comparison import comparison
from fer_bench.reports.tables.details import DETAILS
from fer_bench.reports.tables.leaderboard import leaderboard
from fer_bench.reports.tables.orderings import orderings
from fer_bench.reports.tables.replication import replication
from fer_bench.results.store import Store


class SweepResults:
    """What `load_results` and `run_sweep` return. Each frame is made when it is first asked for.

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

    @cached_property
    def leaderboard(self) -> DataFrame:
        """A row for each data set, protocol, pipeline and sampler."""
        return DataFrame(leaderboard(self._boards).rows)

    @cached_property
    def best(self) -> DataFrame:
        """For each data set and protocol, the pipeline to use and an honest estimate of that choice."""
        return DataFrame(best(self._boards).rows)

    @cached_property
    def comparison(self) -> DataFrame:
        """The samplers of each pipeline, set against each other."""
        return DataFrame(comparison(self._boards).rows)

    @cached_property
    def replication(self) -> DataFrame:
        """Papers' claims, and what leaking protocols add to a score."""
        return DataFrame(replication(self._boards).rows)

    @cached_property
    def orderings(self) -> DataFrame:
        """The orderings that papers claim, each with its paired test and its verdict."""
        return DataFrame(orderings(self._boards).rows)

    @cached_property
    def jobs(self) -> DataFrame:
        """The scores, costs and best parameters of each seed and fold."""
        return self._detail("jobs")

    @cached_property
    def candidates(self) -> DataFrame:
        """Every proposal of every search, with its tuning score and a `param_` column for each parameter."""
        return self._detail("candidates", ["seed", "fold", "proposal", "tuning_score", "state"])

    @cached_property
    def predictions(self) -> DataFrame:
        """Every test image of every job: its file, subject, label and predicted class."""
        return self._detail("predictions")

    @cached_property
    def mistakes(self) -> DataFrame:
        """The `predictions` that are wrong."""
        return self._detail("mistakes", ImageResult._fields)

    @cached_property
    def per_class(self) -> DataFrame:
        """Precision, recall and F1 of each class."""
        return self._detail("per_class")

    @cached_property
    def per_subject(self) -> DataFrame:
        """The accuracy on each person, for sets with subject ids."""
        return self._detail("per_subject", SubjectResult._fields)

    def _detail(self, name: str, columns_if_empty: Sequence[str] = ()) -> DataFrame:
        rows = [row for board in self._boards for row in board.listed]
        values = [each for row in rows for each in DETAILS[name].rows(row)]
        return DataFrame(values, columns=None if values else [*rows[0].names(), *columns_if_empty])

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
    The frames `leaderboard`, `best`, `comparison`, `replication`, `orderings`, `jobs`, `candidates`, `predictions`,
    `mistakes`, `per_class`, `per_subject` and `failures`, as attributes.

    Examples
    --------
    >>> results = load_results("results/starter")  # doctest: +SKIP
    >>> results.mistakes.query("label == 'fear'").image  # doctest: +SKIP
    """
    return SweepResults([Store.find(Path(each).expanduser()) for each in (folder, *others)])
