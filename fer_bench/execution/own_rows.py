"""Computing those of the user's features that may read something, whose jobs are known by the rows that they give."""

from rich.progress import Progress

from fer_bench.core.cache import fingerprint
from fer_bench.core.row_cache import Rows
from fer_bench.execution.preparation import Preparation
from fer_bench.execution.workers import Workers
from fer_bench.jobs import Component, Job, PartKind
from fer_bench.planning.inputs import set_inputs
from fer_bench.planning.plan import Plan
from fer_bench.search.extraction import TableName, table_names


def know_by_rows(plan: Plan, workers: Workers, progress: Progress) -> None:
    """The rows stay in the cache until the run ends, so its jobs get these very ones."""
    digests: dict[tuple[str, TableName], str] = {}
    for dataset, extractors in plan.extractors.items():
        pipelines = {row.pipeline: plan.first_job(row).pipeline for row in plan.rows if row.dataset == dataset}
        awaited = [
            each for each in pipelines.values() if any(extractors[name.key].only_run for name in table_names(each))
        ]
        for name, rows in Preparation(plan, dataset, workers, progress).extracted(awaited).items():
            if run := extractors[name.key].only_run:
                # Rows that failed are tried once more, and whatever that gives is not known.
                digests[dataset, name] = rows.digest if isinstance(rows, Rows) else run

    def inputs_of(kind: PartKind, part: Component, job: Job) -> str | None:
        if kind != "feature":
            return None
        names = (name for name, feature in table_names(job.pipeline).items() if feature.code_key == part.code_key)
        found = [digests.get((job.dataset, name)) for name in names]
        return fingerprint(found) if any(found) else None

    set_inputs(plan, inputs_of)
