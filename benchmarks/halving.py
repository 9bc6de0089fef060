"""Tuning on a large set with the halving pruner, against tuning with none."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Data, Race, closeness
from fer_bench.config.spec import load_spec
from fer_bench.core.progress import untracked
from fer_bench.learners.inputs import whole_tables
from fer_bench.planning.plan import make_plan
from fer_bench.search.job_run import JobRun

_SWEEP = {
    "features": "gabor",
    "reduce": {"pca": {"n_components": [50, 100, 200]}},
    "classifiers": {"svm": {"C": [1, 2, 4, 8], "gamma": [0.5, 1, 2, 4]}},
    "samplers": "grid",
}


def halving(data: Data) -> Iterator[Race]:
    """Only the searches run, so the test images are never predicted."""
    found = {}
    for pruner in ("halving", "none"):
        sweep = {"datasets": {"faces": data.keys()}, "protocol": data.one_split(), "pruner": pruner, **_SWEEP}
        plan = make_plan(load_spec(sweep, {})[0], untracked)
        (job,), (faces,) = plan.jobs, plan.faces.values()
        tables = whole_tables(job.pipeline, plan.extractors[job.dataset], faces)
        run = JobRun(job, tables, faces.class_numbers, plan.fold(job))
        *_, last = run.search()
        found[pruner] = last.clock.cpu_seconds, max(filter(None, run.history.scores))
    (seconds, score), (peer_seconds, peer_score) = found.values()
    check = closeness(np.array(score), np.array(peer_score), 0.003, f"validation scores ({peer_score:.2%})")
    work = f"48 settings of C, gamma and PCA size on {len(faces):,} images, with `pruner: halving`"
    yield Race(work, "no pruner", seconds, peer_seconds, 4, check)
