from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fer_bench.core.errors import InputError
from fer_bench.core.ranges import Range
from fer_bench.core.scores import CandidateScore
from fer_bench.jobs import Component
from fer_bench.results.journal import Journal
from fer_bench.results.outcome import History
from fer_bench.search.assembly import build_sampler
from fer_bench.search.loop import Search

SPACE = {"gamma": Range.parse({"int": [0, 9]}), "C": Range.parse({"log2": [-3, 3], "step": 0.5})}


class Bowl:
    spare_core_seconds = 0

    def __init__(self, scored):
        self.scored = scored

    def __call__(self, candidates):
        self.scored.extend(candidates)
        return [
            CandidateScore("failed", reason="no")
            if each["gamma"] == 9
            else CandidateScore("complete", -abs(each["gamma"] - 4) - abs(each["C"] - 2))
            for each in candidates
        ]

    def observe(self, score):
        pass


def searching(sampler, scored, sharing=True):
    return Search(Bowl(scored), SPACE, build_sampler(Component(name=sampler), SPACE, "C", 60, 0), sharing)


@cache
def undisturbed(sampler):
    whole = searching(sampler, [])
    return whole, list(whole.run(60))


@pytest.mark.slow
@pytest.mark.parametrize("sampler", ["auto", "ssa", "ga", "grid", "random", "tpe"])
@given(st.floats(0, 1))
def test_a_search_goes_on_from_any_part_of_its_journal(tmp_path_factory, sampler, share):
    (whole, batches), journal = undisturbed(sampler), Journal(tmp_path_factory.mktemp("journal") / "job")
    journal.append(batches)
    journal.path.write_bytes(journal.path.read_bytes()[: int(share * journal.path.stat().st_size)])
    kept, scored = journal.read(), []
    resumed = searching(sampler, scored)
    list(resumed.run(60, journal=kept))
    done = sum(batch.proposals for batch in kept)
    assert (resumed.history.params, resumed.history.scores) == (whole.history.params, whole.history.scores)
    assert resumed.history.seconds[:done] == whole.history.seconds[:done]
    assert resumed.history.seconds == sorted(resumed.history.seconds)
    assert len(scored) == whole.evaluations - sum(len(batch.scores) for batch in kept)


@pytest.mark.parametrize("sharing", [True, False])
def test_repeats_count_against_the_budget_and_are_fitted_only_without_sharing(sharing):
    search = searching("ga", scored := [], sharing)
    list(search.run(60))
    assert search.evaluations < len(search.history.scores) == 60
    assert len(scored) == (search.evaluations if sharing else 60)


def test_a_budget_in_seconds_ends_at_the_first_batch_past_it():
    search = searching("ga", [])
    assert len(list(search.run(1000, seconds=1e-9))) == 1


@pytest.mark.parametrize(("choices", "edges"), [([0, 1, 2], [2]), ([1, 2, 4], [1, 4]), ([1, 2], [])])
def test_an_edge_is_where_a_better_value_could_lie_outside(choices, edges):
    assert list(filter(Range.parse(choices).is_edge, choices)) == edges


def test_of_equal_scores_the_first_wins():
    assert History(scores=[None, 0.5, 0.7, 0.7]).best_position() == 2


@given(st.integers(-20, 20), st.integers(1, 100), st.sampled_from([0.1, 0.2, 0.25, 1]))
def test_a_stepped_range_reaches_both_ends(low, steps, step):
    values = Range.parse({"log2": [low, round(low + steps * step / 2, 9)], "step": step / 2})
    assert values.count == steps + 1
    assert values.extremes == pytest.approx([2.0**low, 2 ** (low + steps * step / 2)])


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"log2": [8, -8]}, "reversed"),
        ({"lg2": [0, 1]}, "log2"),
        ({"log": [0, 1]}, "above 0"),
        ({"log2": [1, 1000]}, "exponents"),
        ([], "empty"),
        ({"int": [0, 1e9]}, "limit"),
    ],
)
def test_a_bad_range_says_why(written, message):
    with pytest.raises(InputError, match=message):
        Range.parse(written)
