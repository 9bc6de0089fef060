"""A pipeline from faces to classes: a branch for each feature, then the joined branches' way to the classifier."""

from collections.abc import Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError
from fer_bench.core.traits import ClassifierTraits, ReducerTraits, StepTraits
from fer_bench.jobs import Feature
from fer_bench.learners.candidates import Candidate, Space
from fer_bench.learners.feature_input import FeatureInput, SampleRows
from fer_bench.learners.predicted import ClassScores, Predicted

_UNUSED_BY_LIBSVM_KERNEL = {"linear": ("gamma", "degree", "coef0"), "rbf": ("degree", "coef0"), "sigmoid": ("degree",)}


@dataclass(frozen=True)
class Step:
    """Its parameters are called `name__parameter`, or as `aliases` says. Steps that share a name are tuned as one."""

    name: str
    estimator: Any
    aliases: Mapping[str, str] = field(default_factory=dict)

    def parameter(self, name: str) -> str | None:
        """The estimator's own word for a candidate's parameter, if that is one of this step's."""
        step, _, parameter = name.partition("__")
        return self.aliases.get(name) or (parameter if step == self.name else None)

    def name_of(self, parameter: str) -> str:
        """The reverse of `parameter`."""
        return next((name for name, own in self.aliases.items() if own == parameter), f"{self.name}__{parameter}")

    def settings(self, candidate: Candidate) -> dict[str, Any]:
        return {own: value for name, value in candidate.items() if (own := self.parameter(name))}

    def configured(self, candidate: Candidate) -> Any:
        """A new, unfitted estimator."""
        return clone(self.estimator).set_params(**clone(self.settings(candidate), safe=False))

    def shallow_copy(self, candidate: Candidate) -> Any:
        """As `configured` and far cheaper, for methods that leave the estimator as it was."""
        # It is made for every proposal, and `copy` goes the long way, through pickling's hooks.
        estimator = object.__new__(type(self.estimator))
        vars(estimator).update(vars(self.estimator), **self.settings(candidate))
        return estimator

    def unused(self, candidate: Candidate) -> list[str]:
        """The candidate's parameters that have no effect here, such as gamma with a linear kernel."""
        if hasattr(self.estimator, "unused_parameters"):
            unused = self.shallow_copy(candidate).unused_parameters()
        elif isinstance(self.estimator, SVC | NuSVC | SVR | NuSVR):
            unused = _UNUSED_BY_LIBSVM_KERNEL.get(self.shallow_copy(candidate).kernel, ())
        else:
            return []
        return [name for name in candidate if self.parameter(name) in unused] if unused else []


@ReducerTraits(writes_to_input=False)
class FeatureStep(TransformerMixin, BaseEstimator):
    """The first step of every branch. Its parameters are the feature's options."""

    def __init__(self, feature: Feature) -> None:
        self.feature, self.options = feature, feature.options

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self.options)

    def set_params(self, **options: Any) -> Self:
        self.options = self.options | options
        return self

    def __sklearn_clone__(self) -> Self:
        return copy(self)

    def fit(self, X: FeatureInput, y: Any = None) -> Self:
        return self

    def transform(self, X: FeatureInput) -> Array:
        return X.rows(self.feature, self.options)


