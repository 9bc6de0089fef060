"""The fusions' nested searches, against the same with a plain PCA for each fold."""

from collections.abc import Iterator
from importlib.util import find_spec
from statistics import fmean
from typing import Any, Self
from unittest.mock import patch

import numpy as np
from scipy.linalg import eigh

from benchmarks.harness import Data, Race, Swept, require, run_here, scratch
from fer_bench.api import planned
from fer_bench.core.arrays import Array
from fer_bench.core.traits import ReducerTraits
from fer_bench.estimators import PCAUpToRank
from fer_bench.learners.chain import assembly
from fer_bench.learners.inputs import whole_tables
from fer_bench.search.job_run import warm_up


@ReducerTraits(writes_to_input=False)
class PlainPCA(PCAUpToRank):
    """SciPy's quickest exact way in float64, from the smaller of the fold's own covariance and Gram matrices."""

    def fit(self, X: Array, y: Any = None) -> Self:
        self.mean_, self.n_features_in_ = X.mean(axis=0, dtype=np.float64), X.shape[1]
        centred, side, is_wide = X - self.mean_, min(X.shape), X.shape[1] > len(X)
        scatter = centred @ centred.T if is_wide else centred.T @ centred
        count = min(int(self.n_components or side), side, len(X) - 1)
        leading = {"subset_by_index": (side - count, side - 1)} if 4 * count <= side else {"driver": "evd"}
        values, vectors = eigh(scatter, overwrite_a=True, check_finite=False, **leading)
        values, vectors = values[::-1][:count], np.ascontiguousarray(vectors[:, ::-1][:, :count])
        self.components_ = (centred.T @ (vectors / np.sqrt(values)) if is_wide else vectors).T
        self.spectrum_ = self.explained_variance_ = values / (len(X) - 1)
        return self


def fusions(data: Data) -> Iterator[Race]:
    """Every job of a sweep, once, with its features cached. Our time includes the tables of inner products."""
    title, faces = data.posed()
    # The tiny run has no time for a pretrained network.
    for pipeline in ["fusion", *(["deep_fusion"] if find_spec("torch") and not data.is_tiny else [])]:
        sweep = {"datasets": {"faces": faces}, "pipelines": [pipeline], "samplers": ["grid"]}
        _prepare(sweep)
        with scratch() as folder:
            ours = run_here(sweep, folder / "ours")
            with patch.object(assembly, "PCAUpToRank", PlainPCA):
                plain = run_here(sweep, folder / "plain")
            gap = float(np.abs(_scores(ours) - _scores(plain)).max())
            require(gap <= data.size(0.003, tiny=0.01), f"the scores are {100 * gap:.2f} points apart")
            check = f"accuracy {_scores(ours)[0]:.1%}; it and the tuning score within {100 * gap:.2f} points"
        peer = "The same with a plain PCA for each fold"
        yield Race(f"`{pipeline}` on {title}", peer, ours.jobs_cpu_seconds, plain.jobs_cpu_seconds, 2.5, check)


def _prepare(sweep: dict[str, Any]) -> None:
    """Cache the features and compile the solver."""
    with planned(sweep, {}, ()) as (plan, _):
        job = plan.jobs[0]
        whole_tables(job.pipeline, plan.extractors[job.dataset], plan.faces[job.dataset])
    warm_up(job)


def _scores(swept: Swept) -> Array:
    """The pooled accuracy and the mean tuning score."""
    records = swept.records()
    hits = np.concatenate([each.outcome.test.classes.unpacked() == each.tested.truth for each in records])
    return np.array([hits.mean(), fmean(each.outcome.tuning_score or 0 for each in records)])
