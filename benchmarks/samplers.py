"""A comparison of optimisers, replayed and live, against NiaPy driving scikit-learn's SVC."""

import time
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from sklearn.svm import SVC

from benchmarks.harness import Data, Race, Swept, require, run_here, scratch
from fer_bench.learners.inputs import whole_tables
from fer_bench.planning.plan import Plan
from fer_bench.results.schema import Record
from fer_bench.search.job_run import JobRun

OPTIMISERS = ["random", "ssa", "ga", "pso", "gwo", "woa", "de", "cmaes"]
RUNS, BUDGET = 30, 200
# Each searches one fold, once. The whole comparison would take NiaPy most of a day.
_PEERS = ("ParticleSwarmAlgorithm", "GreyWolfOptimizer", "DifferentialEvolution", "GeneticAlgorithm")
_COARSE = {"classifier": {"svm": {name: {"log2": [-8, 8], "step": 2} for name in ("C", "gamma")}}}


def optimisers(data: Data) -> Iterator[Race]:
    """In CPU time on one core, on `CK+48` if the data folder has it. Our times hold all but MLflow and the features.

    They are the time really spent, in which a PCA that a fold's jobs share counts once. The peer's holds no PCA.
    """
    title, faces = data.posed()
    runs, budget, algorithms = data.size((RUNS, BUDGET, _PEERS), tiny=(2, 30, _PEERS[:1]))
    sweep = {
        "datasets": {"faces": faces},
        "pipelines": [{"gabor_ssa_svm": {"reduce": {"pca": {"n_components": 35}}} | data.size({}, tiny=_COARSE)}],
        "samplers": OPTIMISERS,
        "budget": budget,
    }
    with scratch() as folder:
        # This caches the features and compiles the solver.
        run_here(sweep | {"samplers": "default"}, folder / "warm")
        live = run_here(sweep, folder / "live")
        replayed = run_here(sweep | {"runs": runs, "replay": True}, folder / "replayed")
        live_records, replayed_records = _first_run(live), _first_run(replayed)
    peers = [_niapy_search(live.plan, fold, name, budget) for fold, name in enumerate(algorithms)]
    search_seconds, peer = fmean(seconds for seconds, _ in peers), f"NiaPy and SVC, from {len(peers)} searches"

    ours = fmean(each.outcome.tuning_score or 0 for each in live_records if each.job.fold < len(peers))
    theirs = fmean(score for _, score in peers)
    require(abs(ours - theirs) < data.size(0.02, tiny=0.1), f"the best tuning scores are {ours:.2%} and {theirs:.2%}")
    work = f"{len(OPTIMISERS)} optimisers on {title}"
    for swept, mode, target, check in (
        (replayed, "replayed", 100, _agreement(live_records, replayed_records)),
        (live, "live", 20, f"best tuning score {ours:.2%}, against {theirs:.2%}"),
    ):
        searches = len(swept.plan.jobs)
        yield Race(
            f"{work}, {searches:,} searches, {mode}", peer, swept.cpu_seconds, searches * search_seconds, target, check
        )


def _first_run(swept: Swept) -> list[Record]:
    return [swept.store.record(job.id) for job in swept.plan.jobs if job.seed == 0]


def _niapy_search(plan: Plan, fold: int, algorithm: str, budget: int) -> tuple[float, float]:
    """The CPU time and best score of one search, on inner folds that are already reduced and scaled."""
    from niapy.algorithms import basic
    from niapy.problems import Problem
    from niapy.task import Task

    job = next(job for job in plan.jobs if job.fold == fold)
    faces = plan.faces[job.dataset]
    tables = whole_tables(job.pipeline, plan.extractors[job.dataset], faces)
    evaluator: Any = JobRun(job, tables, faces.class_numbers, plan.fold(job)).evaluator()
    splits = [(evaluator.fitted(split, {})[1], evaluator.labels(split)) for split in range(len(evaluator.splits))]

    class ErrorRate(Problem):
        def _evaluate(self, exponents: Any) -> float:
            model = SVC(C=2 ** exponents[0], gamma=2 ** exponents[1])
            return 1 - fmean(model.fit(X.train, y.train).score(X.test, y.test) for X, y in splits)

    started = time.process_time()
    _, error = getattr(basic, algorithm)(population_size=20, seed=0).run(Task(ErrorRate(2, -8, 8), max_evals=budget))
    return time.process_time() - started, 1 - error


def _agreement(live: list[Record], replayed: list[Record]) -> str:
    """Over the points that both searches scored. The solver's tolerance can flip an image, and so a search's course."""
    gaps, same_choice = [], []
    for pair in zip(live, replayed, strict=True):
        first, second = (
            {
                repr(each.outcome.history.candidate(at)): score or 0
                for at, score in enumerate(each.outcome.history.scores)
            }
            for each in pair
        )
        gaps += [abs(first[point] - second[point]) for point in first.keys() & second.keys()]
        same_choice.append(pair[0].outcome.best_params == pair[1].outcome.best_params)
    require(fmean(gaps) < 1e-4, f"replayed scores are {fmean(gaps):.2g} from live ones on average")
    estimated, measured = (sum(each.outcome.search.cpu_seconds for each in side) for side in (replayed, live))
    return (
        f"{fmean(gap == 0 for gap in gaps):.1%} of scores equal live ones, all within {100 * max(gaps):.2f} points; "
        f"{fmean(same_choice):.0%} of choices equal; estimated times {estimated / measured:.2f} of live ones"
    )
