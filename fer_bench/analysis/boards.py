"""Rows gathered from results folders, in groups that were tested on the very same folds."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

from fer_bench.analysis.rows import Row, read_rows
from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.core.errors import InputError, unknown
from fer_bench.metrics.paired import LEVEL, Difference, difference, pairwise_p_values
from fer_bench.results.schema import DatasetInfo, RowPlan
from fer_bench.results.store import Store

# Means of the same counts can differ in their last digits.
DIGITS = 12


class BoardKey(NamedTuple):
    """What rows must share to be ranked together. A protocol is known by its kind and the folds that it gave."""

    dataset: str
    protocol_kind: str
    folds_digest: str
    leaks: bool

    @classmethod
    def of(cls, plan: RowPlan) -> "BoardKey":
        return cls(plan.dataset, plan.protocol_kind, plan.folds_digest, plan.leaks)

    @property
    def digest(self) -> str:
        """For addresses and filters, which could not hold every name that a user gives."""
        return fingerprint(tuple(self))[:8]


@dataclass(frozen=True, eq=False)
class Board:
    # In the order of the sweep files, which says nothing of their test scores.
    rows: list[Row]
    # Whether another board has the same data set and protocol, but other images or folds.
    has_namesake: bool = False

    @property
    def plan(self) -> RowPlan:
        """That of any row, for what they all share."""
        return self.rows[0].plan

    @property
    def key(self) -> BoardKey:
        return BoardKey.of(self.plan)

    @property
    def data(self) -> DatasetInfo:
        return self.rows[0].data

    @property
    def protocol(self) -> str:
        version = f", images and folds {self.plan.folds_digest[:6]}" if self.has_namesake else ""
        return f"{self.plan.protocol}{version}"

    @property
    def title(self) -> str:
        return f"{self.plan.dataset}: {self.protocol}"

    @cached_property
    def metric(self) -> str:
        """What its rows are ranked and tested by: the sweep's metric or, of several sweeps, that of most rows."""
        return Counter(row.metric for row in self.rows).most_common(1)[0][0]

    @property
    def score_name(self) -> str:
        """Of `score`, among a row's numbers."""
        return self.listed[0].scores.name_of(self.metric)

    def score(self, row: Row) -> float:
        return round(row.scores.of(self.metric).value, DIGITS)

    @cached_property
    def ranked(self) -> list[Row]:
        """The complete rows, the best first."""
        return sorted((row for row in self.rows if row.complete), key=lambda row: -self.score(row))

    @property
    def unranked(self) -> list[Row]:
        return sorted((row for row in self.rows if not row.complete), key=lambda row: -self.score(row))

    @property
    def unstarted(self) -> list[RowPlan]:
        """The rows that its sweeps plan on these folds, and that have no finished job."""
        sweeps = {id(row.sweep): row.sweep for row in self.rows}.values()
        started, key = {row.plan.key for row in self.rows}, self.key
        planned = (plan for sweep in sweeps for plan in sweep.rows if BoardKey.of(plan) == key)
        return [plan for plan in planned if plan.key not in started]

    @property
    def listed(self) -> list[Row]:
        """Every row, in the leaderboard's order."""
        return [*self.ranked, *self.unranked]

    def by_pipeline(self) -> list[list[Row]]:
        """The complete rows of each pipeline, the best first in both."""
        found = defaultdict(list)
        for row in self.ranked:
            found[row.plan.pipeline, row.plan.pipeline_digest].append(row)
        return list(found.values())

    def rank(self, row: Row) -> int | None:
        """Rows of equal scores share a rank."""
        return 1 + sum(self.score(other) > self.score(row) for other in self.ranked) if row.complete else None

    def values(self, row: Row, overall: "MeanRanks") -> dict[str, Any]:
        """Its line of the frame `leaderboard`."""
        return {
            **row.names(),
            "sweep": row.sweep.name,
            "rank": self.rank(row),
            "tied_with_best": not self.differ_clearly(self.ranked[0], row) if row.complete else None,
            "jobs_done": len(row.jobs),
            "jobs": len(row.plan.job_ids),
            **row.numbers(),
            "metric": row.metric,
            "ranked_by": self.score_name,
            "best_params": row.setting.params,
            "on_edge": row.setting.on_edge,
            "failure": row.failure,
            "spread": row.is_spread,
            "alone_is_estimated": row.alone_is_estimated,
            "replayed": row.is_replayed,
            "made_elsewhere": row.is_from_elsewhere,
            "notes": row.notes,
            "mean_rank": overall.ranks.get((row.plan.pipeline, row.plan.sampler)),
        }

    def difference(self, first: Row, second: Row) -> Difference:
        """Of two complete rows' scores, with no correction."""
        return difference(first.jackknives[self.metric], second.jackknives[self.metric])

    def differ_clearly(self, first: Row, second: Row) -> bool:
        return self.p_value(first, second) < LEVEL

    def p_value(self, first: Row, second: Row) -> float:
        """Of a paired test of two complete rows' scores, corrected for every pair on the board."""
        return float(self._p_values[self.ranked.index(first), self.ranked.index(second)])

    @cached_property
    def _p_values(self) -> Array:
        return pairwise_p_values([row.jackknives[self.metric] for row in self.ranked])


