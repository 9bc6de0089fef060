"""Training a job's candidates, each no further than is asked, on as many cores as the job has."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from joblib import cpu_count

from fer_bench.core.errors import InputError, describe
from fer_bench.core.scores import Failure
from fer_bench.learners.candidates import Candidate
from fer_bench.learners.evaluator import Data, Evaluator, SpareCore, Split
from fer_bench.learners.network.lesson import Lesson
from fer_bench.learners.network.shelf import Shelf
from fer_bench.learners.network.trained import TrainedNetwork, predicted_from
from fer_bench.learners.predicted import Predicted
from fer_bench.results.training import Checkpoint, Training

if TYPE_CHECKING:
    from fer_bench.learners.network.trainer import Trainer

# A checkpoint is taken after an epoch, unless that would save more than this many bytes a second of training.
_SAVED_BYTES_A_SECOND = 25e6


class Workshop(NamedTuple):
    """What a job lends to its trainings."""

    shelf: Shelf
    threads: int = 1
    spare_cores: Sequence[SpareCore] = ()


class Goal(NamedTuple):
    """A candidate on a split, after so many epochs."""

    split: int
    candidate: Candidate
    key: str
    epochs: int


# Trains towards a goal until a checkpoint is due.
_Stint: TypeAlias = Callable[[Goal], Checkpoint | Failure]


class NetworkEvaluator(Evaluator):
    """`shares` has the share of its epochs that a candidate gets on each split. Equal splits continue one training."""

    def __init__(
        self,
        data: Data,
        splits: Sequence[Split],
        shares: Sequence[float],
        lesson: Callable[[int, Candidate], Lesson],
        workshop: Workshop,
    ) -> None:
        super().__init__(data, splits)
        self._shares, self._lesson, self._workshop, self._shelf = shares, lesson, workshop, workshop.shelf
        # The last to run in this process, which can go on without being built again.
        self._trainer: Trainer | None = None
        # By key: errors, which another attempt might not meet; and the epochs whose time has been counted.
        self._errors: dict[str, Failure] = {}
        self._counted: dict[str, int] = {}

    def series(self, candidates: Sequence[Candidate]) -> list[list[int]]:
        """All in one, since it shares them out to the cores itself."""
        return [list(range(len(candidates)))]

    def scores(self, split: int, candidates: Sequence[Candidate]) -> list[float | Failure]:
        """On the validation faces: of the kept epoch or, before the end, of the last one."""
        goals, found = [self._goal(split, each) for each in candidates], list[float | Failure]()
        self._reach(goals)
        for goal in goals:
            if failure := self._failure(goal):
                found.append(failure)
            else:
                training = self._shelf.trainings[goal.key]
                epoch = training.kept_epoch if self._shares[split] == 1 else goal.epochs
                found.append(training.epochs[epoch - 1].validation_score or 0.0)
        return found

    def training(self, split: int, candidate: Candidate) -> Training:
        """Once it has come as far as the split asks."""
        self._reach([goal := self._goal(split, candidate)])
        if failure := self._failure(goal):
            raise InputError(failure.reason)
        return self._shelf.trainings[goal.key]

    def predict(self, split: int, candidate: Candidate) -> Predicted:
        probabilities = self.training(split, candidate).probabilities
        assert probabilities is not None, "the split has no validation faces"
        return predicted_from(probabilities.unpacked(), self._lesson(split, candidate).blueprint)

    def fitted(self, split: int, candidate: Candidate) -> TrainedNetwork:
        lesson = self._lesson(split, candidate)
        self.training(split, candidate)
        if (checkpoint := self._shelf.get(lesson.key)) is None:
            # Its weights were let go, or their file was damaged.
            del self._shelf.trainings[lesson.key]
            return self.fitted(split, candidate)
        threads = self._workshop.threads
        return TrainedNetwork(lesson.blueprint, checkpoint.state, lesson.feature, lesson.recipe.gpu, threads)

    def seconds_alone(self, split: int, candidate: Candidate) -> float:
        """From the epochs that it has had."""
        goal = self._goal(split, candidate)._replace(epochs=1)
        self._reach([goal])
        training = self._shelf.trainings.get(goal.key)
        return training.cpu_seconds / max(1, len(training.epochs)) * training.planned_epochs if training else 0.0

    def keep_only(self, split: int, candidate: Candidate) -> None:
        """Let go of the weights of all others that have been asked for."""
        for key in self._counted.keys() - {self._lesson(split, candidate).key}:
            self._shelf.let_go(key)

    def stint(self, goal: Goal, earlier: Callable[[], Checkpoint | None], epochs_done: int) -> Checkpoint | Failure:
        """Train in this process, from the checkpoint that has `epochs_done`, until the next is due."""
        try:
            trainer = self._trainer_for(goal, earlier, epochs_done)
            due = time.monotonic() + trainer.state_bytes / _SAVED_BYTES_A_SECOND
            trainer.run_epoch()
            while not _has_ended(trainer.training, goal) and time.monotonic() < due:
                trainer.run_epoch()
            return trainer.checkpoint()
        except MemoryError:
            # That is the machine's failure, not the candidate's, and must not steer the search.
            raise
        except Exception as error:
            self._trainer = None
            return Failure(str(error) if isinstance(error, InputError) else describe(error))

    def _trainer_for(self, goal: Goal, earlier: Callable[[], Checkpoint | None], epochs_done: int) -> "Trainer":
        from fer_bench.learners.network.trainer import Trainer

        live = self._trainer.training if self._trainer else None
        if not (live and live.key == goal.key and len(live.epochs) == epochs_done):
            self._trainer, checkpoint = None, earlier()
            # It goes on with the threads that it began with, since others would round its sums otherwise.
            threads = min(checkpoint.training.threads, cpu_count()) if checkpoint else self._workshop.threads
            self._trainer = Trainer(self._lesson(goal.split, goal.candidate), threads, checkpoint)
        assert self._trainer
        return self._trainer

    def _goal(self, split: int, candidate: Candidate) -> Goal:
        lesson = self._lesson(split, candidate)
        return Goal(split, candidate, lesson.key, math.ceil(self._shares[split] * lesson.recipe.epochs))

    def _failure(self, goal: Goal) -> Failure | None:
        training = self._shelf.trainings.get(goal.key)
        if training and len(training.epochs) >= goal.epochs:
            return None
        return Failure(training.failure) if training and training.failure else self._errors.get(goal.key)

    def _is_open(self, goal: Goal) -> bool:
        training = self._shelf.trainings.get(goal.key)
        return goal.key not in self._errors and not (training and _has_ended(training, goal))

    def _reach(self, goals: list[Goal]) -> None:
        """Each core takes the next goal when it is free. This process has the first."""
        waiting, is_given_up = (
            deque(filter(self._is_open, {each.key: each for each in goals}.values())),
            threading.Event(),
        )

        def work(stint: _Stint, goal: Goal | None) -> None:
            try:
                while goal and not is_given_up.is_set():
                    if isinstance(ended := stint(goal), Failure):
                        self._errors[goal.key] = ended
                    else:
                        self._shelf.put(ended)
                    goal = goal if self._is_open(goal) else next_goal()
            except BaseException:
                is_given_up.set()
                raise

        def next_goal() -> Goal | None:
            try:
                return waiting.popleft()
            except IndexError:
                return None

        first, spare_cores = next_goal(), self._workshop.spare_cores[: len(waiting)]
        with ThreadPoolExecutor(max(1, len(spare_cores))) as threads:
            others = [threads.submit(work, partial(self._elsewhere, core), next_goal()) for core in spare_cores]
            work(self._here, first)
            for each in others:
                each.result()
        for goal in goals:
            self._count(goal)

    def _here(self, goal: Goal) -> Checkpoint | Failure:
        before = self._shelf.trainings.get(goal.key)
        ended = self.stint(goal, partial(self._shelf.get, goal.key), len(before.epochs) if before else 0)
        if isinstance(ended, Checkpoint):
            # `_count` adds every epoch, and this process's own clock has these.
            self.seconds_elsewhere -= max(0.0, ended.training.cpu_seconds - (before.cpu_seconds if before else 0))
        return ended

    def _elsewhere(self, core: SpareCore, goal: Goal) -> Checkpoint | Failure:
        return core(partial(_stint_elsewhere, goal, self._shelf.get(goal.key)))()

    def _count(self, goal: Goal) -> None:
        """The time of epochs on other cores, and in earlier attempts, is part of the search's."""
        if training := self._shelf.trainings.get(goal.key):
            counted = self._counted.get(goal.key, 0)
            self.seconds_elsewhere += sum(each.cpu_seconds for each in training.epochs[counted : goal.epochs])
            self._counted[goal.key] = max(counted, goal.epochs)


def _stint_elsewhere(goal: Goal, earlier: Checkpoint | None, evaluator: Any) -> Checkpoint | Failure:
    return evaluator.stint(goal, lambda: earlier, len(earlier.training.epochs) if earlier else 0)


def _has_ended(training: Training, goal: Goal) -> bool:
    return len(training.epochs) >= goal.epochs or bool(training.failure)
