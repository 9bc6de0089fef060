"""What a job will ask of a worker, from its sizes alone."""

from typing import NamedTuple

from fer_bench.protocols import Fold
from fer_bench.results.job import Job
from fer_bench.search.evaluator import MEMO_BYTES

_PROCESS_BYTES = 400 * 2**20
_REDUCED_WIDTH = 200
# Seconds per fit and squared training image, measured on the SVM; along a grid's paths it is far less.
_FIT_SECONDS, _PATH_SHARE = 8e-9, 0.15
_DECOMPOSITION_SECONDS = 1e-10


class Demand(NamedTuple):
    # Good enough to order the jobs. `plan` measures a better figure.
    rough_seconds: float
    memory_bytes: int


def demand(job: Job, fold: Fold, widths: list[int], proposals: int) -> Demand:
    """`widths` are the numbers of columns of the pipeline's features."""
    copies, pipeline = 1 + job.pipeline.mirror, job.pipeline
    images, inner_images = copies * len(fold.train), copies * len(fold.inner[0].train)
    side = min(images, max(widths) if pipeline.fusion and not pipeline.reducers else sum(widths))
    is_reduced = bool(pipeline.reducers or (pipeline.fusion and pipeline.fusion.options["n_components"]))

    fits = proposals * len(fold.inner) * (_PATH_SHARE if job.sampler.name == "grid" else 1)
    search = min(job.budget_seconds or float("inf"), fits * (1e-3 + _FIT_SECONDS * inner_images**2))
    decompositions = (1 + len(fold.inner) * bool(proposals)) * _DECOMPOSITION_SECONDS * images * sum(widths) * side
    seconds = search + decompositions + _FIT_SECONDS * images**2

    raw = 4 * images * sum(widths)
    reduced = 8 * images * (_REDUCED_WIDTH * len(widths) if is_reduced else sum(widths))
    kernel = min(4 * images**2, 2**20 * pipeline.classifier.options.get("cache_size", 0))
    if pipeline.classifier.name == "kernel_elm":
        kernel = 16 * images**2
    kept = min(MEMO_BYTES, proposals * (2**20 + 4 * inner_images**2))
    peak = max(2 * raw + 4 * 8 * side**2 * is_reduced, raw + 4 * reduced + kernel)
    return Demand(seconds, int(_PROCESS_BYTES + kept + peak))
