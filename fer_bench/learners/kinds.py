"""From a pipeline's spec to its learner."""

from fer_bench.jobs import ChainSpec, KeyedSpec, PipelineSpec
from fer_bench.learners.chain.learner import ChainLearner
from fer_bench.learners.interface import Learner
from fer_bench.learners.keyed import KeyedLearner
from fer_bench.learners.network.learner import NetworkLearner

# By the key that names each in a pipeline. A pipeline with none of these keys is a chain.
LEARNERS: dict[str, type[KeyedLearner]] = {"network": NetworkLearner}


def learner_of(spec: PipelineSpec, seed: int = 0) -> Learner:
    if isinstance(spec, KeyedSpec):
        return LEARNERS[spec.learner.name](spec, seed)
    assert isinstance(spec, ChainSpec), "a pipeline that is not trained has no learner"
    return ChainLearner(spec, seed)
