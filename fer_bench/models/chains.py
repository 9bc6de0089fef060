"""A chain in a model: its fitted steps, which skops stores, after the features that the description names.

skops rebuilds only scikit-learn's classes and our own estimators.
"""

from collections.abc import Sequence
from typing import Any

import skops.io

from fer_bench import estimators
from fer_bench.core.errors import InputError
from fer_bench.jobs import Feature
from fer_bench.learners.chain.steps import Chain, FeatureStep, Step

_OUR_STEPS = [getattr(estimators, name) for name in estimators.__all__]
TRUSTED = [f"{step.__module__}.{step.__name__}" for step in _OUR_STEPS]


def chain_of(features: Sequence[Feature], branches: list[list[Any]], trunk: list[Any]) -> Chain:
    """From the fitted estimators after each feature, and after their join."""
    lines = [[FeatureStep(each), *steps] for each, steps in zip(features, branches, strict=True)]
    return Chain([[Step("", each) for each in line] for line in lines], [Step("", each) for each in trunk])


def estimators_of(chain: Chain) -> dict[str, list[Any]]:
    """What `chain_of` takes, by name."""
    branches = [[step.estimator for step in branch[1:]] for branch in chain.branches]
    return {"branches": branches, "trunk": [step.estimator for step in chain.trunk]}


def packed_steps(chain: Chain) -> bytes:
    steps = skops.io.dumps(estimators_of(chain))
    if foreign := sorted(set(skops.io.get_untrusted_types(data=steps)) - set(TRUSTED)):
        raise InputError(f"the pipeline cannot be exported, because loading {foreign[0]} would run its code.")
    return steps


def unpacked_chain(features: Sequence[Feature], steps: bytes) -> Chain:
    return chain_of(features, **skops.io.loads(steps, trusted=TRUSTED))
