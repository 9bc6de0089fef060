"""Computing those of the user's features that may read something, whose jobs are known by the rows that they give."""

import numpy as np
from rich.progress import Progress

from fer_bench.core.cache import fingerprint
from fer_bench.core.row_cache import Rows
from fer_bench.core.traits import Kind
from fer_bench.execution.preparation import Preparation
from fer_bench.execution.workers import Workers
from fer_bench.faces.variants import Variant
from fer_bench.jobs import Component, Job
from fer_bench.learners.inputs import features_by_key, table_requests
from fer_bench.planning.own_reads import set_inputs
from fer_bench.planning.plan import Plan


def know_by_rows(plan: Plan, workers: Workers, progress: Progress) -> None:
    """The rows stay in the cache until the run ends, so its jobs get these very ones."""
    # By the data set, the feature's key and the variant.
    digests: dict[tuple[str, str, Variant], str] = {}
    for dataset, extractors in plan.extractors.items():
        pipelines = {row.pipeline: plan.first_job(row).pipeline for row in plan.rows if row.dataset == dataset}
        # The rows of every face, so that a job's id does not depend on which other jobs the sweep has.
        framing, everyone = plan.faces[dataset].framing, np.arange(len(plan.faces[dataset]))
        awaited = [
            request
            for pipeline in pipelines.values()
            for request in table_requests(pipeline, extractors, framing, pipeline.training_samples(everyone))
            if request.extractor.only_run
        ]
        for (key, variant), rows in Preparation(plan, dataset, workers, progress).extracted(awaited).items():
            # Rows that failed are tried once more, and whatever that gives is not known.
            digests[dataset, key, variant] = rows.digest if isinstance(rows, Rows) else extractors[key].only_run

    def inputs_of(kind: Kind, part: Component, job: Job) -> str | None:
        if kind != "feature":
            return None
        keys = (key for key, feature in features_by_key(job.pipeline).items() if feature.code_key == part.code_key)
        found = [digests.get((job.dataset, key, variant)) for key in keys for variant in job.pipeline.training_variants]
        return fingerprint(found) if any(found) else None

    set_inputs(plan, inputs_of)
