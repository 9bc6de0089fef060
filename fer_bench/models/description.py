"""What a model file says of itself. Changing any of it needs a new FORMAT and a migration."""

from typing import Any

from fer_bench.faces.finding import CropStyle
from fer_bench.faces.framing import Framing
from fer_bench.jobs import Feature, Frozen

FORMAT = 3


class Expectation(Frozen):
    """The accuracy on new faces like the training set's, with its 95% interval, as `best` estimates it."""

    accuracy: float
    accuracy_low: float
    accuracy_high: float
    protocol: str
    leaks: bool


class MetricExpectation(Expectation):
    """From a sweep that went by another metric than accuracy, with that metric's estimate too."""

    metric: str
    score: float
    score_low: float
    score_high: float


class Member(Frozen):
    """One model of an ensemble."""

    pipeline: str
    # Those of the ensemble's that it reads.
    features: list[Feature]
    temperature: float
    weight: float


class Description(Frozen):
    format: int = FORMAT
    dataset: str
    pipeline: str
    classes: list[str]
    # Whether the classes are people, who are then meant to be known.
    is_identity: bool = False
    framing: Framing
    crop_style: CropStyle = CropStyle()
    # Whether no training image had colour.
    is_grey: bool = False
    # With their tuned options, and with the digest of any weights as their `source`.
    features: list[Feature]
    # By detector, the digest of its weights.
    detectors: dict[str, str] = {}
    # Only in an ensemble.
    members: list[Member] = []
    best_params: dict[str, Any]
    # Divides the classifier's scores before the softmax. Format 1 has none, and its scores are as the classifier's.
    temperature: float | None = None
    estimate: MetricExpectation | Expectation | None = None
    notes: list[str] = []
    # The start of each training image's digest, by which `evaluate` knows it again.
    training_images: list[str] = []
    versions: dict[str, str]
