"""The names that a sweep file can use, and the components behind them."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from optuna.samplers import BaseSampler, RandomSampler, TPESampler

from fer_bench import estimators, features, protocols, samplers
from fer_bench.errors import unknown
from fer_bench.estimators import plain
from fer_bench.parameters import Count, defaults

Kind = Literal["feature", "reducer", "classifier", "sampler", "protocol"]


@dataclass(frozen=True)
class Entry:
    make: Callable[..., Any]
    # Where this name departs from the defaults of `make`.
    settings: Mapping[str, Any] = field(default_factory=dict)
    # What is tuned when a sweep gives the name alone.
    ranges: Mapping[str, Any] = field(default_factory=dict)
    about: str = ""

    @property
    def summary(self) -> str:
        return self.about or (inspect.getdoc(self.make) or "").partition("\n")[0]

    @property
    def defaults(self) -> dict[str, Any]:
        return {**defaults(self.make), **self.settings}


def _random(seed: int | None = None) -> BaseSampler:
    """Optuna's random search."""
    return RandomSampler(seed)


def _tpe(n_startup_trials: Count = 10, seed: int | None = None) -> BaseSampler:
    """Optuna's tree-structured Parzen estimator."""
    return TPESampler(n_startup_trials=n_startup_trials, seed=seed)


def _untuned() -> None:
    """No search: every tuned parameter keeps its default."""


_WIDE = {"log2": [-8, 8], "step": 0.2}

CATALOG: dict[Kind, dict[str, Entry]] = {
    "feature": {name: Entry(getattr(features, name)) for name in ("gabor", "lbp", "hog", "pixels")},
    "reducer": {
        "pca": Entry(estimators.ExactPCA, {"n_components": 0.95}, {"n_components": {"int": [10, 150], "step": 10}}),
        "standardize": Entry(plain.standardize),
    },
    "classifier": {
        "svm": Entry(estimators.KernelSVM, {}, {"C": _WIDE, "gamma": _WIDE}, "An SVM with the RBF kernel."),
        "linear_svm": Entry(estimators.KernelSVM, {"kernel": "linear"}, {"C": _WIDE}, "An SVM with the linear kernel."),
        "elm": Entry(estimators.ELM, {}, {"hidden": {"int": [50, 1000], "step": 50}}),
        "knn": Entry(plain.knn, {}, {"n_neighbors": {"int": [1, 15], "step": 2}}),
        "softmax": Entry(plain.softmax, {}, {"C": {"log2": [-4, 10], "step": 1}}),
    },
    "sampler": {
        "ssa": Entry(samplers.SparrowSampler, about="Sparrow search, as published."),
        "ssa_recentred": Entry(
            samplers.SparrowSampler, {"recentre": True}, about="Sparrow search with its origin at the best bird."
        ),
        "ga": Entry(samplers.GeneticSampler),
        "grid": Entry(samplers.GridSampler, about="Every point once, whatever the budget."),
        "random": Entry(_random),
        "tpe": Entry(_tpe),
        "default": Entry(_untuned),
    },
    "protocol": {
        make.__name__: Entry(make)
        for make in (
            protocols.default,
            protocols.subject_kfold,
            protocols.leave_one_subject_out,
            protocols.duplicate_kfold,
            protocols.within_person_kfold,
            protocols.official,
            protocols.stratified_kfold,
            protocols.holdout,
            protocols.n_per_class,
        )
    },
}

# A search sets these itself.
SAMPLER_CONTEXT = ("seed", "budget", "search_space")


def lookup(kind: Kind, name: str) -> Entry:
    if name not in CATALOG[kind]:
        raise unknown(kind, name, CATALOG[kind])
    return CATALOG[kind][name]


def build(kind: Kind, name: str, options: Mapping[str, Any], **context: Any) -> Any:
    """Make a component. Of `context`, it gets what its signature asks for and `options` leaves unset."""
    entry = lookup(kind, name)
    wanted = {key: value for key, value in context.items() if key in entry.defaults and options.get(key) is None}
    return entry.make(**{**entry.settings, **options, **wanted})
