"""Feature selection: a search of masks against NiaPy driving scikit-learn's SVC, and how it grows with the units."""

import time
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from sklearn.svm import SVC

from benchmarks.harness import Data, Race, readable, require, run_here, scratch
from fer_bench.api import planned
from fer_bench.core.arrays import Array
from fer_bench.core.masks import MaskSpace
from fer_bench.core.ranges import Range
from fer_bench.core.scores import CandidateScore
from fer_bench.estimators import ExactPCA
from fer_bench.jobs import Component
from fer_bench.learners.candidates import Candidate
from fer_bench.learners.inputs import whole_tables
from fer_bench.planning.plan import Plan
from fer_bench.search.assembly import build_sampler
from fer_bench.search.job_run import JobRun
from fer_bench.search.loop import Search
from fer_bench.search.transfer import MaskMaker

PENALTY = 0.01
# Each pair searches one outer fold.
_PEERS = {"pso": "ParticleSwarmAlgorithm", "gwo": "GreyWolfOptimizer", "de": "DifferentialEvolution"}
# The second is the default sampler's.
_PRUNERS = ("none", "folds")
_GROWING = ("ga", "pso", "ssa", "gwo", "woa", "de", "random", "niapy.algorithms.basic:ParticleSwarmAlgorithm")
_UNITS = (100, 1000, 10_000)


class _Case(NamedTuple):
    about: str
    feature: str
    components: int | None
    budget: int


# The budgets are small because the peer is slow.
_CASES = (_Case("1,440 Gabor columns", "gabor", None, 100), _Case("100 components of HOG", "hog", 100, 200))
_TINY_CASES = (_Case("10 components of HOG", "hog", 10, 40),)


def mask_search(data: Data) -> Iterator[Race]:
    """In CPU time on one core, on `CK+48` if the data folder has it. Both tune C and gamma with the mask."""
    title, faces = data.posed()
    for case in data.size(_CASES, tiny=_TINY_CASES):
        steps = [{"pca": {"n_components": case.components}}] if case.components else []
        pipeline = {"features": case.feature, "reduce": [*steps, {"mask": {"penalty": PENALTY}}], "classifier": "svm"}
        sweep = {"datasets": {"faces": faces}, "pipelines": [pipeline], "samplers": [*_PEERS], "budget": case.budget}
        with planned(sweep, {}, ()) as (plan, _):
            by_fold = [_searches(plan, case, fold, sampler) for fold, sampler in enumerate(_PEERS)]
        *ours, (peer_seconds, peer_fitness) = np.mean(by_fold, axis=0)
        work = f"A mask of {case.about} on {title}, {case.budget} proposals"
        for pruner, (seconds, fitness) in zip(_PRUNERS, ours, strict=True):
            check = f"fitness {fitness:.4f}, against {peer_fitness:.4f}"
            require(fitness < peer_fitness + data.size(0.01, tiny=0.1), check)
            peer = f"NiaPy and SVC, mean of {len(_PEERS)} searches"
            yield Race(f"{work}, pruner {pruner}", peer, seconds, peer_seconds, 10, check)


def _searches(plan: Plan, case: _Case, fold: int, sampler: str) -> list[tuple[float, float]]:
    """The CPU time and best fitness of ours under each pruner, and then of the peer."""
    job = next(job for job in plan.jobs if (job.fold, job.sampler_name) == (fold, sampler))
    faces, found = plan.faces[job.dataset], []
    tables, y = whole_tables(job.pipeline, plan.extractors[job.dataset], faces), faces.class_numbers
    for pruner in _PRUNERS:
        run, started = JobRun(job.but(pruner=Component(name=pruner)), tables, y, plan.fold(job)), time.process_time()
        for _ in run.search():
            pass
        found.append((time.process_time() - started, min(each for each in run.history.fitness if each is not None)))
    (rows,) = tables.values()
    return [*found, _niapy_search(_PEERS[sampler], case, rows[np.arange(len(y))], y, plan.fold(job).inner)]