class MeanRanks(NamedTuple):
    datasets: list[str]
    # By pipeline and sampler.
    ranks: dict[tuple[str, str], float]


def read_boards(stores: Sequence[Store]) -> list[Board]:
    """As `boards_so_far`, for a command that has nothing to show without a finished job."""
    if not (boards := boards_so_far(stores)):
        raise InputError(f"no job has finished in {stores[0].folder}. `fer-bench status` shows why.")
    return boards


def boards_so_far(stores: Sequence[Store]) -> list[Board]:
    """By data set, with protocols that do not leak first. A row that is in several folders counts once."""
    found: dict[BoardKey, dict[str, Row]] = defaultdict(dict)
    for store in stores:
        for row in read_rows(store):
            rows, key = found[BoardKey.of(row.plan)], row.plan.key
            if key not in rows or len(row.jobs) > len(rows[key].jobs):
                rows[key] = row
    groups = [list(rows.values()) for rows in found.values()]
    titles = Counter(Board(rows).title for rows in groups)
    boards = [Board(rows, has_namesake=titles[Board(rows).title] > 1) for rows in groups]
    order = list(dict.fromkeys(board.plan.dataset for board in boards))
    return sorted(boards, key=lambda board: (order.index(board.plan.dataset), board.plan.leaks))


def named_plans(plans: list[RowPlan], **names: str | None) -> list[RowPlan]:
    """Those with the `dataset`, `pipeline` or `sampler` given. A name that none has is refused."""
    for key, wanted in names.items():
        known = dict.fromkeys(getattr(plan, key) for plan in plans)
        if wanted is not None and wanted not in known:
            raise unknown(key, wanted, known)
        plans = [plan for plan in plans if wanted in (None, getattr(plan, key))]
    return plans


def named_rows(rows: list[Row], **names: str | None) -> list[Row]:
    wanted = {id(plan) for plan in named_plans([row.plan for row in rows], **names)}
    return [row for row in rows if id(row.plan) in wanted]


def mean_ranks(boards: list[Board]) -> MeanRanks:
    """Over each data set's first protocol that does not leak, among the rows that all of those have."""
    by_dataset: dict[str, dict[tuple[str, str], float]] = {}
    for board in boards:
        if board.ranked and not board.plan.leaks:
            scores = {(row.plan.pipeline, row.plan.sampler): board.score(row) for row in board.ranked[::-1]}
            by_dataset.setdefault(board.plan.dataset, scores)
    sets = list(by_dataset.values())
    common = [key for key in sets[0] if all(key in each for each in sets)] if len(sets) > 1 else []

    def rank(key: tuple[str, str], scores: dict[tuple[str, str], float]) -> float:
        return 0.5 + sum((scores[other] > scores[key]) + (scores[other] == scores[key]) / 2 for other in common)

    ranks = {key: fmean(rank(key, each) for each in sets) for key in common}
    return MeanRanks(list(by_dataset), ranks if len(common) > 1 else {})
