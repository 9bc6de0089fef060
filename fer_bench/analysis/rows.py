"""A leaderboard row: the finished jobs of one data set, protocol, pipeline and sampler."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.metrics.paired import Tally
from fer_bench.metrics.scores import estimates, point_scores
from fer_bench.metrics.verification import Verification, verification
from fer_bench.results.job import Costs, Trace
from fer_bench.results.schema import DatasetInfo, Manifest, Record, RowPlan
from fer_bench.results.store import Store


@dataclass(frozen=True)
class Row:
    plan: RowPlan
    data: DatasetInfo
    records: list[Record]

    @cached_property
    def truth(self) -> Array:
        return self._pooled(lambda record: record.tested.truth)

    @cached_property
    def predicted(self) -> Array:
        return self._pooled(lambda record: record.outcome.predicted)

    @cached_property
    def groups(self) -> Array:
        return self._pooled(lambda record: record.tested.groups)

    @cached_property
    def tally(self) -> Tally:
        return Tally.of(self.truth == self.predicted, self.groups)

    @cached_property
    def figures(self) -> dict[str, Any]:
        """Scores over the pooled outer predictions, and costs as means per job."""
        images = len(np.unique(self._pooled(lambda record: record.tested.positions)))
        figures: dict[str, Any] = {}
        for name, estimate in estimates(self.truth, self.predicted, self.groups, images).items():
            figures |= {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
        seen = self._pooled(lambda record: np.isin(range(len(record.tested.truth)), record.tested.seen_in_training))
        unseen_hits = (self.truth == self.predicted)[~seen]
        tuning = [score for record in self.records if (score := record.outcome.tuning_score) is not None]
        return figures | {
            "chance": float(np.bincount(self.truth).max() / len(self.truth)),
            "seen_in_training": int(seen.sum()),
            "accuracy_unseen": float(unseen_hits.mean()) if len(unseen_hits) else None,
            "tuning_accuracy": fmean(tuning) if tuning else None,
            **{name: fmean(getattr(each.outcome.costs, name) for each in self.records) for name in Costs.model_fields},
            "feature_seconds": fmean(record.feature_seconds for record in self.records),
            "failed_candidates": fmean(len(record.outcome.trace.failures) for record in self.records),
        }

    @property
    def failure(self) -> str | None:
        """Why a candidate could not be fitted, if any could not."""
        return next((reason for record in self.records for reason in record.outcome.trace.failures.values()), None)

    def jobs(self) -> list[dict[str, Any]]:
        return [
            {
                "seed": record.job.seed,
                "fold": record.job.fold,
                **job_figures(record),
                "best_params": record.outcome.best_params,
            }
            for record in self.records
        ]

    @property
    def best_params(self) -> dict[str, Any]:
        """Each job tunes its own. This is the median of theirs or, for categories, the commonest."""
        return {
            name: _typical([record.outcome.best_params[name] for record in self.records])
            for name in self.records[0].outcome.best_params
        }

    @property
    def on_edge(self) -> list[str]:
        """Parameters whose best value was an end of their range in at least half of the jobs."""
        counts = Counter(name for record in self.records for name in record.outcome.on_edge)
        return [name for name, count in counts.items() if 2 * count >= len(self.records)]

    def best_so_far(self) -> Array:
        """(jobs, proposals): the best tuning score after each proposal. A shorter search keeps its last."""
        curves = [best_so_far(record.outcome.trace) for record in self.records]
        longest = max(map(len, curves))
        return np.array([np.pad(curve, (0, longest - len(curve)), "edge") if longest else curve for curve in curves])

    def verification(self) -> Verification | None:
        """None if the classifier gives no scores."""
        if any(record.outcome.class_scores is None for record in self.records):
            return None
        return verification(
            self.truth, np.concatenate([np.array(each.outcome.class_scores, float) for each in self.records])
        )

    def _pooled(self, column: Callable[[Record], Sequence[int] | Array]) -> Array:
        return np.concatenate([column(record) for record in self.records])


def job_figures(record: Record) -> dict[str, Any]:
    return {
        **point_scores(np.array(record.tested.truth), np.array(record.outcome.predicted)),
        "tuning_accuracy": record.outcome.tuning_score,
        **record.outcome.costs.model_dump(),
        "feature_seconds": record.feature_seconds,
    }


def best_so_far(trace: Trace) -> Array:
    """NaN until a candidate has been fitted."""
    return np.fmax.accumulate(np.array(trace.scores, float))


def read_rows(store: Store, manifest: Manifest) -> Iterator[Row]:
    """The rows that have a finished job, one at a time so that a large sweep is never all in memory."""
    finished = store.finished_ids()
    for plan in manifest.rows:
        if records := [store.record(job_id) for job_id in plan.job_ids if job_id in finished]:
            yield Row(plan, manifest.datasets[plan.dataset], records)


def _typical(values: list[Any]) -> Any:
    if all(type(value) in (int, float) for value in values):
        return sorted(values)[(len(values) - 1) // 2]
    return max(values, key=values.count)
