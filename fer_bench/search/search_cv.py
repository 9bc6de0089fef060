"""The scorer and the samplers behind scikit-learn's search interface."""

import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import partial
from itertools import product
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from joblib import effective_n_jobs
from optuna.samplers import BaseSampler
from scipy.stats import rankdata
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags, indexable

from fer_bench.core.arrays import Array
from fer_bench.core.errors import located, unknown
from fer_bench.core.ranges import Range
from fer_bench.core.scores import Failure
from fer_bench.core.sklearn_private import rows_at
from fer_bench.jobs import Component
from fer_bench.learners.candidates import Candidate, Space, candidate_key
from fer_bench.learners.chain.evaluator import MEMO_BYTES, ChainEvaluator
from fer_bench.learners.chain.steps import Chain, Step
from fer_bench.learners.evaluator import Data, Evaluator, Sides
from fer_bench.samplers import GridSampler
from fer_bench.search.assembly import build_sampler, function_sampler
from fer_bench.search.loop import Search, planned_proposals
from fer_bench.search.scorer import Scorer
from fer_bench.search.sklearn_measure import SklearnMeasure, SplitResult


class _Trial(NamedTuple):
    candidate: Candidate
    splits: list[SplitResult]

    @property
    def failure(self) -> str | None:
        return next((each.scores.reason for each in self.splits if isinstance(each.scores, Failure)), None)


