"""All that the engine knows of a pipeline: its space, how to score, fit and predict with it, and what it costs.

What it needs computed ahead is plain data, its spec's `features`, whose rows come to it as a `FeatureInput`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol

from fer_bench.core.arrays import Array
from fer_bench.features.extractor import Extractor
from fer_bench.jobs import Feature, PipelineSpec
from fer_bench.learners.candidates import Candidate, Space
from fer_bench.learners.evaluator import Data, Evaluator, Split
from fer_bench.learners.feature_input import FeatureInput
from fer_bench.learners.predicted import Predicted


class Fitted(Protocol):
    def predict(self, inputs: FeatureInput) -> Predicted: ...


class Workload(NamedTuple):
    """The sizes of one job."""

    # Trained on by the last fit, and by a fit on an inner fold.
    samples: int
    inner_samples: int
    # The columns of each feature.
    widths: list[int]
    proposals: int
    series_length: int


class Rates(NamedTuple):
    """CPU seconds on one inner fold: for the work that candidates share, for one candidate, and for a whole series."""

    setup: float
    single: float
    series: float


def series_seconds(whole: float, single_share: float, points: int, length: int) -> float:
    """For that many of a series' `length` candidates: a power of their number, through the times of one and of all."""
    return whole * points if length == 1 else whole * single_share ** (1 - math.log(points, length))


class Learner(ABC):
    """Cheap to make, since planning makes one for each job. The same `seed` must give the same fits."""

    # Whether a fit takes so long that it tunes on one hold-out by default, and keeps checkpoints.
    is_costly: ClassVar[bool] = False
    # Optional packages that it may run on, whose versions a result records.
    libraries: ClassVar[tuple[str, ...]] = ()

    def __init__(self, spec: PipelineSpec, seed: int) -> None:
        self.spec, self.seed = spec, seed

    @property
    @abstractmethod
    def space(self) -> Space:
        """In the order in which a grid should go through it, the last parameter changing fastest."""

    @property
    def cheap_parameter(self) -> str | None:
        """Candidates that differ in it alone are a series, which costs far less together than one by one."""
        return None

    @property
    def decomposed_features(self) -> list[Feature]:
        """Those whose fits can start from their rows' inner products."""
        return []

    def unused(self, candidate: Candidate) -> list[str]:
        """The candidate's parameters that have no effect, such as gamma with a linear kernel."""
        return []

    def feature_options(self, candidate: Candidate) -> list[dict[str, Any]]:
        """The options with which the candidate reads each feature."""
        return [feature.options for feature in self.spec.features.values()]

    @abstractmethod
    def fit(self, candidate: Candidate, inputs: FeatureInput, y: Array) -> Fitted:
        """`y` holds class numbers. A parameter that the candidate leaves out has the spec's value."""

    @abstractmethod
    def evaluator(self, data: Data, splits: Sequence[Split], sharing: bool) -> Evaluator:
        """For many candidates. Without `sharing`, each must take the time that it would take alone."""

    @property
    def is_random(self) -> bool:
        """Whether another seed may give other fits."""
        return True

    @property
    def gpus(self) -> float:
        """What it can use, if the cluster has any."""
        return 0

    @property
    def notes(self) -> list[str]:
        """What a reader of its scores must know, such as what it was pretrained on."""
        return []

    @property
    def exports(self) -> list[Path]:
        """The exported networks that it starts from."""
        return []

    def check(self) -> None:  # noqa: B027
        """Raise an `InputError` for a spec that cannot work, before any job starts."""

    def cut_to_size(self, class_sizes: Callable[[], list[Array]], extractors: Mapping[str, Extractor]) -> PipelineSpec:
        """The spec with ranges that every training set allows, given the distinct images of each class in each."""
        return self.spec

    def warm_up(self) -> None:  # noqa: B027
        """Compile or load its code, so that no search is charged for that."""

    @abstractmethod
    def assumed_rates(self, work: Workload) -> Rates:
        """A guess that is good enough to order and bundle jobs. `plan` measures them."""

    @abstractmethod
    def memory_bytes(self, work: Workload) -> int:
        """The most that a job holds, beside its process."""
