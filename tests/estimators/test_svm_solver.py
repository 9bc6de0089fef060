"""The solver's parts, each against the plain sum or rule that it stands for."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fer_bench.estimators.solvers import decisions, kernels, one_vs_one, smo
from fer_bench.estimators.solvers.compiling import padded
from fer_bench.estimators.solvers.one_vs_one import Problem

GAMMAS = st.sampled_from([kernels.LINEAR, 0.002, 0.1, 1.0, 8.0, 300.0])
PATHS = st.sets(st.integers(-16, 16), min_size=1, max_size=12).map(lambda steps: 2 ** (np.sort([*steps]) / 2))


def classes_of(sizes, width=6, seed=0):
    """Points that overlap, sorted by class, and their starts."""
    generator = np.random.default_rng(seed)
    centres = np.repeat(generator.normal(size=(len(sizes), width)), sizes, axis=0)
    points = (centres / 2 + generator.normal(size=centres.shape)) / np.sqrt(width)
    return points.astype(np.float32), np.r_[0, np.cumsum(sizes)]


@given(st.tuples(st.integers(1, 200), st.integers(1, 200)), st.sampled_from([1, 3, 30]), GAMMAS, PATHS, st.booleans())
def test_every_solution_meets_libsvms_rule(sizes, width, gamma, Cs, has_copies):
    points, count = classes_of(sizes, width)[0], sum(sizes)
    if has_copies:
        points = points[np.random.default_rng(0).integers(count, size=count)]
    limits, square = np.repeat([0.7, -2.0], sizes), np.zeros((count, padded(count)), np.float32)
    kernels.fill_square(points, gamma, square)
    betas, intercepts, converged = smo.solve_path(square, gamma != kernels.LINEAR, limits, Cs, 1e-3)
    assert converged
    for C, beta, intercept in zip(Cs, betas, intercepts, strict=True):
        lower, upper = np.minimum(C * limits, 0), np.maximum(C * limits, 0)
        assert ((lower <= beta) & (beta <= upper)).all() and abs(beta.sum()) < 1e-9 * C
        residuals = np.sign(limits) - square[:, :count] @ beta
        highest, lowest = residuals[beta < upper].max(), residuals[beta > lower].min()
        assert highest - lowest < 1.0001e-3
        assert highest - 1.0001e-3 < intercept < lowest + 1.0001e-3


@given(st.lists(st.integers(1, 40), min_size=2, max_size=5), GAMMAS, PATHS)
def test_winners_along_a_path_are_those_of_plain_sums(sizes, gamma, Cs):
    points, starts = classes_of(sizes)
    problem = Problem(starts, np.linspace(1, 1.7, len(sizes)), gamma, Cs, 1e-3)
    solution, _ = one_vs_one.solve_from_table(kernels.table(points, points, gamma == kernels.LINEAR), problem)
    kernel = kernels.kernel(points, classes_of([50], seed=1)[0], gamma)
    votes, is_clear = np.zeros((len(sizes), len(Cs), 50)), True
    for pair, (a, b) in enumerate(combinations(range(len(sizes)), 2)):
        margins = solution.intercepts[:, [pair]]
        for own, rival in (a, b - 1), (b, a):
            members = slice(starts[own], starts[own + 1])
            margins = margins + solution.coefficients[rival, :, members] @ kernel[members]
        votes[a] += margins > 0
        votes[b] += margins <= 0
        is_clear &= np.abs(margins) > 1e-9
    assert np.array_equal(decisions.winners(kernel, starts, solution)[is_clear], votes.argmax(axis=0)[is_clear])


@pytest.mark.parametrize("gamma", [kernels.LINEAR, 1.0])
def test_a_large_table_gives_what_a_small_one_does(gamma, monkeypatch):
    points, starts = classes_of([33, 70, 5, 64])
    table = kernels.table(points, points, gamma == kernels.LINEAR)
    problem = Problem(starts, np.ones(4), gamma, np.array([0.5, 8]), 1e-3)
    small, _ = one_vs_one.solve_from_table(table, problem)
    monkeypatch.setattr(one_vs_one, "_SMALL_TABLE", 0)
    large, _ = one_vs_one.solve_from_table(table, problem)
    assert np.array_equal(small.coefficients, large.coefficients)


@pytest.mark.parametrize("spare_values", [0, 40**2 + 5**2, 10**6])
def test_pairs_from_points_are_as_from_the_table_whichever_blocks_are_kept(spare_values):
    points, starts = classes_of([33, 70, 5, 40], width=30)
    problem = Problem(starts, np.array([1, 0.5, 3, 2]), 1.0, np.array([0.5, 8]), 1e-6)
    expected, _ = one_vs_one.solve_from_table(kernels.table(points, points, False), problem)
    found, converged = one_vs_one.solve_from_points(points, problem, 110 * padded(110) + spare_values)
    assert converged
    assert found.coefficients == pytest.approx(expected.coefficients, abs=1e-3)
    assert found.intercepts == pytest.approx(expected.intercepts, abs=1e-4)
