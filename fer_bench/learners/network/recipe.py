"""A network's options, and the defaults that follow from its kind and from the size of the training set."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

from pydantic import Field

from fer_bench.core.parameters import NonNegative, Positive
from fer_bench.faces.view import Side

Name: TypeAlias = Annotated[str, Field(min_length=1)]
Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]

SMALL_CNN = "small_cnn"
MAX_EPOCHS = 10_000
# These say which network it is and where it runs, and are not tuned.
FIXED_OPTIONS = ("model", "revision", "module", "levels", "channels", "gpu", "mixed_precision")


def options(
    model: Name = SMALL_CNN,
    size: Side | None = None,
    epochs: Annotated[int, Field(ge=1, le=MAX_EPOCHS)] | None = None,
    learning_rate: Positive | None = None,
    weight_decay: NonNegative = 0.05,
    frozen: Annotated[int, Field(ge=0)] | None = None,
    augmentation: Annotated[float, Field(ge=0, le=3)] = 1.0,
    label_smoothing: Annotated[float, Field(ge=0, lt=1)] = 0.1,
    class_balance: Share = 0.0,
    batch_size: Annotated[int, Field(ge=2, le=65_536)] | None = None,
    revision: Name | None = None,
    module: Name | None = None,
    levels: Name | None = None,
    channels: Literal["rgb", "bgr"] | None = None,
    gpu: bool | None = None,
    mixed_precision: bool = True,
) -> None:
    """A neural network that is trained in each fold. docs/networks.md describes its options."""


class Habits(NamedTuple):
    """What suits a kind of network, wherever an option is left at None."""

    learning_rate: float
    frozen: int
    # It trains for at least so many epochs, and for at least so many batches.
    epochs: int
    steps: int


FROM_SCRATCH = Habits(learning_rate=3e-3, frozen=0, epochs=30, steps=900)
CONVOLUTIONAL = Habits(learning_rate=1e-3, frozen=1, epochs=10, steps=300)
# A rate that suits convolutions wipes out what a transformer has learned.
TRANSFORMER = CONVOLUTIONAL._replace(learning_rate=5e-5)

_MOST_USUAL_EPOCHS = 100


class Recipe(NamedTuple):
    """How one candidate is trained, with nothing left open."""

    size: int
    epochs: int
    learning_rate: float
    weight_decay: float
    frozen: int
    augmentation: float
    label_smoothing: float
    class_balance: float
    batch_size: int
    gpu: bool
    mixed_precision: bool

    @classmethod
    def of(cls, settings: Mapping[str, Any], habits: Habits, samples: int) -> "Recipe":
        """`samples` are trained on."""
        batch_size = settings["batch_size"] or (32 if samples >= 400 else 16)
        enough_epochs = min(math.ceil(habits.steps / batches(samples, batch_size)), _MOST_USUAL_EPOCHS)
        usual: dict[str, Any] = {
            "epochs": max(habits.epochs, enough_epochs),
            "learning_rate": habits.learning_rate,
            "frozen": habits.frozen,
            "batch_size": batch_size,
            "gpu": True,
        }
        return cls(**{name: usual[name] if settings[name] is None else settings[name] for name in cls._fields})


def batches(samples: int, batch_size: int) -> int:
    """In an epoch. What is left over is shared among them, since a tiny batch would upset the statistics."""
    return max(1, samples // batch_size)


def learning_rate_share(step: int, steps: int) -> float:
    """Of the peak: it rises for the first 15% of the steps, and falls along a cosine to the end."""
    progress, warm_up = (step + 0.5) / steps, 0.15
    if progress < warm_up:
        return progress / warm_up
    return (1 + math.cos(math.pi * (progress - warm_up) / (1 - warm_up))) / 2
