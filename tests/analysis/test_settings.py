"""The setting that stands for a row was chosen by one of its jobs, and the note on edges is true of it."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fer_bench.analysis.settings import typical_setting

SIZES = [25, 50, 100]


def jobs_that_chose(*settings):
    return [
        SimpleNamespace(best_params=each, on_edge=[name for name in each if each[name] in (25, 100)], mask=None)
        for each in settings
    ]


@pytest.mark.parametrize(
    ("sizes", "shown", "on_edge"),
    [
        ([25, 25, 50, 50, 50, 100, 100], 50, []),
        ([25, 50, 100], 50, []),
        ([25, 25, 100, 100], 25, []),
        ([25, 50, 100, 100], 100, ["size"]),
        ([50, 100], 100, ["size"]),
    ],
)
def test_an_edge_is_one_end_that_half_of_the_jobs_chose(sizes, shown, on_edge):
    assert typical_setting(jobs_that_chose(*({"size": size} for size in sizes))) == ({"size": shown}, on_edge)


def test_of_settings_that_all_differ_the_middle_one_is_shown():
    settings = [{"C": 1, "gamma": 9}, {"C": 8, "gamma": 1}, {"C": 3, "gamma": 4}, {"C": 4, "gamma": 0}, {"C": 2}]
    assert typical_setting(jobs_that_chose(*settings)).params == {"C": 3, "gamma": 4}


_SETTING = st.fixed_dictionaries(
    {"size": st.sampled_from(SIZES), "hidden": st.sampled_from(SIZES)},
    optional={"depth": st.sampled_from([None, 2, "all", [1, 2]])},
)


@given(st.lists(_SETTING, min_size=1, max_size=8))
def test_the_setting_was_really_chosen(settings):
    params, on_edge = typical_setting(jobs_that_chose(*settings))
    assert params in settings
    for name in on_edge:
        assert params[name] in (25, 100) and 2 * sum(each[name] == params[name] for each in settings) >= len(settings)
