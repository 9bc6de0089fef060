import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import ttest_ind
from sklearn import metrics

from fer_bench.metrics.paired import LEVEL, Noise, difference, holm, pairwise_p_values, t_test
from fer_bench.metrics.scores import Tally, estimates, point_scores
from fer_bench.metrics.verification import verification

SEQUENCES, FRAMES = 3, 3


def simulated(generator, ease, pipelines=1):
    """Whether each frame is read right: people differ, and a sequence's three frames nearly always agree."""
    chances = expit(ease + generator.normal(0, 0.5, (pipelines, len(ease))))
    sequences = generator.random((pipelines, len(ease), SEQUENCES, 1)) < chances[..., None, None]
    return (sequences ^ (generator.random((*sequences.shape[:3], FRAMES)) < 0.02)).reshape(pipelines, -1)


def accuracy_of(right, groups):
    return Tally.of(np.ones(len(right), int), right.astype(int), groups).jackknife("accuracy")


def with_a_rare_class(generator, rare, classes, recalls, scale=1):
    """Truth, predictions and people. Class 0 has `rare` people and the others 40, whose frames mostly agree."""
    people = np.array([rare, *[40] * (classes - 1)]) * scale
    truth, who = np.repeat(np.arange(classes), people), np.concatenate([np.arange(count) for count in people])
    recall = np.where(truth == 0, *recalls)
    right = generator.random((len(truth), FRAMES)) < generator.beta(0.2 * recall, 0.2 * (1 - recall))[:, None]
    wrong = (truth + generator.integers(1, classes, len(truth))) % classes
    return np.repeat(truth, FRAMES), np.where(right, truth[:, None], wrong[:, None]).ravel(), np.repeat(who, FRAMES)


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


@pytest.mark.slow
@pytest.mark.parametrize(("people", "level"), [(10, 0.8), (30, 1.5), (118, 2.5)])
def test_intervals_cover_the_truth_95_percent_of_the_time(people, level):
    generator, groups = np.random.default_rng(people), np.repeat(range(people), SEQUENCES * FRAMES)
    true_accuracy = simulated(generator, generator.normal(level, 1, 200_000)).mean()
    covered = []
    for _ in range(1500):
        (right,) = simulated(generator, generator.normal(level, 1, people))
        _, low, high = Tally.of(np.ones(len(right), int), right.astype(int), groups).estimate("accuracy", len(right))
        covered.append(low <= true_accuracy <= high)
    print(f"coverage {np.mean(covered):.3f}")
    assert 0.935 <= np.mean(covered) <= 0.98


@pytest.mark.slow
@pytest.mark.parametrize(("people", "pipelines"), [(10, 2), (118, 2), (30, 6)])
def test_equal_pipelines_are_called_different_5_percent_of_the_time_at_most(people, pipelines):
    generator, groups = np.random.default_rng(people), np.repeat(range(people), SEQUENCES * FRAMES)
    alarms = []
    for _ in range(1500):
        ranked = sorted(simulated(generator, generator.normal(1.2, 1, people), pipelines), key=lambda each: -each.sum())
        alarms.append((pairwise_p_values([accuracy_of(each, groups) for each in ranked])[0] < LEVEL).any())
    print(f"false alarms {np.mean(alarms):.3f}")
    assert 0.02 <= np.mean(alarms) <= 0.062


@pytest.mark.slow
@pytest.mark.parametrize("rare", [3, 5, 10, 30])
@pytest.mark.parametrize(("classes", "recalls"), [(2, (0.6, 0.95)), (2, (0.15, 0.99)), (7, (0.7, 0.97))])
def test_intervals_stay_honest_when_a_class_has_few_people(rare, classes, recalls):
    generator, found = np.random.default_rng(rare), {"balanced_accuracy": [], "macro_f1": []}
    true = point_scores(*with_a_rare_class(generator, rare, classes, recalls, scale=2000)[:2])
    for _ in range(400):
        truth, predicted, people = with_a_rare_class(generator, rare, classes, recalls)
        tally = Tally.of(truth, predicted, people)
        for name, drawn in found.items():
            drawn.append(tally.estimate(name, len(truth)))
    for name, drawn in found.items():
        value, low, high = np.array(drawn).T
        covered = np.mean((low <= true[name]) & (true[name] <= high))
        print(f"{name} coverage {covered:.3f}")
        assert covered >= 0.93
        # An interval from 0 to 1 would cover too. The least that an honest one can be is 4 deviations wide.
        assert np.mean(high - low) < (8 if rare < 10 else 6) * value.std()


@pytest.mark.slow
@pytest.mark.parametrize("rare", [3, 10])
def test_equal_pipelines_are_not_told_apart_by_the_luck_of_a_rare_class(rare):
    generator, alarms = np.random.default_rng(rare), []
    for _ in range(1000):
        pair = [Tally.of(*with_a_rare_class(generator, rare, 2, (0.5, 0.95))) for _ in range(2)]
        alarms.append(difference(*(each.jackknife("balanced_accuracy") for each in pair)).p_value < LEVEL)
    print(f"false alarms {np.mean(alarms):.3f}")
    assert 0.01 <= np.mean(alarms) <= 0.062


def test_independent_noises_give_welchs_test():
    first, second = np.random.default_rng(0).normal(size=(2, 7)) * [[1], [3]]
    found = t_test(first.mean() - second.mean(), [Noise.of_mean(first), Noise.of_mean(second)])
    expected = ttest_ind(first, second, equal_var=False)
    assert found[1:] == pytest.approx((*expected.confidence_interval(), expected.pvalue))
    assert t_test(1, []).p_value == 1


def test_a_real_difference_is_found():
    generator, groups = np.random.default_rng(0), np.repeat(range(100), SEQUENCES * FRAMES)
    better, worse = (accuracy_of(simulated(generator, np.full(100, ease))[0], groups) for ease in (2.0, 0.5))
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
