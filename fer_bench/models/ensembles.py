"""An ensemble as one model, whose members read the same framed faces."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy.special import softmax

from fer_bench.core.arrays import Array
from fer_bench.learners.feature_input import FeatureInput, feature_key
from fer_bench.learners.interface import Fitted
from fer_bench.learners.predicted import ClassScores, Predicted
from fer_bench.models.blend import Opinion
from fer_bench.models.cast import packed
from fer_bench.models.description import Description, Member
from fer_bench.models.model import Model
from fer_bench.models.probabilities import evidence, fit_temperature
from fer_bench.results.predictions import TUNING
from fer_bench.results.schema import Record

_MOST_CALIBRATING_JOBS = 10


@dataclass(frozen=True)
class FittedEnsemble:
    about: Description
    # For each of its members.
    fitted: Sequence[Fitted]

    def predict(self, inputs: FeatureInput) -> Predicted:
        classes, members = np.arange(len(self.about.classes)), self.about.members
        opinions = [
            softmax(evidence(fitted.predict(inputs), classes) / member.temperature, axis=1)
            for member, fitted in zip(members, self.fitted, strict=True)
        ]
        mean = np.average(opinions, axis=0, weights=[member.weight for member in members])
        return Predicted(mean.argmax(axis=1), lambda: ClassScores(mean, "probability"))


def joined_model(models: Sequence[Model], records: Sequence[Record], y: Array) -> Model:
    """`models` are the members', and `records` the ensemble's jobs, whose mean weights it takes."""
    abouts = [model.description for model in models]
    by_job = [record.outcome.best_params for record in records]
    weights = {name: fmean(each[name] for each in by_job) for name in by_job[0]}
    members = [
        Member(pipeline=about.pipeline, features=about.features, temperature=about.temperature or 1.0, weight=weight)
        for about, weight in zip(abouts, weights.values(), strict=True)
    ]
    features = {feature_key(each, each.options): each for about in abouts for each in about.features}
    about = abouts[0].model_copy(
        update={
            "pipeline": records[0].job.pipeline.name,
            "members": members,
            "features": list(features.values()),
            "detectors": {name: digest for each in abouts for name, digest in each.detectors.items()},
            "best_params": weights,
            "temperature": _temperature(records, y),
            "estimate": abouts[0].estimate if all(each.estimate for each in abouts) else None,
            "notes": list(dict.fromkeys(note for each in abouts for note in each.notes)),
            "training_images": sorted({mark for each in abouts for mark in each.training_images}),
            "versions": {name: version for each in abouts for name, version in each.versions.items()},
        }
    )
    casts = {packed(cast): cast for model in models for cast in model.casts}
    return Model(about, FittedEnsemble(about, [model.fitted for model in models]), tuple(casts.values()))


def _temperature(records: Sequence[Record], y: Array) -> float:
    """A mean of calibrated probabilities is less sure than it should be."""
    sets = (record.outcome.predictions.get(TUNING) for record in records[:_MOST_CALIBRATING_JOBS])
    tuning = [Opinion.of(each, int(y.max()) + 1) for each in sets if each]
    return fit_temperature([(each.evidence, y[each.faces]) for each in tuning]) if tuning else 1.0
