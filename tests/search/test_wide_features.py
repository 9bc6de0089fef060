from unittest.mock import patch

import numpy as np
from sklearn.pipeline import Pipeline

from fer_bench.estimators import ExactPCA, NearestNeighbour
from fer_bench.learners.chain.evaluator import ChainEvaluator
from fer_bench.learners.chain.steps import Chain
from fer_bench.learners.evaluator import Data


def test_each_fold_is_decomposed_once_though_its_axes_would_not_fit_the_memo():
    X, y = np.random.default_rng(0).normal(size=(40, 20_000)), np.arange(40) % 2
    halves = np.arange(20), np.arange(20, 40)
    chain = Chain.of(Pipeline([("pca", ExactPCA()), ("nearest", NearestNeighbour())]))
    evaluator = ChainEvaluator(chain, Data.of(X, y), [halves, halves[::-1]], memo_bytes=2**20)
    with patch.object(ExactPCA, "fit", autospec=True, side_effect=ExactPCA.fit) as fit:
        found = [evaluator.predictions(split, [{"pca__n_components": size}]) for size in (2, 5, 9) for split in (0, 1)]
    assert [each.shape for (each,) in found] == [(20,)] * 6
    assert fit.call_count == 2
