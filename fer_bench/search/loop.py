"""The ask-and-tell loop between an Optuna sampler and a scorer."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from optuna.samplers import BaseSampler, RandomSampler

from fer_bench.core.cache import fingerprint
from fer_bench.core.errors import InputError
from fer_bench.core.ranges import combinations, spelled_count
from fer_bench.core.scores import CandidateScore
from fer_bench.core.traits import SamplerTraits
from fer_bench.learners.candidates import Candidate, Space, candidate_key, mask_name
from fer_bench.results.outcome import Clock, History, ScoredBatch
from fer_bench.samplers import FunctionSampler, GridSampler, PopulationSampler
from fer_bench.samplers.function import TimeBudget
from fer_bench.search.studies import distributions, study_for
from fer_bench.search.transfer import MaskMaker

MAX_PROPOSALS = 1_000_000
# Random proposals do not depend on scores, so they can share work as a generation does.
_RANDOM_BATCH = 20


class BatchScorer(Protocol):
    @property
    def spare_core_seconds(self) -> float:
        """CPU time spent in other processes so far."""

    def __call__(self, candidates: Sequence[Candidate]) -> list[CandidateScore]: ...

    def observe(self, score: CandidateScore) -> None:
        """Learn of a new candidate's score, whether it was just found or read from a journal."""


class _Proposal(NamedTuple):
    # As the sampler gave it, with step numbers for a stepped range; but a mask is already one.
    point: dict[str, Any]
    # Without the parameters in `unused`.
    candidate: dict[str, Any]
    unused: list[str]
    key: str


def planned_proposals(space: Space, sampler: BaseSampler | None, budget: int | None) -> int:
    """With no `budget`, only time ends the search."""
    if sampler is None or not space:
        return 0
    if not isinstance(sampler, GridSampler):
        return budget or MAX_PROPOSALS
    if sampler.size > MAX_PROPOSALS:
        raise InputError(
            f"its grid has {spelled_count(sampler.size)} points, above the limit of {MAX_PROPOSALS:,}. "
            "Raise the steps, thin it with {grid: {points: 20}}, or use a sampler with a budget, such as auto."
        )
    return sampler.size