def _niapy_search(algorithm: str, case: _Case, X: Array, y: Array, folds: Sequence[Any]) -> tuple[float, float]:
    """The same objective: the kept columns are scaled to a total variance of 1. Each fold is reduced once."""
    from niapy.algorithms import basic
    from niapy.problems import Problem
    from niapy.task import Task

    started, sides = time.process_time(), []
    for train, test in folds:
        reduce = ExactPCA(case.components).fit(X[train]).transform if case.components else np.asarray
        sides.append((reduce(X[train]), y[train], reduce(X[test]), y[test]))

    class Fitness(Problem):
        def _evaluate(self, point: Array) -> float:
            if not (kept := point[2:] > 0).any():
                return 1.0
            scores = []
            for train, labels, test, truth in sides:
                columns = train[:, kept]
                model = SVC(C=2 ** point[0], gamma=2 ** point[1] / columns.var(axis=0).sum())
                scores.append(model.fit(columns, labels).score(test[:, kept], truth))
            return (1 - PENALTY) * (1 - fmean(scores)) + PENALTY * kept.mean()

    task = Task(Fitness(2 + sides[0][0].shape[1], -8, 8), max_evals=case.budget)
    _, fitness = getattr(basic, algorithm)(population_size=20, seed=0).run(task)
    return time.process_time() - started, fitness


def mask_growth(data: Data) -> Iterator[dict[str, str]]:
    """The CPU time of a proposal without its fits, and the size of a long search's file."""
    for sampler in _GROWING:
        times = [_proposal_seconds(sampler, units, data.size(400, tiny=60)) for units in _UNITS]
        growth = times[-1] / times[0]
        require(data.is_tiny or growth < _UNITS[-1] / _UNITS[0], f"{sampler}'s proposals grow {growth:.0f} times")
        by_size = {f"{units:,} units": readable(seconds) for units, seconds in zip(_UNITS, times, strict=True)}
        yield {"A proposal of": sampler.rpartition(":")[2], **by_size, "Growth": f"{growth:.1f}x", "At most": "100x"}
    size = _file_bytes(proposals=data.size(10_000, tiny=20), units=1000)
    require(size < 10**6, f"a job's file has {size:,} bytes")
    yield {"A job's file": "10,000 proposals of 1,000 units", "Size": f"{size / 1e6:.2f} MB", "At most": "1 MB"}


class _RandomScores:
    spare_core_seconds = 0.0

    def __init__(self) -> None:
        self._generator = np.random.default_rng(0)

    def __call__(self, candidates: Sequence[Candidate]) -> list[CandidateScore]:
        values = self._generator.random(len(candidates)).tolist()
        return [CandidateScore("complete", each, without_penalty=each) for each in values]

    def observe(self, score: CandidateScore) -> None:
        pass


def _proposal_seconds(name: str, units: int, proposals: int) -> float:
    space = {"keep": Range(kind="mask", mask=MaskSpace(unit="columns", offered=units))}
    sampler: Any = build_sampler(Component(name=name), space, None, proposals, 0)
    search = Search(_RandomScores(), space, sampler, mask_maker=MaskMaker("s2", [0]))
    for _ in search.run(proposals):
        pass
    return search.clock.cpu_seconds / search.history.proposals


def _file_bytes(proposals: int, units: int) -> int:
    """Of a random search, whose masks and continuous parameters compress least. Its faces are few, to be quick."""
    classifier = {"svm": {"C": {"log2": [-8, 8]}, "gamma": {"log2": [-8, 8]}}}
    mask = {"mask": {"units": units, "penalty": PENALTY}}
    sweep = {
        "datasets": {
            "faces": {
                "synthetic": {"people": 4, "takes": 1},
                "protocol": {"holdout": {"test_size": 0.25, "repeats": 1, "inner_folds": 2}},
            }
        },
        "pipelines": [{"features": {"pixels": {"size": 32}}, "reduce": [mask], "classifier": classifier}],
        "samplers": ["random"],
        "budget": proposals,
    }
    with scratch() as folder:
        run_here(sweep, folder)
        return max(path.stat().st_size for path in (folder / "jobs").iterdir())
