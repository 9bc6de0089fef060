"""The order in which jobs start."""

from collections import defaultdict
from collections.abc import Iterable

from fer_bench.jobs import Job


def in_running_order(seconds: Iterable[tuple[Job, float]]) -> list[Job]:
    """Long jobs go first, so that the cores finish together. But the rivals on one fold run side by side.

    Even CPU time drifts by a fifth within minutes on a shared machine. If all of one sampler's jobs ran before
    another's, that drift would pass for a speed-up.
    """
    rivals = defaultdict[tuple[str, str], list[Job]](list)
    for job, _ in sorted(seconds, key=lambda each: -each[1]):
        rivals[job.fold_digest, job.pipeline.name].append(job)
    return [job for jobs in rivals.values() for job in jobs]