@dataclass(frozen=True)
class Chain:
    """Every branch gets the input, and the trunk gets their outputs side by side; with no branches, the input."""

    branches: list[list[Step]]
    trunk: list[Step]

    @classmethod
    def of(cls, pipeline: Pipeline) -> Self:
        return cls([], [Step(name, each) for name, each in pipeline.steps if each not in (None, "passthrough")])

    @property
    def final(self) -> Any:
        return self.trunk[-1].estimator

    @property
    def cheap_parameter(self) -> str | None:
        """The parameter along which the final step predicts for many values at once."""
        parameter = ClassifierTraits.of(self.final).path_parameter
        return self.trunk[-1].name_of(parameter) if parameter else None

    @property
    def decompositions(self) -> list[tuple[Feature, Step]]:
        """Each untuned feature whose rows go straight to a step that can start from their inner products."""
        lines = [self.branches[0] + self.trunk] if len(self.branches) == 1 else self.branches
        return [
            (first.estimator.feature, step)
            for first, *later in lines
            for step in later[:1]
            if not first.aliases and ReducerTraits.of(step.estimator).takes_products
        ]

    def fit_step(self, step: Step, estimator: Any, rows: Any, y: Any, inputs: Any) -> Any:
        """Fit `estimator`, which is the step as configured, and transform the rows that it gets from these inputs."""
        feature = next((feature for feature, own in self.decompositions if own is step), None)
        if feature and isinstance(inputs, SampleRows):
            return inputs.decompose(feature, estimator, rows, y)
        if hasattr(estimator, "fit_transform"):
            return estimator.fit_transform(rows, y)
        return estimator.fit(guarded(estimator, rows), y).transform(rows)

    def unused(self, candidate: Candidate) -> list[str]:
        return [name for line in (*self.branches, self.trunk) for step in line for name in step.unused(candidate)]

    def in_sharing_order(self, space: Space) -> Space:
        """By step, and within a step with the parameter that is cheapest to change last."""

        def place(name: str) -> tuple[bool, int, bool, str]:
            for line in (*self.branches, self.trunk):
                for depth, step in enumerate(line):
                    if parameter := step.parameter(name):
                        made = step.estimator
                        cheap = ClassifierTraits.of(made).path_parameter, ReducerTraits.of(made).prefix_parameter
                        return line is self.trunk, depth, parameter in cheap, name
            raise InputError(f"no step has the parameter {name}.")

        return {name: space[name] for name in sorted(space, key=place)}

    def fitted(self, candidate: Candidate, X: Any, y: Array) -> "Chain":
        """A new chain, fitted. One branch's raw features are in memory at a time."""

        def configured(line: list[Step]) -> list[Step]:
            return [Step(step.name, step.configured(candidate), step.aliases) for step in line]

        def fit_transform(line: Sequence[Step], rows: Any) -> Any:
            for step in line:
                rows = chain.fit_step(step, step.estimator, rows, guarded(step.estimator, y), X)
            return rows

        chain = Chain([configured(branch) for branch in self.branches], configured(self.trunk))
        rows = fit_transform(chain.trunk[:-1], joined([fit_transform(each, X) for each in chain.branches] or [X]))
        chain.final.fit(rows, guarded(chain.final, y))
        return chain

    def predict(self, inputs: Any) -> Predicted:
        return predicted_by(self.final, self.final_input(inputs))

    def final_input(self, X: Any) -> Any:
        def transform(line: Sequence[Step], rows: Any) -> Any:
            for step in line:
                rows = step.estimator.transform(rows)
            return rows

        return transform(self.trunk[:-1], joined([transform(branch, X) for branch in self.branches] or [X]))


def joined(blocks: list[Any]) -> Any:
    return blocks[0] if len(blocks) == 1 else np.hstack(blocks)


def guarded(estimator: Any, shared: Any) -> Any:
    """Data for `estimator` that others use too. It gets a copy, unless it promises to write to none."""
    return deepcopy(shared) if StepTraits.of(estimator).writes_to_input else shared


def predicted_by(classifier: Any, rows: Any) -> Predicted:
    margins = partial(classifier.margins, rows) if hasattr(classifier, "margins") else lambda: None
    return Predicted(classifier.predict(guarded(classifier, rows)), partial(_class_scores, classifier, rows), margins)


def _class_scores(classifier: Any, rows: Any) -> ClassScores | None:
    for method, kind in (("predict_proba", "probability"), ("decision_function", "decision")):
        if hasattr(classifier, method):
            values = np.asarray(getattr(classifier, method)(guarded(classifier, rows)), np.float64)
            values = np.column_stack([-values, values]) if values.ndim == 1 else values
            return ClassScores(values, kind)  # type: ignore[arg-type]
    return None
