"""A pipeline from faces to classes: a branch for each feature, then the joined branches' way to the classifier."""

from collections.abc import Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

from fer_bench.core.arrays import Array
from fer_bench.core.traits import ClassifierTraits, StepTraits

# A value for each tuned parameter, by the name that results show, such as `svm__C`.
Candidate: TypeAlias = Mapping[str, Any]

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

    def sketched(self, candidate: Candidate) -> Any:
        """As `configured` and far cheaper, for methods that leave the estimator as it was."""
        estimator = copy(self.estimator)
        vars(estimator).update(self.settings(candidate))
        return estimator

    def unused(self, candidate: Candidate) -> list[str]:
        """The candidate's parameters that have no effect here, such as gamma with a linear kernel."""
        if hasattr(self.estimator, "unused_parameters"):
            unused = self.sketched(candidate).unused_parameters()
        elif isinstance(self.estimator, SVC | NuSVC | SVR | NuSVR):
            unused = _UNUSED_BY_LIBSVM_KERNEL.get(self.sketched(candidate).kernel, ())
        else:
            return []
        return [name for name in candidate if self.parameter(name) in unused] if unused else []


class ClassScores(NamedTuple):
    # (images, classes seen in training), higher for the likelier class.
    values: Array
    kind: Literal["probability", "decision"]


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
    def path_name(self) -> str | None:
        """The parameter along which the final step predicts for many values at once."""
        parameter = ClassifierTraits.of(self.final).path_parameter
        return self.trunk[-1].name_of(parameter) if parameter else None

    def unused(self, candidate: Candidate) -> list[str]:
        return [name for line in (*self.branches, self.trunk) for step in line for name in step.unused(candidate)]

    def fitted(self, candidate: Candidate, X: Any, y: Array) -> "Chain":
        """A new chain, fitted. One branch's raw features are in memory at a time."""

        def configured(line: list[Step]) -> list[Step]:
            return [Step(step.name, step.configured(candidate), step.aliases) for step in line]

        def fit_transform(line: Sequence[Step], rows: Any) -> Any:
            for step in line:
                rows = fit_and_transform(step.estimator, rows, guarded(step.estimator, y))
            return rows

        chain = Chain([configured(branch) for branch in self.branches], configured(self.trunk))
        rows = fit_transform(chain.trunk[:-1], joined([fit_transform(each, X) for each in chain.branches] or [X]))
        chain.final.fit(rows, guarded(chain.final, y))
        return chain

    def final_input(self, X: Any) -> Any:
        def transform(line: Sequence[Step], rows: Any) -> Any:
            for step in line:
                rows = step.estimator.transform(rows)
            return rows

        return transform(self.trunk[:-1], joined([transform(branch, X) for branch in self.branches] or [X]))


def joined(blocks: list[Any]) -> Any:
    return blocks[0] if len(blocks) == 1 else np.hstack(blocks)


def fit_and_transform(estimator: Any, X: Any, y: Any) -> Any:
    if hasattr(estimator, "fit_transform"):
        return estimator.fit_transform(X, y)
    return estimator.fit(guarded(estimator, X), y).transform(X)


def guarded(estimator: Any, shared: Any) -> Any:
    """Data for `estimator` that others use too. It gets a copy, unless it promises to write to none."""
    return deepcopy(shared) if StepTraits.of(estimator).writes_to_input else shared


def checked_predictions(predicted: Any, classes: Array, count: int) -> Array:
    """A classifier may be the user's, and a number that is no class must not become a result."""
    predicted = np.asarray(predicted)
    if predicted.shape != (count,):
        raise ValueError(f"predict must give one class for each of {count} images, and gave shape {predicted.shape}")
    if not (is_class := np.isin(predicted, classes)).all():
        raise ValueError(f"predict gave {predicted[is_class.argmin()]}, which is not one of the classes given to fit")
    return predicted.astype(classes.dtype)


def class_scores(classifier: Any, rows: Any, classes: int) -> ClassScores | None:
    """None if the classifier has no score for each of the `classes` that it was fitted on."""
    for method, kind in (("predict_proba", "probability"), ("decision_function", "decision")):
        if hasattr(classifier, method):
            values = np.asarray(getattr(classifier, method)(guarded(classifier, rows)), np.float64)
            values = np.column_stack([-values, values]) if values.ndim == 1 else values
            is_usable = values.shape[1:] == (classes,) and np.isfinite(values).all()
            return ClassScores(values, kind) if is_usable else None  # type: ignore[arg-type]
    return None