class SearchCV(GridSearchCV):
    """`GridSearchCV` with shared work and a choice of sampler.

    `cv_results_` has a row per distinct candidate. Its fit times are the candidate's share of its batch, scoring
    included.

    Parameters
    ----------
    param_grid : for each parameter a list, or a range such as `{"log2": [-8, 8], "step": 0.2}`.
    sampler : a name from `fer-bench list`, any Optuna sampler, or a function `f(objective, lower, upper)`.
    budget : the number of proposals. A grid always runs whole.
    seed : the seed of a sampler that is given by name or as a function.
    n_jobs : the number of threads.
    estimator, scoring, refit, cv, verbose, pre_dispatch, error_score, return_train_score : as in `GridSearchCV`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fer_bench.estimators import KernelSVM
    >>> search = SearchCV(KernelSVM(), {"C": {"log2": [-8, 8], "step": 0.5}}, sampler="ssa", budget=30)
    >>> bool(search.fit(*load_iris(return_X_y=True)).best_score_ > 0.9)
    True
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        *,
        sampler: str | BaseSampler | Callable[..., Any] = "grid",
        budget: int = 200,
        seed: int | None = 0,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: float | Literal["raise"] = np.nan,
        return_train_score: bool = False,
    ) -> None:
        super().__init__(
            estimator,
            param_grid,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.sampler = sampler
        self.budget = budget
        self.seed = seed

    def fit(self, X: Any, y: Any = None, *, groups: Any = None) -> Self:
        X, y, groups = indexable(X, y, groups)
        splits = list(check_cv(self.cv, y, classifier=is_classifier(self.estimator)).split(X, y, groups))
        self.n_splits_, scorings = len(splits), self._scorings()
        self.multimetric_ = isinstance(self.scoring, list | tuple | set | dict)
        # A wrong `refit` is refused before any work.
        self._main_metric(list(scorings))

        grids = [self.param_grid] if isinstance(self.param_grid, Mapping) else self.param_grid
        labels = y if y is None else np.asarray(y)
        data = Data(self._inputs(X), lambda side: None if labels is None else labels[side])
        found = [trial for grid in grids for trial in self._search(self._space(grid), data, splits)]
        metrics = self._metrics_found(found)
        scorers = {name: check_scoring(self.estimator, scoring) for name, scoring in scorings.items()}
        self.scorer_ = scorers if self.multimetric_ else scorers["score"]
        # A callable can turn out to give several scores.
        self.multimetric_ = self.multimetric_ or metrics != ["score"]
        self.cv_results_ = self._tabulate(found, metrics)
        if self.refit or not self.multimetric_:
            self._choose(self._main_metric(metrics))
        if self.refit:
            started = time.perf_counter()
            self.best_estimator_ = clone(self.estimator).set_params(**clone(self.best_params_, safe=False)).fit(X, y)
            self.refit_time_ = time.perf_counter() - started
            if hasattr(self.best_estimator_, "feature_names_in_"):
                self.feature_names_in_ = self.best_estimator_.feature_names_in_
        return self

    def _scorings(self) -> dict[str, Any]:
        if isinstance(self.scoring, list | tuple | set):
            return {name: name for name in self.scoring}
        return dict(self.scoring) if isinstance(self.scoring, dict) else {"score": self.scoring}

    def _main_metric(self, metrics: list[str]) -> str:
        if not self.multimetric_ or not self.refit or callable(self.refit):
            return metrics[0]
        if self.refit not in metrics:
            raise ValueError(f"with several scorers, refit must be False, a callable or one of {metrics}")
        return self.refit

    def _inputs(self, X: Any) -> Callable[[Array, Array], Sides]:
        if get_tags(self.estimator).input_tags.pairwise:
            kernel = X if hasattr(X, "tocsr") else np.asarray(X)
            return lambda train, test: Sides(kernel[np.ix_(train, train)], kernel[np.ix_(test, train)])
        return lambda train, test: Sides(rows_at(X, train), rows_at(X, test))

    def _space(self, grid: Mapping[str, Any]) -> dict[str, Range]:
        space, known = {}, self.estimator.get_params()
        for name, written in grid.items():
            # A step that the grid replaces has parameters of its own.
            if name not in known and name.partition("__")[0] not in set(grid) - {name}:
                raise unknown("parameter", name, known)
            with located(name):
                space[name] = Range.parse(written)
        return space

    def _chain(self, space: Space) -> Chain:
        """Named scorers need only the final step. A callable may look at the whole estimator, so it is given one."""
        is_named = all(each is None or isinstance(each, str) for each in self._scorings().values())
        if is_named and isinstance(self.estimator, Pipeline) and all("__" in name for name in space):
            return Chain.of(self.estimator)
        return Chain([], [Step("", self.estimator, {name: name for name in space})])

    def _search(self, space: Space, data: Data, splits: list[tuple[Array, Array]]) -> list[_Trial]:
        chain = self._chain(space)
        space = chain.in_sharing_order(space)
        sampler: Any = deepcopy(self.sampler)
        if isinstance(sampler, str):
            sampler = build_sampler(Component(name=sampler), space, chain.cheap_parameter, self.budget, self.seed)
        elif callable(sampler):
            sampler = function_sampler(sampler, {}, space, self.budget, self.seed)

        error_score = np.nan if isinstance(self.error_score, str) else self.error_score
        measure = SklearnMeasure(self.estimator, self._scorings(), self.refit, self.return_train_score, error_score)
        threads = effective_n_jobs(self.n_jobs)
        own, *others = (
            ChainEvaluator(chain, data, splits, space=space, memo_bytes=MEMO_BYTES // threads) for _ in range(threads)
        )
        with ThreadPoolExecutor(threads) as pool:

            def start(evaluator: Evaluator, function: Callable[[Evaluator], Any]) -> Any:
                return pool.submit(function, evaluator).result

            scorer = Scorer(own, measure, len(splits), spare_cores=[partial(start, each) for each in others])
            if sampler is None or not space:
                scorer([{}])
                tried: list[Candidate] = [{}]
            else:
                search = Search(scorer, space, sampler)
                for _ in search.run(planned_proposals(space, sampler, self.budget)):
                    if self.verbose:
                        print(f"{search.evaluations} candidates scored")
                tried = [search.history.candidate(position) for position in range(len(search.history.scores))]
        if isinstance(sampler, GridSampler):
            tried = _in_sklearn_order(tried)
        return [
            _Trial(candidate, [measure.results[key, split] for split in range(len(splits))])
            for key, candidate in {candidate_key(candidate): candidate for candidate in tried}.items()
        ]

    def _metrics_found(self, found: list[_Trial]) -> list[str]:
        """The scores' names. Failures are raised or warned of here."""
        results = [each.scores for trial in found for each in trial.splits]
        scored = next((each for each in results if not isinstance(each, Failure)), None)
        if reasons := [each.reason for each in results if isinstance(each, Failure)]:
            message = f"{len(reasons)} of {len(results)} fits failed; the first with {reasons[0]}"
            if self.error_score == "raise" or scored is None:
                raise ValueError(message)
            warnings.warn(message, FitFailedWarning, stacklevel=3)
        return [name.removeprefix("test_") for name in scored or () if name.startswith("test_")]

    def _tabulate(self, found: list[_Trial], metrics: list[str]) -> dict[str, Any]:
        candidates = [dict(sorted(trial.candidate.items())) for trial in found]
        table: dict[str, Any] = {"params": candidates, "error": [trial.failure for trial in found]}
        for name in dict.fromkeys(name for candidate in candidates for name in candidate):
            column = table[f"param_{name}"] = np.ma.masked_all(len(found), object)
            for position, candidate in enumerate(candidates):
                if name in candidate:
                    column[position] = candidate[name]

        def summarise(key: str, values: Array) -> None:
            table[f"mean_{key}"], table[f"std_{key}"] = values.mean(axis=1), values.std(axis=1)

        def score(result: SplitResult, key: str) -> Any:
            return self.error_score if isinstance(result.scores, Failure) else result.scores[key]

        summarise("fit_time", np.array([[each.seconds for each in trial.splits] for trial in found]))
        summarise("score_time", np.zeros((len(found), 1)))
        for metric, side in product(metrics, ("test", "train") if self.return_train_score else ("test",)):
            key = f"{side}_{metric}"
            values = np.array([[score(each, key) for each in trial.splits] for trial in found], float)
            summarise(key, values)
            table |= {f"split{number}_{key}": split for number, split in enumerate(values.T)}
            if side == "test":
                ranks = rankdata(-np.nan_to_num(table[f"mean_{key}"], nan=-np.inf), method="min")
                table[f"rank_{key}"] = ranks.astype(np.int32)
        return table

    def _choose(self, metric: str) -> None:
        if callable(self.refit):
            self.best_index_ = self.refit(self.cv_results_)
        else:
            self.best_index_ = int(self.cv_results_[f"rank_test_{metric}"].argmin())
            self.best_score_ = self.cv_results_[f"mean_test_{metric}"][self.best_index_]
        self.best_params_ = self.cv_results_["params"][self.best_index_]


def _in_sklearn_order(grid: list[Candidate]) -> list[Candidate]:
    """With the alphabetically last parameter changing fastest. Which of equal scores wins depends on the order."""
    # A grid meets each parameter's values in the order in which they were written.
    places: dict[str, int] = {}

    def place(candidate: Candidate) -> list[int]:
        return [places.setdefault(candidate_key({name: candidate[name]}), len(places)) for name in sorted(candidate)]

    return sorted(grid, key=place)
