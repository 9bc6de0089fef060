"""The evaluator and the SVM against scikit-learn."""

import json
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from benchmarks.harness import Data, Race, agreement, closeness, timed
from benchmarks.processes import workspace
from fer_bench import SearchCV
from fer_bench.core.arrays import Array
from fer_bench.core.threads import single_threaded
from fer_bench.estimators import ExactPCA, KernelSVM, UnitVariance
from fer_bench.estimators.svm import warm_up
from fer_bench.features import gabor
from fer_bench.learners.chain.evaluator import ChainEvaluator
from fer_bench.learners.chain.steps import Chain
from fer_bench.learners.evaluator import Data as Rows


def our_pipeline() -> Pipeline:
    return Pipeline([("pca", ExactPCA(35)), ("scale", UnitVariance()), ("svm", KernelSVM())])


def plain_pipeline() -> Pipeline:
    return Pipeline([("pca", PCA(35, svd_solver="full")), ("scale", UnitVariance()), ("svm", SVC())])


def grids(data: Data) -> Iterator[Race]:
    """Our times include the PCA and, for the grid, Optuna. Peers get a random sample of the points."""
    warm_up()
    X, y, folds = data.small
    axis = (2 ** np.linspace(-8, 8, data.size(81, tiny=5))).tolist()
    grid = [{"svm__gamma": gamma, "svm__C": C} for gamma, C in product(axis, axis)]
    sample = np.random.default_rng(0).permutation(len(grid))[: data.size(60, tiny=10)]
    reducers = [plain_pipeline()[:-1].fit(X[train]) for train, _ in folds]
    reduced = [
        (each.transform(X[train]), y[train], each.transform(X[test]))
        for each, (train, test) in zip(reducers, folds, strict=True)
    ]

    def plain() -> list[list[Array]]:
        machines = [SVC(C=grid[at]["svm__C"], gamma=grid[at]["svm__gamma"]) for at in sample]
        return [[machine.fit(train, labels).predict(test) for machine in machines] for train, labels, test in reduced]

    plain_seconds, expected = timed(plain)
    per_point = plain_seconds / len(sample)
    search = SearchCV(our_pipeline(), {"svm__C": axis, "svm__gamma": axis}, cv=folds, refit=False)
    grid_seconds, _ = timed(lambda: search.fit(X, y))
    evaluator = ChainEvaluator(Chain.of(our_pipeline()), Rows.of(X, y), folds)
    along_paths = [np.array(evaluator.predictions(fold, grid))[sample] for fold in range(len(folds))]
    peer = f"`SVC` on reduced features ({len(sample)} points timed)"
    yield Race(
        "81 x 81 grid of C and gamma", peer, grid_seconds, per_point * len(grid), 40, agreement(along_paths, expected)
    )

    few = [grid[at] for at in sample[: data.size(10, tiny=1)]]
    plain_search = GridSearchCV(
        plain_pipeline(), [{key: [value] for key, value in each.items()} for each in few], cv=folds, refit=False
    )
    plain_seconds, _ = timed(lambda: plain_search.fit(X, y))
    our_scores = [search.cv_results_["mean_test_score"][search.cv_results_["params"].index(each)] for each in few]
    check = closeness(np.array(our_scores), plain_search.cv_results_["mean_test_score"], 0.003, "scores")
    peer = f"`GridSearchCV` over `Pipeline(PCA, SVC)` ({len(few)} points timed)"
    yield Race("the same", peer, grid_seconds, plain_seconds / len(few) * len(grid), 100, check)

    def one_by_one() -> list[list[Any]]:
        return [[evaluator.predictions(fold, [grid[at]])[0] for at in sample] for fold in range(len(folds))]

    seconds, answers = timed(one_by_one)
    work = f"{len(sample)} scattered candidates, one by one"
    yield Race(work, "`SVC` on reduced features", seconds, per_point * len(sample), 5, agreement(answers, expected))


def large_fit(data: Data) -> Iterator[Race]:
    """Each fit has a process to itself, to measure its memory. The peers take minutes, and are timed once."""
    faces = data.faces()
    if data.is_real():
        train, test = faces.in_split("train"), faces.in_split("test")
    else:
        train, test = np.split(np.arange(len(faces)), [len(faces) * 5 // 6])
    X, y = gabor(faces.images), faces.class_numbers
    reducer = Pipeline([("pca", ExactPCA(data.size(200, tiny=20))), ("scale", UnitVariance())]).fit(X[train])
    with workspace(data) as space:
        np.savez(space.folder / "fit.npz", X=reducer.transform(X[train]), y=y[train], test=reducer.transform(X[test]))
        ours = space.module(__name__, "fer_bench", space.folder)
        seconds, predicted = json.loads(ours.output)
        for module, name, target in (("sklearn", "`SVC`", 10), ("sklearnex", "scikit-learn-intelex", 5)):
            if find_spec(module):
                peer_seconds, expected = json.loads(space.module(__name__, module, space.folder).output)
                check = agreement([predicted], [expected], 0.999 if module == "sklearn" else 0.99)
                check += f"; our peak {max(ours.memory) / 1e9:.1f} GB"
                yield Race(
                    f"one fit on {len(train):,} images, 200 dimensions",
                    f"{name} (timed once)",
                    seconds,
                    peer_seconds,
                    target,
                    check,
                )


def _fit(library: str, folder: Path) -> None:
    options: dict[str, Any] = {"C": 4, "gamma": 1, "cache_size": 1024}
    if library == "sklearnex":
        from sklearnex.svm import SVC as IntelSVC

        machine = IntelSVC(**options, n_jobs=1)
    else:
        machine = (KernelSVM if library == "fer_bench" else SVC)(**options)
    arrays = dict(np.load(folder / "fit.npz"))
    with single_threaded():
        seconds, _ = timed(lambda: machine.fit(arrays["X"], arrays["y"]), 3 if library == "fer_bench" else 1)
        print(json.dumps([seconds, machine.predict(arrays["test"]).tolist()]))


if __name__ == "__main__":
    _fit(sys.argv[1], Path(sys.argv[2]))
