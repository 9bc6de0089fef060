import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics

from fer_bench.metrics.paired import LEVEL, Tally, difference, holm, pairwise_p_values
from fer_bench.metrics.scores import estimates, point_scores
from fer_bench.metrics.verification import verification

SEQUENCES, FRAMES = 3, 3


def simulated(generator, ease, pipelines=1):
    """Whether each frame is read right: people differ, and a sequence's three frames nearly always agree."""
    chances = expit(ease + generator.normal(0, 0.5, (pipelines, len(ease))))
    sequences = generator.random((pipelines, len(ease), SEQUENCES, 1)) < chances[..., None, None]
    return (sequences ^ (generator.random((*sequences.shape[:3], FRAMES)) < 0.02)).reshape(pipelines, -1)


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=40))
def test_scores_match_scikit_learns(pairs):
    truth, predicted = np.array(pairs).T
    expected = {
        "accuracy": metrics.accuracy_score(truth, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted),
        "macro_f1": metrics.f1_score(truth, predicted, labels=np.unique(truth), average="macro"),
    }
    assert point_scores(truth, predicted) == pytest.approx(expected)
    for name, (value, low, high) in estimates(truth, predicted, np.arange(len(pairs)) // 3, len(pairs)).items():
        assert 0 <= low <= value <= high <= 1
        assert value == pytest.approx(expected[name])


@pytest.mark.parametrize(("people", "level"), [(10, 0.8), (30, 1.5), (118, 2.5)])
def test_intervals_cover_the_truth_95_percent_of_the_time(people, level):
    generator, groups = np.random.default_rng(people), np.repeat(range(people), SEQUENCES * FRAMES)
    true_accuracy = simulated(generator, generator.normal(level, 1, 200_000)).mean()
    covered = []
    for _ in range(1500):
        (right,) = simulated(generator, generator.normal(level, 1, people))
        _, low, high = estimates(np.ones(len(right), int), right.astype(int), groups, len(right))["accuracy"]
        covered.append(low <= true_accuracy <= high)
    print(f"coverage {np.mean(covered):.3f}")
    assert 0.935 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize(("people", "pipelines"), [(10, 2), (118, 2), (30, 6)])
def test_equal_pipelines_are_called_different_5_percent_of_the_time_at_most(people, pipelines):
    generator, groups = np.random.default_rng(people), np.repeat(range(people), SEQUENCES * FRAMES)
    alarms = []
    for _ in range(1500):
        ranked = sorted(simulated(generator, generator.normal(1.2, 1, people), pipelines), key=lambda each: -each.sum())
        alarms.append((pairwise_p_values([Tally.of(each, groups) for each in ranked])[0] < LEVEL).any())
    print(f"false alarms {np.mean(alarms):.3f}")
    assert 0.02 <= np.mean(alarms) <= 0.062


def test_a_real_difference_is_found():
    generator, groups = np.random.default_rng(0), np.repeat(range(100), SEQUENCES * FRAMES)
    better, worse = (Tally.of(simulated(generator, np.full(100, ease))[0], groups) for ease in (2.0, 0.5))
    assert (pairwise_p_values([better, better, worse])[0] < LEVEL).tolist() == [False, False, True]
    assert pairwise_p_values([better, worse])[1, 0] == pytest.approx(difference(better, worse).p_value)
    assert difference(better, worse).low > 0


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_error_rates_match_scikit_learns_roc():
    generator = np.random.default_rng(0)
    truth = generator.integers(0, 4, 2000)
    scores = (generator.normal(size=(2000, 4)) + 2 * np.eye(4)[truth]).round(2)
    rates = verification(truth, scores)
    far, accepted, _ = metrics.roc_curve(np.eye(4)[truth].ravel(), scores.ravel(), drop_intermediate=False)
    assert np.r_[rates.far, rates.frr] == pytest.approx(np.r_[far, 1 - accepted])
    assert rates.equal_error_rate == pytest.approx(0.159, abs=0.015)
