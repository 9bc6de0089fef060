"""`fer-bench functions`, as its user sees it."""

import runpy
import statistics

import numpy as np
import optuna
import pytest
from scipy import stats
from support.commands import fer_bench, output, refusal, rows
from support.latex import compiled, paper_tables

from fer_bench import samplers
from fer_bench.metrics.paired import holm
from fer_bench.samplers.optimisers.function_run import BudgetSpent
from fer_bench.samplers.population import first_points

OWN = """
import numpy as np

from fer_bench.samplers import GreyWolfSampler


def walk(objective, lower, upper, budget, seed, step=0.1):
    generator = np.random.default_rng(seed)
    x = generator.uniform(lower, upper)
    best = objective(x)
    for _ in range(budget - 1):
        near = (x + step * (upper - lower) * np.random.randn(len(x))).clip(lower, upper)
        if (value := objective(near)) < best:
            x, best = near, value
    return best


def tiny(objective, lower, upper, seed, size=1e-100):
    objective(np.full((1, len(lower)), size * (1 + seed)))


def stubborn(objective, lower, upper):
    generator = np.random.default_rng(0)
    while True:
        try:
            objective(generator.uniform(lower, upper, (7, len(lower))))
        except BaseException:
            pass


def broken(objective, lower, upper):
    objective([1, 2, 3, 4, 5, 6])


class Wolves(GreyWolfSampler):
    def tell(self, positions, losses):
        assert 0 <= positions.min() <= positions.max() <= 1
        super().tell(positions, losses)
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(OWN)


def command(*written, runs=3, dim=4, budget=100, only="F1", flags=("--no-shift", "--no-figures")):
    sizes = ("--runs", runs, "--dim", dim, "--budget", budget, "--only", only)
    return "functions", *written, *sizes, *flags, "--workers", 0


def made(*arguments):
    ended = fer_bench(*arguments)
    assert ended.status == 0, ended.err
    return int(ended.err.partition(" runs were made now")[0].split()[-1])


def test_a_plain_function_gives_the_same_numbers_as_when_called_directly():
    def directly(formula, end, seed):
        np.random.seed(seed)
        return runpy.run_path("own.py")["walk"](formula, np.full(4, -end), np.full(4, end), 100, seed)

    sphere, schwefel = rows(*command("own:walk", only="F1,F8"))
    errors = [directly(lambda x: np.sum(x**2), 100.0, seed) for seed in range(3)]
    assert [sphere[key] for key in ("best", "median", "worst")] == sorted(errors)
    assert (sphere["mean"], sphere["std"]) == pytest.approx((np.mean(errors), np.std(errors, ddof=1)), 1e-12)
    values = [directly(lambda x: -np.sum(x * np.sin(np.sqrt(abs(x)))), 500.0, seed) for seed in range(3)]
    assert schwefel["mean"] == pytest.approx(np.mean(values) + 4 * 418.98288727243, 1e-9)


@pytest.mark.parametrize(
    "make", ["Sparrow", "Genetic", "ParticleSwarm", "GreyWolf", "Whale", "DifferentialEvolution", "CMA"]
)
def test_a_population_moves_on_arrays_as_it_does_in_a_study(make):
    make, points = getattr(samplers, f"{make}Sampler"), []

    def objective(batch):
        points.extend(batch)
        if len(points) >= 80:
            raise BudgetSpent
        return ((batch - 1) ** 2).sum(axis=1)

    with pytest.raises(BudgetSpent):
        make(population=10, seed=1).minimise(objective, np.full(3, -5.0), np.full(3, 5.0))
    study = optuna.create_study(sampler=make(population=10, seed=1))
    for point in first_points(1).uniform(-5, 5, (10, 3)):
        study.enqueue_trial(dict(zip("abc", point, strict=True)))
    study.optimize(lambda trial: sum((trial.suggest_float(name, -5, 5) - 1) ** 2 for name in "abc"), n_trials=80)
    assert np.allclose([list(trial.params.values()) for trial in study.trials], points[:80], rtol=0, atol=1e-8)


def test_errors_near_zero_keep_their_digits_in_the_statistics_and_the_tests():
    larger = "own:tiny: {name: larger, size: 1e-99}"
    smaller, other, _ = rows(*command("own:tiny: {name: smaller}", larger, "tpe: {n_startup_trials: 100}", runs=8))
    errors = [4e-200 * (1 + seed) ** 2 for seed in range(8)]
    assert (smaller["mean"], smaller["std"]) == pytest.approx((np.mean(errors), statistics.stdev(errors)), 1e-9, 0)
    assert (other["effect"], other["p"]) == (1, holm(np.full(2, stats.wilcoxon(errors).pvalue))[0])
    assert "smaller stops by itself after 1 of 100 evaluations" in smaller["verdict"]


def test_our_samplers_pass_the_precision_of_the_unit_cube_and_a_subclass_does_not_win_or_lose_by_it():
    ours, theirs = rows(*command("gwo: {population: 5}", "own:Wolves: {population: 5}", runs=6, dim=2, budget=1500))
    assert 0 < ours["worst"] < 1e-40
    assert (theirs["focus"], ours["p"]) == ("Wolves", 1)


@pytest.mark.slow
def test_a_lead_that_comes_from_the_origin_does_not_survive_the_shift(tmp_path):
    asked = command("own:tiny: {size: 1e-9}", "pso", "own:walk", runs=7, budget=200, only="F1,F8,F9", flags=())
    found = {(row["function"], row["shifted"], row["sampler"]): row for row in rows(*asked)}
    assert len(found) == 3 * 5
    assert found["F1", False, "tiny"]["median"] < 1e-15 < 1e3 < found["F1", True, "tiny"]["median"]
    verdict = found["F1", True, "pso"]["verdict"]
    assert "survives the shift in 0 of the 4 contests that it won on a function with a twin (0%)" in verdict
    assert "becomes a loss in 4. Its mean rank among the 3 samplers goes from 1.67 to 3.00" in verdict
    assert "over 100 times larger on 2 of 2 functions" in verdict
    assert len(list((tmp_path / "results/functions/classical_figures").glob("*.pdf"))) == 6
    latex = output(*asked, "--no-figures", "--format", "latex")
    assert list(paper_tables(latex)) == ["functions-ranks", "functions-published", "functions-shifted"]
    assert r"F1 sphere & mean & \textbf{8.00e$-$17} &" in latex


def test_all_the_functions_with_seven_samplers_fit_one_float(tmp_path):
    asked = command(
        "ssa",
        "gwo",
        "woa",
        "pso",
        "de",
        "ga",
        "random",
        runs=2,
        dim=2,
        budget=21,
        only="F1-F23",
        flags=["--no-figures"],
    )
    latex = output(*asked, "--format", "latex")
    assert len(paper_tables(latex)) == 3
    assert compiled(tmp_path, latex).count("F23") == 4


@pytest.mark.slow
def test_every_kind_of_sampler_spends_exactly_the_budget():
    pytest.importorskip("niapy")
    others = ("optuna.samplers:CmaEsSampler", "niapy.algorithms.basic:BatAlgorithm: {population_size: 10}")
    found = rows(*command("random,auto", "tpe", "own:stubborn", *others, runs=2, dim=2, budget=33, only="F17"))
    assert [row["evaluations"] for row in found] == [33] * 6
    assert all(0 < row["worst"] < 20 for row in found)
    assert "The 2 seeds of stubborn count as 1 run" in found[0]["verdict"]


def test_runs_that_all_overflow_are_still_different_runs():
    (row,) = rows(*command("random", dim=1000, budget=5, only="F2"))
    assert (row["runs"], row["mean"], row["std"]) == (3, 1e300, 0)


def test_it_resumes_and_runs_again_only_what_has_changed(tmp_path):
    assert made(*command("pso", "own:walk")) == 6
    assert made(*command("pso", "own:walk: {name: mine}")) == 0
    assert made(*command("pso", "own:walk", runs=5)) == 4
    assert rows(*command("pso"))[0]["mean"] == rows(*command("pso"), "--out", "fresh")[0]["mean"]
    (tmp_path / "own.py").write_text(OWN.replace("step=0.1", "step=0.2"))
    assert made(*command("pso", "own:walk")) == 3
    assert made(*command("pso", budget=101)) == 3
    for path in (tmp_path / "results/functions/functions").iterdir():
        path.write_bytes(path.read_bytes()[:50])
    assert made(*command("pso")) == 3


def test_a_change_to_a_file_that_the_optimiser_reads_runs_it_again(tmp_path):
    (tmp_path / "reader.py").write_text("def f(objective, lower, upper):\n objective(upper / int(open('n').read()))\n")
    for divisor, runs in ((10, 1), (10, 0), (100, 1)):
        (tmp_path / "n").write_text(str(divisor))
        assert made(*command("reader:f", runs=1)) == runs
        assert rows(*command("reader:f", runs=1))[0]["mean"] == 4 * (100 / divisor) ** 2


def test_a_sampler_that_fails_is_left_out_and_the_others_are_kept():
    ended = fer_bench(*command("ssa", "own:broken"), "--focus", "ssa")
    assert ended.status == 1
    assert "broken on F1: broken failed: ValueError: the objective takes 4 numbers" in ended.err
    assert "F1 sphere" in ended.out
    assert made(*command("ssa")) == 0


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (["sparow"], "unknown sampler 'sparow'"),
        (["grid"], "does not search within a budget"),
        (["pso", "pso"], "listed twice"),
        ([""], "name a sampler"),
        (["pso: {populaton: 5}"], "Did you mean 'population'"),
        (["own.py:walk"], "module:name"),
        (["pso", "--focus", "ssa"], "unknown sampler 'ssa'"),
        (["pso", "--suite", "cec"], "Choose from: classical, bbob"),
    ],
)
def test_what_cannot_run_is_refused_and_leaves_nothing(written, message, tmp_path):
    assert message in refusal(*command(*written))
    assert not (tmp_path / "results").exists()
