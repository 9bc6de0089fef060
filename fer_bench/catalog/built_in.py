"""The built-in components, by the names that a sweep file gives them."""

from typing import Any

from optuna.samplers import BaseSampler, RandomSampler, TPESampler

from fer_bench import estimators, features, protocols, pruners, samplers
from fer_bench.catalog.entry import CatalogEntry
from fer_bench.core.parameters import Count
from fer_bench.core.traits import Kind, SamplerTraits
from fer_bench.core.windows import CHANNELS
from fer_bench.estimators import mask, plain
from fer_bench.features.colour_pixels import ColourPixels
from fer_bench.features.embedding import Embedding
from fer_bench.features.landmarks import Landmarks
from fer_bench.features.precomputed import Precomputed


def _by_name(module: Any, names: str) -> dict[str, CatalogEntry]:
    return {name: CatalogEntry(getattr(module, name)) for name in names.split()}


# Each is an `Extractor`, or a function of a stack of grey faces.
_FEATURES = {
    **_by_name(features, "gabor lbp hog sift lpq pixels region_gabor narrow_gabor lgbp"),
    "adaptive_gabor": CatalogEntry(features.adaptive_gabor, revision=1),
    "window_lbp": CatalogEntry(features.window_lbp),
    "nsct": CatalogEntry(features.contourlets),
    "colour_pixels": CatalogEntry(ColourPixels),
    "landmarks": CatalogEntry(Landmarks),
    "embedding": CatalogEntry(Embedding, added_options=("channels", "revision", "gpu", "processor")),
    "precomputed": CatalogEntry(Precomputed),
}

_REDUCERS = {
    "pca": CatalogEntry(
        estimators.ExactPCA,
        {"n_components": 0.95},
        {"n_components": {"int": [10, 300], "step": 10, "up_to_rank": True}},
    ),
    "within_class_pca": CatalogEntry(
        estimators.WithinClassPCA,
        {"n_components": 10},
        {"n_components": {"choice": [2, 5, 10, 20, 40, 80, 160], "up_to_rank": True}},
    ),
    "channel_pca": CatalogEntry(
        estimators.BlockPCA,
        {"blocks": [len(channel) for channel in CHANNELS], "n_components": 0.9},
        about="A PCA within each of GAAES-Net's five channels.",
        traits={"takes": "windows"},
    ),
    "autoencoder": CatalogEntry(estimators.Autoencoder, revision=1),
    "window_kernels": CatalogEntry(estimators.WindowKernels, revision=1),
    "lda": CatalogEntry(plain.lda),
    "mask": CatalogEntry(mask.mask),
    "standardize": CatalogEntry(plain.standardize),
    "unit_variance": CatalogEntry(estimators.UnitVariance),
}

_WIDE = {"log2": [-8, 8], "step": 0.2}
_SHRINKAGE = [0.02, 0.1, 0.3, 0.6, 0.9, 0.99]

_CLASSIFIERS = {
    "svm": CatalogEntry(estimators.KernelSVM, {}, {"C": _WIDE, "gamma": _WIDE}, "An SVM with the RBF kernel."),
    "linear_svm": CatalogEntry(
        estimators.KernelSVM, {"kernel": "linear"}, {"C": _WIDE}, "An SVM with the linear kernel."
    ),
    "lda": CatalogEntry(estimators.ShrinkageLDA, ranges={"shrinkage": _SHRINKAGE}),
    "lda_or_svm": CatalogEntry(
        estimators.LDAOrSVM,
        # Room for the kernel of FER2013's two largest classes with their mirror images.
        settings={"cache_size": 2300},
        # A smaller gamma would make the SVM nearly linear, where LDA is the better of the two.
        ranges={
            "method": ["lda", "svm"],
            "shrinkage": _SHRINKAGE,
            "C": [0.25, 1, 4, 16, 64],
            "gamma": [0.5, 1, 2, 4],
        },
    ),
    "elm": CatalogEntry(estimators.ELM, {}, {"hidden": {"int": [50, 1000], "step": 50}}),
    "kernel_elm": CatalogEntry(
        estimators.KernelELM,
        ranges={"C": {"log2": [-4, 10], "step": 1}, "gamma": {"log2": [-5, 3], "step": 1}},
    ),
    "bp": CatalogEntry(estimators.BPNetwork),
    "knn": CatalogEntry(plain.knn, {}, {"n_neighbors": {"int": [1, 15], "step": 2}}),
    "nearest": CatalogEntry(estimators.NearestNeighbour),
    "softmax": CatalogEntry(plain.softmax, {}, {"C": {"log2": [-2, 14], "step": 1}}),
    "ridge": CatalogEntry(plain.ridge, {}, {"alpha": {"log2": [-10, 4], "step": 1}}),
}

# A search sets these itself.
SAMPLER_CONTEXT = ("seed", "budget", "search_space", "path", "side_by_side")


@SamplerTraits(role="baseline")
def _random(seed: int | None = None) -> BaseSampler:
    """Optuna's random search."""
    return RandomSampler(seed)


@SamplerTraits(proposal_seconds=5e-3)
def _tpe(n_startup_trials: Count = 10, seed: int | None = None) -> BaseSampler:
    """Optuna's tree-structured Parzen estimator."""
    return TPESampler(n_startup_trials=n_startup_trials, seed=seed)


@SamplerTraits(searches=False)
def _untuned() -> None:
    """No search: every tuned parameter keeps its default."""


_SAMPLERS = {
    "auto": CatalogEntry(samplers.AutoSampler, traits={"pruner": "folds", "masks_by": "ga"}),
    "ssa": CatalogEntry(samplers.SparrowSampler, about="Sparrow search, as published.", traits={"role": "subject"}),
    "ssa_recentred": CatalogEntry(
        samplers.SparrowSampler, {"recentre": True}, about="Sparrow search with its origin at the best bird."
    ),
    "ga": CatalogEntry(samplers.GeneticSampler, traits={"proposes_bits": True}),
    "pso": CatalogEntry(samplers.ParticleSwarmSampler, about="Particle swarm optimisation."),
    "gwo": CatalogEntry(samplers.GreyWolfSampler, about="The grey wolf optimiser."),
    "woa": CatalogEntry(samplers.WhaleSampler, about="The whale optimisation algorithm."),
    "de": CatalogEntry(samplers.DifferentialEvolutionSampler, about="Differential evolution."),
    "cmaes": CatalogEntry(
        samplers.CMASampler,
        about="The covariance matrix adaptation evolution strategy.",
        # A generation costs their number cubed.
        traits={"most_mask_units": 500},
    ),
    "grid": CatalogEntry(
        samplers.GridSampler, about="Every point once, whatever the budget.", traits={"role": "exhaustive"}
    ),
    "random": CatalogEntry(_random),
    "tpe": CatalogEntry(_tpe),
    "default": CatalogEntry(_untuned),
}

CATALOG: dict[Kind, dict[str, CatalogEntry]] = {
    "feature": _FEATURES,
    "reducer": _REDUCERS,
    "classifier": _CLASSIFIERS,
    "sampler": _SAMPLERS,
    "pruner": {
        "none": CatalogEntry(pruners.Pruner),
        "folds": CatalogEntry(pruners.FoldPruner),
        "halving": CatalogEntry(pruners.HalvingPruner),
    },
    "protocol": {
        **_by_name(protocols, "default subject_kfold leave_one_subject_out lookalike_kfold duplicate_kfold"),
        **_by_name(protocols, "within_person_kfold official cross_dataset stratified_kfold holdout n_per_class"),
    },
}
