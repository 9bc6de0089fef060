"""The direct way to a sampler, against a real Optuna study."""

import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import RandomSampler
from support.studies import SAMPLERS, Climbers

from fer_bench.core.scores import CandidateScore
from fer_bench.search.studies import DirectStudy, OptunaStudy, study_for

AXES = {
    "kind": CategoricalDistribution(range(3)),
    "fixed": IntDistribution(0, 0),
    "gamma": FloatDistribution(0.01, 100, log=True),
    "C": IntDistribution(0, 20),
}
MAKERS = SAMPLERS | {"random": RandomSampler}


def score(point):
    value = -abs(point["C"] - 14) - abs(point["gamma"] - 3)
    return (
        CandidateScore("failed")
        if point["C"] == 3
        else CandidateScore("stopped" if point["kind"] else "complete", value)
    )


def proposed(study, sampler):
    points = []
    while len(points) < 60:
        size = sampler.batch_size(study.as_samplers_see_it, len(points)) if hasattr(sampler, "batch_size") else 7
        points += [study.ask() for _ in range(size)]
        for point in points[-size:]:
            study.tell(score(point))
    return repr(points)


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_the_direct_study_gives_optunas_trials(make):
    direct, plain = make(0), make(0)
    assert isinstance(study := study_for(direct, AXES), DirectStudy)
    assert proposed(study, direct) == proposed(OptunaStudy(plain, AXES), plain)


def test_a_subclass_with_a_hook_of_its_own_gets_a_real_study():
    class Noting(Climbers):
        def before_trial(self, study, trial):
            self.name = study.study_name

    study_for(sampler := Noting(), AXES).ask()
    assert sampler.name.startswith("no-name")
