"""Our optimisers on the 23 classical functions, against NiaPy's."""

import time
from collections.abc import Iterator
from statistics import median

from benchmarks.harness import Data, Race, require, scratch
from fer_bench.core.arrays import Array
from fer_bench.core.progress import progress_bars
from fer_bench.execution.function_runs import run_functions
from fer_bench.execution.pool import Pool
from fer_bench.functions import problems
from fer_bench.functions.problem import Problem
from fer_bench.planning.function_plan import FunctionPlan, read_entrants

DIMENSIONS, POPULATION = 30, 20
_PEERS = {"pso": "ParticleSwarmAlgorithm", "gwo": "GreyWolfOptimizer", "de": "DifferentialEvolution"}
# Errors below this count as equal.
_SOLVED = 1e-8


def classical_functions(data: Data) -> Iterator[Race]:
    """One run on each function, in CPU time. Ours includes the result files. NiaPy calls the same bare formulas."""
    suite, budget = problems("classical", DIMENSIONS, shift=False), data.size(15_000, tiny=60)
    for name, peer in _PEERS.items():
        with scratch() as folder, progress_bars() as progress:
            started = time.process_time()
            plan = FunctionPlan(read_entrants([{name: {"population": POPULATION}}]), suite, 1, budget, folder)
            runs = [each.by_seed[0] for each in run_functions(plan, Pool(0, None), progress).series[name].values()]
            our_seconds = time.process_time() - started
        require(all(run.evaluations == budget for run in runs), f"{name} did not spend its budget")
        started = time.process_time()
        theirs = [_niapy_error(peer, problem, budget) for problem in suite]
        peer_seconds = time.process_time() - started
        ratios = [max(run.errors[-1], _SOLVED) / max(error, _SOLVED) for run, error in zip(runs, theirs, strict=True)]
        check = (
            f"error no higher on {sum(each <= 1 for each in ratios)} of {len(suite)}, median ratio {median(ratios):.2g}"
        )
        yield Race(f"{name}, {len(suite)} functions", f"NiaPy's {peer}", our_seconds, peer_seconds, 3, check)


def _niapy_error(algorithm: str, problem: Problem, budget: int) -> float:
    from niapy import problems as theirs
    from niapy.algorithms import basic
    from niapy.task import Task

    optimiser = getattr(basic, algorithm)(population_size=POPULATION, seed=0)

    class Formula(theirs.Problem):
        def _evaluate(self, x: Array) -> float:
            return problem.formula(x[None])[0] + (optimiser.rng.random() if problem.is_noisy else 0)

    task = Task(Formula(len(problem.lower), problem.lower, problem.upper), max_evals=budget)
    value = optimiser.run(task)[1]
    require(task.evals == budget, f"NiaPy spent {task.evals:,} evaluations")
    return value - problem.minimum
