"""The test functions against their published minima, and against the formulas as papers print them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import cos, exp, pi, sin, sqrt

from fer_bench.core.errors import InputError
from fer_bench.functions import problems

SUITE = {each.function: each for each in problems("classical", 30, shift=False)}
# The place, the minimum, and half a unit of its last printed digit.
PUBLISHED = {
    **{f"F{number}": ([0] * 30, 0, 0) for number in (1, 2, 3, 4, 6, 7, 9, 10, 11)},
    "F5": ([1] * 30, 0, 0),
    "F8": ([420.9687] * 30, -12569.5, 0.05),
    "F12": ([-1] * 30, 0, 0),
    "F13": ([1] * 30, 0, 0),
    "F14": ([-32, -32], 0.998004, 5e-7),
    "F15": ([0.192833, 0.190836, 0.123117, 0.135766], 0.0003075, 5e-8),
    "F16": ([0.08983, -0.7126], -1.0316285, 1e-7),
    "F17": ([-pi, 12.275], 0.397887, 5e-7),
    "F18": ([0, -1], 3, 0),
    "F19": ([0.114614, 0.555649, 0.852547], -3.86278, 5e-6),
    "F20": ([0.20169, 0.150011, 0.476874, 0.275332, 0.311652, 0.6573], -3.32237, 5e-6),
    "F21": ([4.00004, 4.00013, 4.00004, 4.00013], -10.1532, 5e-5),
    "F22": ([4.00057, 4.00069, 3.99949, 3.99961], -10.4029, 5e-5),
    "F23": ([4.00075, 4.00059, 3.99966, 3.99951], -10.5364, 5e-5),
}


def wall(x, a):
    return sum(100 * (each - a) ** 4 if each > a else 100 * (-each - a) ** 4 if each < -a else 0 for each in x)


def penalised_1(x):
    y = 1 + (x + 1) / 4
    inner = 10 * sin(pi * y[0]) ** 2 + sum((y[:-1] - 1) ** 2 * (1 + 10 * sin(pi * y[1:]) ** 2)) + (y[-1] - 1) ** 2
    return pi / len(x) * inner + wall(x, 10)


def penalised_2(x):
    middle = sum((x[:-1] - 1) ** 2 * (1 + sin(3 * pi * x[1:]) ** 2))
    return 0.1 * (sin(3 * pi * x[0]) ** 2 + middle + (x[-1] - 1) ** 2 * (1 + sin(2 * pi * x[-1]) ** 2)) + wall(x, 5)


def goldstein_price(point):
    x, y = point
    first = 1 + (x + y + 1) ** 2 * (19 - 14 * x + 3 * x**2 - 14 * y + 6 * x * y + 3 * y**2)
    return first * (30 + (2 * x - 3 * y) ** 2 * (18 - 32 * x + 12 * x**2 + 48 * y - 36 * x * y + 27 * y**2))


AS_PRINTED = {
    "F2": lambda x: sum(abs(x)) + np.prod(abs(x)),
    "F3": lambda x: sum(sum(x[: i + 1]) ** 2 for i in range(len(x))),
    "F4": lambda x: max(abs(x)),
    "F5": lambda x: sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (x[:-1] - 1) ** 2),
    "F6": lambda x: sum(np.floor(x + 0.5) ** 2),
    "F7": lambda x: sum(i * each**4 for i, each in enumerate(x, 1)),
    "F9": lambda x: sum(x**2 - 10 * cos(2 * pi * x) + 10),
    "F10": lambda x: -20 * exp(-0.2 * sqrt(np.mean(x**2))) - exp(np.mean(cos(2 * pi * x))) + 20 + np.e,
    "F11": lambda x: sum(x**2) / 4000 - np.prod(cos(x / sqrt(np.arange(1, len(x) + 1)))) + 1,
    "F12": penalised_1,
    "F13": penalised_2,
    "F18": goldstein_price,
}


@pytest.mark.parametrize("function", SUITE)
def test_each_gives_its_published_minimum_at_its_published_place(function):
    place, minimum, within = PUBLISHED[function]
    assert SUITE[function].values(np.array([place], float))[0] == pytest.approx(minimum, rel=0, abs=within)
    assert SUITE[function].minimum == pytest.approx(minimum, rel=0, abs=within)


@given(st.integers(0, 2**32), st.integers(2, 40), st.sampled_from([1, 0.1, 0.001]))
def test_rearranged_formulas_equal_the_printed_ones(seed, dimensions, scale):
    for problem in problems("classical", dimensions, ",".join(AS_PRINTED), shift=False):
        points = scale * np.random.default_rng(seed).uniform(problem.lower, problem.upper, (2, len(problem.lower)))
        assert problem.values(points) == pytest.approx([AS_PRINTED[problem.function](x) for x in points], 1e-9)


@given(st.integers(0, 2**32), st.integers(-9, 0))
def test_nothing_in_the_range_is_below_the_minimum(seed, exponent):
    for problem in problems("classical", 5):
        steps = np.random.default_rng(seed).uniform(-1, 1, (50, len(problem.lower))) * (problem.upper - problem.lower)
        points = (problem.optimum + 10.0**exponent * steps).clip(problem.lower, problem.upper)
        assert problem.values(points).min() >= problem.minimum - problem.rounding_error


@pytest.mark.parametrize(
    ("function", "expected"),
    [("F1", 3e-199), ("F9", 3e-199 * (1 + 20 * pi**2)), ("F10", 4e-100), ("F11", 1e-200 * (30 / 4000 + 3.994987 / 2))],
)
def test_values_near_the_origin_keep_their_digits(function, expected):
    assert SUITE[function].values(np.full((1, 30), 1e-100))[0] == pytest.approx(expected, rel=1e-6, abs=0)


def test_every_function_but_schwefels_has_a_twin_whose_optimum_is_off_the_middle():
    twins = [each for each in problems("classical", 30) if each.is_shifted]
    assert [each.function for each in twins] == [name for name in SUITE if name != "F8"]
    for twin in twins:
        assert twin.values(twin.optimum[None])[0] == twin.minimum
        offsets = 2 * (twin.optimum - twin.lower) / (twin.upper - twin.lower) - 1
        assert 0.2 <= min(abs(offsets)) < max(abs(offsets)) <= 0.8


def test_bbob_gives_the_librarys_values_and_needs_no_twins():
    ioh = pytest.importorskip("ioh")
    suite = problems("BBOB", 5)
    assert len(suite) == 24
    for number, problem in enumerate(suite, 1):
        assert problem.values(problem.optimum[None])[0] == pytest.approx(problem.minimum, abs=1e-8)
        assert problem.values(np.ones((1, 5)))[0] == ioh.get_problem(number, 1, 5)([1.0] * 5)


def test_functions_are_chosen_as_people_write_them():
    for written in ("F1-F3,F9", "9, f1 - 3", "F3 F2 F1;F9,"):
        assert [each.function for each in problems("classical", 2, written, shift=False)] == ["F1", "F2", "F3", "F9"]
    for written in ("F24", "F0", "F3-F1", "sphere", ""):
        with pytest.raises(InputError, match="from F1 to F23"):
            problems("classical", 2, written)
