"""How far the running networks have come, for the progress bar."""

from collections import defaultdict

from fer_bench.results.training import Training


class Epochs:
    def __init__(self) -> None:
        # By job id and training, the share of its epochs that are done.
        self._done = defaultdict[str, dict[str, float]](dict)
        self._latest = ""

    @property
    def in_words(self) -> str:
        """The latest epoch. Empty while no network is running."""
        return self._latest if self._done else ""

    def note(self, job_id: str, training: Training) -> None:
        done, share = self._done[job_id], len(training.epochs) / training.planned_epochs
        if share > done.get(training.key, 0):
            done[training.key], last = share, training.epochs[-1]
            score = "" if last.validation_score is None else f", validation {last.validation_score:.1%}"
            self._latest = f"epoch {len(training.epochs)} of {training.planned_epochs}, loss {last.loss:.2f}{score}"

    def share_done(self, job_id: str, trainings: int) -> float:
        """Of a job that is expected to make so many. It is 0 for one that is no network."""
        return min(1, sum(self._done.get(job_id, {}).values()) / max(1, trainings))

    def forget(self, job_id: str) -> None:
        self._done.pop(job_id, None)
