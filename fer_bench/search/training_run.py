"""The job of a network. Its search continues trainings, and the winner's weights are tested as they are."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from fer_bench.core.arrays import Array
from fer_bench.core.scores import Failure
from fer_bench.faces.samples import Samples
from fer_bench.features.tables import Tables
from fer_bench.jobs import Job
from fer_bench.learners.candidates import Candidate
from fer_bench.learners.network.evaluator import NetworkEvaluator, Workshop
from fer_bench.learners.network.learner import NetworkLearner
from fer_bench.learners.network.shelf import Shelf
from fer_bench.learners.network.start import Start
from fer_bench.learners.network.trained import TrainedNetwork
from fer_bench.protocols import Fold
from fer_bench.results.outcome import Outcome, ScoredBatch
from fer_bench.search.job_run import JobRun
from fer_bench.search.splits import SampleSplit, inner_splits

# A grid's candidates that are trained in one batch. Each holds a checkpoint until the batch ends.
_FIELD_SIZE = 32


class TrainingRun(JobRun):
    """With one inner split, what is trained on it is the job's model, at the epoch that its validation faces chose.

    With several, every training keeps its last epoch, and the best candidate is trained again on the whole fold.
    """

    learner: NetworkLearner

    def __init__(
        self,
        job: Job,
        tables: Tables,
        y: Array,
        fold: Fold,
        start: Start | None = None,
        workshop: Workshop | None = None,
        is_compared: bool = False,
    ) -> None:
        super().__init__(job, tables, y, fold, is_compared=is_compared)
        self._workshop, self.measure = workshop or Workshop(Shelf()), _validation_scores
        self._pruner.field_size = _FIELD_SIZE
        if start:
            self.learner.start = start

    def evaluator(self, splits: list[SampleSplit] | None = None) -> NetworkEvaluator:
        """Always the same one, so that nothing is trained twice."""
        assert splits is None, "a network must not validate on other faces"
        return self._evaluator

    def search(self, journal: Sequence[ScoredBatch] = ()) -> Iterator[ScoredBatch]:
        for batch in super().search(journal):
            yield batch
            self._evaluator.keep_only(self._last_split, self.best_params)

    def refit(self, candidate: Candidate | None = None) -> TrainedNetwork:
        return self._evaluator.fitted(self._last_split, self.best_params if candidate is None else candidate)

    def outcome(self) -> Outcome:
        outcome = super().outcome()
        training = self._evaluator.training(self._last_split, self.best_params)
        cores = {"workers": 1 + len(self._workshop.spare_cores)}
        return outcome.model_copy(
            update={
                "training": training.model_copy(update={"probabilities": None}),
                "fit_seconds": training.cpu_seconds,
                "search": outcome.search and outcome.search.model_copy(update=cores),
            }
        )

    @property
    def _last_split(self) -> int:
        """That of the training which is tested."""
        return 0 if self.inner_folds == 1 else len(self._splits)

    def _tuning_splits(self) -> list[SampleSplit]:
        """A pruner that can race by epochs does so on the first split."""
        if not (rungs := self._pruner.rungs()):
            return super()._tuning_splits()
        folds = inner_splits(self.job, self._fold)
        return folds + [folds[0]] * len(rungs)

    @cached_property
    def _evaluator(self) -> NetworkEvaluator:
        whole = SampleSplit(self.job.pipeline.training_samples(self._fold.train), Samples.of(self._fold.train[:0]))
        splits, shares = [*self._splits, whole], [1.0] * self.inner_folds + self._pruner.rungs()
        shares += [1.0] * (len(splits) - len(shares))
        return self.learner.trainings(self.data, splits, shares, self.job.metric, self.inner_folds == 1, self._workshop)


def _validation_scores(evaluator: Any, split: int, candidates: Sequence[Candidate]) -> list[float | Failure]:
    return evaluator.scores(split, candidates)
