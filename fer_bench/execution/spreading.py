"""How much of the cluster each job may take."""

from collections import Counter

from fer_bench import catalog
from fer_bench.core.traits import SamplerTraits
from fer_bench.execution.ledger import Ready
from fer_bench.execution.pieces import Threads
from fer_bench.jobs import Job
from fer_bench.learners.kinds import learner_of
from fer_bench.planning.plan import Plan
from fer_bench.search.assembly import candidates_at_once

# For less work than this, starting workers costs more than it saves.
WORKERS_START_SECONDS = 20


class Spreading:
    """Of the jobs that run together. A search gets an equal part of the cores, and a network a part by its cost."""

    def __init__(self, plan: Plan, jobs: list[tuple[Job, Ready]]) -> None:
        self._plan, self._jobs = plan, len(jobs)
        # A row's finished jobs count too, so that a resumed network gets the threads that its other folds had.
        planned = Counter(job.names for job in plan.jobs)
        self._seconds_a_job = {job.names: ready.needs.seconds for job, ready in jobs}
        self._seconds = sum(planned[names] * seconds for names, seconds in self._seconds_a_job.items())

    def of(self, job: Job, ready: Ready) -> Ready:
        needs, asked = ready.needs, self._plan.spec.spread
        is_worth_it = needs.seconds > WORKERS_START_SECONDS if asked == "auto" else asked
        if (learner := learner_of(job.pipeline)).is_costly:
            share = self._seconds_a_job[job.names] / self._seconds if is_worth_it else 0
            threads = Threads(share, candidates_at_once(job, self._plan.size(job).proposals))
            needs = needs._replace(threads=threads, gpus=learner.gpus)
        elif is_worth_it and catalog.traits(SamplerTraits, job.sampler.name).searches:
            needs = needs._replace(one_of=self._jobs)
        return ready._replace(needs=needs)
