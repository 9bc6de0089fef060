"""Rows gathered from results folders, in groups that were tested on the very same folds."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fer_bench.analysis.rows import Row, best_so_far, read_rows
from fer_bench.core.errors import InputError, unknown
from fer_bench.metrics.paired import Tally
from fer_bench.results.schema import DatasetInfo, Manifest, Record, RowPlan
from fer_bench.results.store import Store


class Step(NamedTuple):
    """A moment at which a search found a better candidate."""

    score: float
    seconds: float
    cpu_seconds: float
    evaluations: int


@dataclass(frozen=True)
class Standing:
    """What tables need of a row. It leaves the traces behind, so that a large sweep fits in memory."""

    store: Store
    manifest: Manifest
    plan: RowPlan
    finished: list[str]
    figures: dict[str, Any]
    tally: Tally
    # By seed and fold.
    climbs: dict[tuple[int, int], list[Step]]

    @classmethod
    def of(cls, row: Row, store: Store, manifest: Manifest) -> "Standing":
        rates = row.verification() if row.data.identity else None
        figures = row.figures | {
            "equal_error_rate": rates and rates.equal_error_rate,
            "frr_at_1_percent_far": rates and rates.frr_at(0.01),
            "best_params": row.best_params,
            "on_edge": row.on_edge,
            "failure": row.failure,
            "spread": any(record.outcome.workers > 1 for record in row.records),
        }
        climbs = {(record.job.seed, record.job.fold): climb(record) for record in row.records}
        return cls(store, manifest, row.plan, [record.id for record in row.records], figures, row.tally, climbs)

    @property
    def complete(self) -> bool:
        return len(self.finished) == len(self.plan.job_ids)

    @property
    def data(self) -> DatasetInfo:
        return self.manifest.datasets[self.plan.dataset]

    @property
    def name(self) -> str:
        return f"{self.plan.pipeline} / {self.plan.sampler}"

    @property
    def keys(self) -> dict[str, Any]:
        return {key: getattr(self.plan, key) for key in ("dataset", "protocol", "leaks", "pipeline", "sampler")}

    def row(self) -> Row:
        return Row(self.plan, self.data, [self.store.record(job_id) for job_id in self.finished])


@dataclass(frozen=True)
class Board:
    title: str
    # Complete rows first, and among them the most accurate.
    standings: list[Standing]

    @property
    def complete(self) -> list[Standing]:
        return [each for each in self.standings if each.complete]

    @property
    def plan(self) -> RowPlan:
        return self.standings[0].plan


def climb(record: Record) -> list[Step]:
    trace, costs = record.outcome.trace, record.outcome.costs
    curve = np.nan_to_num(best_so_far(trace), nan=-1e300)
    busy = costs.search_cpu_seconds / (costs.search_seconds or 1)
    return [
        Step(float(curve[at]), trace.seconds[at], trace.seconds[at] * busy, trace.evaluations[at])
        for at in np.flatnonzero(np.diff(curve, prepend=-1e300) > 0)
    ]


def read_boards(stores: Sequence[Store]) -> list[Board]:
    """By data set, with protocols that do not leak first. A row that is in several folders counts once."""
    found: dict[tuple[str, str, str], dict[tuple[str, ...], Standing]] = defaultdict(dict)
    for store in stores:
        manifest = store.manifest()
        for row in read_rows(store, manifest):
            rows, key = found[row.plan.board], tuple(row.plan.job_ids)
            if key not in rows or len(row.records) > len(rows[key].finished):
                rows[key] = Standing.of(row, store, manifest)
    if not found:
        raise InputError(f"no job has finished in {stores[0].folder}. `fer-bench status` shows why.")
    namesakes, boards = Counter(key[:2] for key in found), []
    for (dataset, protocol, digest), rows in found.items():
        standings = sorted(rows.values(), key=lambda each: (not each.complete, -each.figures["accuracy"]))
        version = f", images and folds {digest[:6]}" if namesakes[dataset, protocol] > 1 else ""
        boards.append(Board(f"{dataset}: {protocol}{version}", standings))
    order = list(dict.fromkeys(board.plan.dataset for board in boards))
    return sorted(boards, key=lambda board: (order.index(board.plan.dataset), board.plan.leaks))


def best_standing(boards: list[Board], dataset: str | None, pipeline: str | None, sampler: str | None) -> Standing:
    """The best complete row with those names, on the data set's first protocol that has one."""
    found = [each for board in boards for each in board.complete]
    if not found:
        raise InputError("no row has all its jobs done. Finish the sweep first.")
    for key, wanted in (("dataset", dataset), ("pipeline", pipeline), ("sampler", sampler)):
        names = dict.fromkeys(getattr(each.plan, key) for each in found)
        if wanted is None and key == "dataset" and len(names) > 1:
            raise InputError(f"there are several data sets. Choose one with --dataset: {', '.join(names)}.")
        if wanted is not None and wanted not in names:
            raise unknown(key, wanted, names)
        found = [each for each in found if wanted in (None, getattr(each.plan, key))]
    return found[0]
