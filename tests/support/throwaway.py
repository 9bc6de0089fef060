"""A whole learner in one file: the nearest class mean, by a distance whose power can be tuned."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from fer_bench.core.parameters import Positive
from fer_bench.learners.keyed import KeyedLearner
from fer_bench.learners.predicted import ClassScores, Predicted


class Throwaway(KeyedLearner):
    @staticmethod
    def options(power: Positive = 2.0):
        pass

    def fit(self, candidate, inputs, y):
        rows, classes = self.joined_rows(inputs), np.unique(y)
        means = np.array([rows[y == each].mean(axis=0) for each in classes])
        return ClassMeans(self, classes, means, self.settings(candidate)["power"])


class ClassMeans(NamedTuple):
    learner: Throwaway
    classes: np.ndarray
    means: np.ndarray
    power: float

    def predict(self, inputs):
        nearness = -cdist(self.learner.joined_rows(inputs), self.means, "minkowski", p=self.power)
        return Predicted(self.classes[nearness.argmax(axis=1)], lambda: ClassScores(nearness, "decision"))
