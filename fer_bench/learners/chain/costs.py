"""A chain's time and memory, from a job's sizes."""

from fer_bench import catalog
from fer_bench.core.traits import ClassifierTraits
from fer_bench.jobs import ChainSpec
from fer_bench.learners.chain.evaluator import MEMO_BYTES
from fer_bench.learners.inner_products import PRODUCTS_BYTES
from fer_bench.learners.interface import Rates, Workload

_REDUCED_WIDTH = 200
# Measured on the SVM: the seconds of a fit for each squared training image, and a fit's share of that in a series.
_FIT_SECONDS, _SERIES_SHARE = 8e-9, 0.15
_DECOMPOSITION_SECONDS = 1e-10
# Room for a few copies of a thousand reduced columns.
_MEMO_BYTES_A_SAMPLE = 24_000


def assumed_rates(spec: ChainSpec, work: Workload) -> Rates:
    samples = work.inner_samples
    single = 1e-3 + _FIT_SECONDS * samples**2
    setup = _DECOMPOSITION_SECONDS * samples * sum(work.widths) * _decomposed_side(spec, samples, work.widths)
    return Rates(setup, single, single * max(1, _SERIES_SHARE * work.series_length))


def memo_bytes(training_samples: int) -> int:
    return max(MEMO_BYTES, _MEMO_BYTES_A_SAMPLE * training_samples)


def memory_bytes(spec: ChainSpec, work: Workload) -> int:
    samples, widths = work.samples, work.widths
    side = _decomposed_side(spec, samples, widths)
    # Branches that are reduced by themselves hold their raw features one at a time.
    raw = 4 * samples * (max(widths) if _reduces_each_branch(spec) else sum(widths))
    kept_width = (spec.fusion and spec.fusion.options["n_components"]) or _REDUCED_WIDTH
    reduced = 8 * samples * (kept_width * len(widths) if side else sum(widths))
    kernel = catalog.traits(ClassifierTraits, spec.classifier.name).kernel_bytes(spec.classifier.options, samples)
    kept = min(memo_bytes(work.inner_samples), max(1, work.proposals) * (2**20 + 4 * work.inner_samples**2))
    # The set is a little larger than a training side.
    products = 10 * samples**2 * sum(width > work.inner_samples for width in widths) if side else 0
    return int(kept + min(products, PRODUCTS_BYTES) + max(2 * raw + 4 * 8 * side**2, raw + 4 * reduced + kernel))


def _decomposed_side(spec: ChainSpec, samples: int, widths: list[int]) -> int:
    """The side of the largest matrix that a reducer decomposes; 0 if nothing is reduced."""
    if _reduces_each_branch(spec):
        return min(samples, max(widths))
    return min(samples, sum(widths)) if spec.reducers else 0


def _reduces_each_branch(spec: ChainSpec) -> bool:
    fusion = spec.fusion
    is_fused_by_pca = fusion is not None and bool(fusion.options["n_components"] or fusion.ranges)
    return is_fused_by_pca or any(feature.reducers for feature in spec.features.values())
