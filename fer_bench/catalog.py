"""The names and import paths that a sweep file can use, and the components behind them."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from typing import Any, Literal

import numpy as np
from optuna.samplers import BaseSampler, RandomSampler, TPESampler

from fer_bench import estimators, features, protocols, samplers
from fer_bench.core import plugins
from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError, unknown
from fer_bench.core.parameters import Count, defaults
from fer_bench.core.windows import CHANNELS
from fer_bench.estimators import plain

Kind = Literal["feature", "reducer", "classifier", "sampler", "protocol"]


@dataclass(frozen=True)
class Entry:
    make: Callable[..., Any]
    # Where this name departs from the defaults of `make`.
    settings: Mapping[str, Any] = field(default_factory=dict)
    # What is tuned when a sweep gives the name alone.
    ranges: Mapping[str, Any] = field(default_factory=dict)
    about: str = ""
    # Set for the user's own parts.
    import_path: str | None = None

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


def _precomputed(images: Array, path: str = "", manifest: str | None = None) -> Array:
    """Rows of a .npy file, matched to the images by a manifest."""
    raise InputError("precomputed features exist only for the images in their manifest.")


def _by_name(module: Any, names: str) -> dict[str, Entry]:
    return {name: Entry(getattr(module, name)) for name in names.split()}


_WIDE = {"log2": [-8, 8], "step": 0.2}
_PENALTY = {"log2": [-4, 10], "step": 1}

CATALOG: dict[Kind, dict[str, Entry]] = {
    "feature": {
        **_by_name(features, "gabor lbp hog sift lpq pixels region_gabor narrow_gabor lgbp adaptive_gabor window_lbp"),
        "nsct": Entry(features.contourlets),
        "precomputed": Entry(_precomputed),
    },
    "reducer": {
        "pca": Entry(estimators.ExactPCA, {"n_components": 0.95}, {"n_components": {"int": [10, 150], "step": 10}}),
        "within_class_pca": Entry(
            estimators.WithinClassPCA, {"n_components": 10}, {"n_components": {"int": [2, 30], "step": 2}}
        ),
        "channel_pca": Entry(
            estimators.BlockPCA,
            {"blocks": [len(channel) for channel in CHANNELS], "n_components": 0.9},
            about="A PCA within each of GAAES-Net's five channels.",
        ),
        "autoencoder": Entry(estimators.Autoencoder),
        "window_kernels": Entry(estimators.WindowKernels),
        **_by_name(plain, "lda standardize"),
    },
    "classifier": {
        "svm": Entry(estimators.KernelSVM, {}, {"C": _WIDE, "gamma": _WIDE}, "An SVM with the RBF kernel."),
        "linear_svm": Entry(estimators.KernelSVM, {"kernel": "linear"}, {"C": _WIDE}, "An SVM with the linear kernel."),
        "elm": Entry(estimators.ELM, {}, {"hidden": {"int": [50, 1000], "step": 50}}),
        "kernel_elm": Entry(estimators.KernelELM, {}, {"C": _PENALTY, "gamma": {"log2": [-5, 3], "step": 1}}),
        "bp": Entry(estimators.BPNetwork),
        "knn": Entry(plain.knn, {}, {"n_neighbors": {"int": [1, 15], "step": 2}}),
        "nearest": Entry(estimators.NearestNeighbour),
        "softmax": Entry(plain.softmax, {}, {"C": _PENALTY}),
        "ridge": Entry(plain.ridge, {}, {"alpha": {"log2": [-10, 4], "step": 1}}),
    },
    "sampler": {
        "auto": Entry(samplers.AutoSampler),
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
    "protocol": _by_name(
        protocols,
        "default subject_kfold leave_one_subject_out duplicate_kfold within_person_kfold official "
        "cross_dataset stratified_kfold holdout n_per_class",
    ),
}

# A search sets these itself.
SAMPLER_CONTEXT = ("seed", "budget", "search_space", "path")


@cache
def registered(kind: Kind) -> dict[str, str]:
    """Names that installed packages offer through entry points, with their import paths."""
    found = {each.name: each.value for each in entry_points(group=f"fer_bench.{kind}s")}
    return {} if kind == "protocol" else {name: path for name, path in found.items() if name not in CATALOG[kind]}


def import_path(kind: Kind, name: str) -> str | None:
    """Where the user's own part is, or None for any other name."""
    if name in CATALOG[kind] or kind == "protocol":
        return None
    return name if plugins.is_import_path(name) else registered(kind).get(name)


def lookup(kind: Kind, name: str) -> Entry:
    if path := import_path(kind, name):
        return Entry(plugins.resolve(path), import_path=path)
    if name not in CATALOG[kind]:
        raise unknown(kind, name, [*CATALOG[kind], *registered(kind)])
    return CATALOG[kind][name]


def short_name(name: str) -> str:
    """The last part of an import path, fit to be a pipeline step's name."""
    return re.sub("_+", "_", re.split("[.:]", name)[-1]).strip("_")


def build(kind: Kind, name: str, options: Mapping[str, Any], **context: Any) -> Any:
    """Make a component. Of `context`, it gets what its signature asks for and `options` leaves unset."""
    entry = lookup(kind, name)
    wanted = {key: value for key, value in context.items() if key in entry.defaults and options.get(key) is None}
    return entry.make(**{**entry.settings, **options, **wanted})


def compute_features(name: str, options: Mapping[str, Any], images: Array) -> Array:
    """float32 (images, features). Built-in features take a batch; the user's take one image."""
    entry = lookup("feature", name)
    if entry.import_path is None:
        return entry.make(images, **options)
    rows = [np.asarray(entry.make(np.array(image), **options), np.float32).ravel() for image in images]
    if len({len(row) for row in rows}) > 1 or not len(rows[0]) or not np.isfinite(rows).all():
        raise InputError(f"{name} must give every image equally many finite numbers.")
    return np.stack(rows)