class Search:
    """With `sharing`, a repeated proposal gets its earlier score without being fitted again.

    `unused` names a candidate's parameters that have no effect. A grid is asked for `grid_batches` of its
    batches at a time, to keep that many cores busy, or for as many as make `grid_points`. `skipped_seconds`
    gives the CPU time so far of the fits that were looked up and not made, which both clocks count. A budget in seconds
    goes by `wall_clock`. A space with a mask needs a `mask_maker`.
    """

    def __init__(
        self,
        scorer: BatchScorer,
        space: Space,
        sampler: BaseSampler,
        sharing: bool = True,
        unused: Callable[[Candidate], list[str]] = lambda candidate: [],
        grid_batches: int = 1,
        grid_points: int = 1,
        skipped_seconds: Callable[[], float] = lambda: 0.0,
        mask_maker: MaskMaker | None = None,
        wall_clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        self.history = History(params={name: [] for name in space})
        self.clock = Clock()
        self._scorer, self._space, self._sampler = scorer, space, sampler
        self._sharing, self._unused, self._skipped_seconds = sharing, unused, skipped_seconds
        self._grid_batches, self._grid_points, self._wall_clock = grid_batches, grid_points, wall_clock
        self._batch_size_of = SamplerTraits.of(sampler).batch_size
        self._study = study_for(sampler, distributions(space))
        self._scores: dict[str, CandidateScore] = {}
        self._size = combinations(space.values())
        self._mask_maker, self._mask_name = mask_maker, mask_name(space)

    @property
    def evaluations(self) -> int:
        return len(self._scores)

    def run(
        self, proposals: int, seconds: float | None = None, journal: Iterable[ScoredBatch] = ()
    ) -> Iterator[ScoredBatch]:
        """Yield each new batch. The batches of an earlier attempt are read back, with their times."""
        try:
            yield from self._batches(proposals, seconds, iter(journal))
        finally:
            if isinstance(self._sampler, FunctionSampler):
                self._sampler.close()

    def _batches(self, proposals: int, seconds: float | None, recorded: Iterator[ScoredBatch]) -> Iterator[ScoredBatch]:
        while (asked := len(self.history.scores)) < proposals and not self._out_of_time(seconds):
            wall_started, cpu_started = self._wall_seconds(), self._cpu_seconds()
            if seconds and asked:
                self._pace(asked, max(self.clock.wall_seconds / seconds, asked / proposals))
            earlier = next(recorded, None)
            size = earlier.proposals if earlier else self._batch_size(asked)
            if size == 0:
                return
            batch = [self._proposal(self._study.ask()) for _ in range(min(size, proposals - asked))]
            digest, fresh = fingerprint([each.point for each in batch]), self._to_score(batch)

            scoring_started = self._cpu_seconds()
            if earlier and earlier.digest == digest:
                scores = earlier.scores
            else:
                # A sampler with no seed proposes others this time, and the rest of the journal is void.
                earlier, recorded = None, iter(())
                scores = self._scorer([each.candidate for each in fresh])
            scoring_seconds = self._cpu_seconds() - scoring_started

            self._record(batch, dict(zip((each.key for each in fresh), scores, strict=True)))
            spent = self._cpu_seconds() - cpu_started
            self.clock = (
                earlier.clock
                if earlier
                else Clock(
                    self.clock.wall_seconds + self._wall_seconds() - wall_started,
                    self.clock.cpu_seconds + spent,
                    self.clock.sampler_seconds + spent - scoring_seconds,
                )
            )
            self.history.seconds += [round(self.clock.cpu_seconds, 6)] * len(batch)
            if not earlier:
                yield ScoredBatch(start=asked, proposals=len(batch), digest=digest, scores=scores, clock=self.clock)

    def _pace(self, asked: int, share_spent: float) -> None:
        """Keep the sampler's schedule in step with a budget in seconds. The clock is the journal's on a resume."""
        sampler = self._sampler
        if isinstance(sampler, FunctionSampler) and isinstance(sampler.budget, TimeBudget):
            sampler.budget.share_spent = share_spent
        elif isinstance(sampler, PopulationSampler) and hasattr(sampler, "budget"):
            sampler.budget = math.ceil(asked / share_spent)

    def _wall_seconds(self) -> float:
        return self._wall_clock() + self._skipped_seconds()

    def _cpu_seconds(self) -> float:
        return time.process_time() + self._scorer.spare_core_seconds + self._skipped_seconds()

    def _out_of_time(self, seconds: float | None) -> bool:
        return seconds is not None and (self.clock.wall_seconds >= seconds or self.evaluations >= self._size)

    def _batch_size(self, number: int) -> int:
        if isinstance(self._sampler, GridSampler):
            run = self._sampler.batch_size(self._study.as_samplers_see_it, number)
            return run * max(self._grid_batches, math.ceil(self._grid_points / run))
        if self._batch_size_of:
            return self._batch_size_of(self._study.as_samplers_see_it, number)
        return _RANDOM_BATCH if isinstance(self._sampler, RandomSampler) else 1

    def _proposal(self, point: dict[str, Any]) -> _Proposal:
        if self._mask_maker and self._mask_name:
            point = point | {self._mask_name: self._mask_maker.mask_at(point[self._mask_name])}
        candidate = {name: at if name == self._mask_name else self._space[name].value(at) for name, at in point.items()}
        unused = self._unused(candidate)
        for name in unused:
            del candidate[name]
        return _Proposal(point, candidate, unused, candidate_key(candidate))

    def _to_score(self, batch: list[_Proposal]) -> list[_Proposal]:
        if not self._sharing:
            return batch
        return [each for key, each in {each.key: each for each in batch}.items() if key not in self._scores]

    def _record(self, batch: list[_Proposal], new_scores: dict[str, CandidateScore]) -> None:
        history = self.history
        for _, candidate, unused, key in batch:
            if key not in self._scores:
                self._scores[key] = new_scores[key]
                self._scorer.observe(new_scores[key])
            score, position = self._scores[key], len(history.scores)
            if score.value is None:
                history.failures[position] = score.reason
            elif score.state == "stopped":
                history.stopped.append(position)
            self._study.tell(score)
            for name, values in history.params.items():
                values.append(candidate.get(name))
            if unused:
                history.unused[position] = unused
            value = score.value if score.state == "complete" else None
            if self._mask_maker:
                self._mask_maker.tell(value)
                history.fitness.append(None if value is None else round(1 - value, 12))
            history.scores.append(score.without_penalty if self._mask_maker else value)
            history.evaluations.append(self.evaluations)
