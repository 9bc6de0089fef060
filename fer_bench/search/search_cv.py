"""The evaluator and the samplers behind scikit-learn's search interface."""

import time
import warnings
from collections.abc import Mapping, Sequence
from copy import deepcopy
from itertools import product
from typing import Any, Literal, Self

import numpy as np
from optuna.samplers import BaseSampler
from scipy.stats import rankdata
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, check_cv
from sklearn.utils import indexable

from fer_bench.core.errors import located, unknown
from fer_bench.core.ranges import Range
from fer_bench.results.job import Component
from fer_bench.search.assembly import build_sampler
from fer_bench.search.evaluator import Candidate, Failure, identity
from fer_bench.search.loop import Scored, Search, planned_proposals
from fer_bench.search.split_scorer import SplitScorer


class SearchCV(GridSearchCV):
    """`GridSearchCV` with shared work and a choice of sampler.

    A parameter's values are a list, or a range such as `{"log2": [-8, 8], "step": 0.2}`. `sampler` is a
    name from `fer-bench list` or any Optuna sampler. `budget` is the number of proposals; a grid always
    runs whole. `n_jobs` threads share out the splits. `cv_results_` has a row per distinct candidate,
    and its fit times are the candidate's share of its batch, scoring included.
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        *,
        sampler: str | BaseSampler = "grid",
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
        self.multimetric_ = isinstance(self.scoring, list | tuple | set | dict)
        scorings = self._scorings()
        main = self.refit if self.multimetric_ and isinstance(self.refit, str) else next(iter(scorings))
        if main not in scorings or (self.multimetric_ and self.refit is True):
            raise ValueError(f"with several scorers, refit must be False, a callable or one of {list(scorings)}")

        rows: list[tuple[Candidate, Any]] = []
        for grid in [self.param_grid] if isinstance(self.param_grid, Mapping) else self.param_grid:
            space = self._space(grid)
            scorer = SplitScorer(self.estimator, space, X, y, splits, scorings, self.return_train_score)
            rows += self._search(scorer, f"test_{main}")
        self._report_failures([result.reason for _, result in rows if isinstance(result, Failure)], len(rows))

        self.n_splits_ = len(splits)
        self.cv_results_ = self._tabulate(rows, list(scorings))
        scorers = {name: check_scoring(self.estimator, scoring) for name, scoring in scorings.items()}
        self.scorer_ = scorers if self.multimetric_ else scorers["score"]
        if self.refit or not self.multimetric_:
            self._choose(main)
        if self.refit:
            started = time.perf_counter()
            self.best_estimator_ = clone(self.estimator).set_params(**clone(self.best_params_, safe=False)).fit(X, y)
            self.refit_time_ = time.perf_counter() - started
            if hasattr(self.best_estimator_, "feature_names_in_"):
                self.feature_names_in_ = self.best_estimator_.feature_names_in_
        return self

    def _scorings(self) -> dict[str, Any]:
        if not self.multimetric_:
            return {"score": self.scoring}
        return dict(self.scoring) if isinstance(self.scoring, dict) else {name: name for name in self.scoring}

    def _space(self, grid: Mapping[str, Any]) -> dict[str, Range]:
        space, known = {}, self.estimator.get_params()
        for name, written in grid.items():
            # A step that the grid replaces has parameters of its own.
            if name not in known and name.partition("__")[0] not in set(grid) - {name}:
                raise unknown("parameter", name, known)
            with located(name):
                space[name] = Range.parse(written)
        return space

    def _search(self, scorer: SplitScorer, objective: str) -> list[tuple[Candidate, Any]]:
        found: dict[str, tuple[Candidate, Any]] = {}

        def score(candidates: Sequence[Candidate], leader: list[float] | None = None) -> Scored:
            results = scorer.by_candidate(candidates, self.n_jobs)
            found.update((identity(each), (each, result)) for each, result in zip(candidates, results, strict=True))
            return Scored(
                [each if isinstance(each, Failure) else [split[objective] for split in each] for each in results]
            )

        sampler: Any = deepcopy(self.sampler)
        if isinstance(sampler, str):
            sampler = build_sampler(Component(name=sampler), scorer.space, scorer.path, self.budget, self.seed)
        if sampler is None or not scorer.space:
            score([{}])
        else:
            for _ in Search(score, scorer.space, sampler).run(planned_proposals(scorer.space, sampler, self.budget)):
                if self.verbose:
                    print(f"{len(found)} candidates scored")
        if self.sampler != "grid" or not all(each.count for each in scorer.space.values()):
            return list(found.values())
        # scikit-learn's order, on which its ties depend.
        names = sorted(scorer.space)
        axes = [map(scorer.space[name].value, range(scorer.space[name].count or 0)) for name in names]
        return [found[identity(dict(zip(names, point, strict=True)))] for point in product(*axes)]

    def _report_failures(self, reasons: list[str], total: int) -> None:
        if reasons:
            message = f"{len(reasons)} of {total} candidates failed; the first with {reasons[0]}"
            if self.error_score == "raise" or len(reasons) == total:
                raise ValueError(message)
            warnings.warn(message, FitFailedWarning, stacklevel=3)

    def _tabulate(self, rows: list[tuple[Candidate, Any]], metrics: list[str]) -> dict[str, Any]:
        candidates = [dict(sorted(candidate.items())) for candidate, _ in rows]
        table: dict[str, Any] = {"params": candidates}
        for name in dict.fromkeys(name for candidate in candidates for name in candidate):
            column = table[f"param_{name}"] = np.ma.masked_all(len(rows), object)
            for position, candidate in enumerate(candidates):
                if name in candidate:
                    column[position] = candidate[name]
        sides = ("test", "train") if self.return_train_score else ("test",)
        for key in ("fit_time", "score_time", *(f"{side}_{metric}" for metric in metrics for side in sides)):
            failed = [0.0 if key in ("fit_time", "score_time") else self.error_score] * self.n_splits_
            values = np.array([failed if isinstance(each, Failure) else [s[key] for s in each] for _, each in rows])
            table[f"mean_{key}"], table[f"std_{key}"] = values.mean(axis=1), values.std(axis=1)
            if key.startswith(sides):
                table |= {f"split{number}_{key}": split for number, split in enumerate(values.T)}
            if key.startswith("test"):
                ranks = rankdata(-np.nan_to_num(table[f"mean_{key}"], nan=-np.inf), method="min")
                table[f"rank_{key}"] = ranks.astype(np.int32)
        table["error"] = [result.reason if isinstance(result, Failure) else None for _, result in rows]
        return table

    def _choose(self, metric: str) -> None:
        if callable(self.refit):
            self.best_index_ = self.refit(self.cv_results_)
        else:
            self.best_index_ = int(self.cv_results_[f"rank_test_{metric}"].argmin())
            self.best_score_ = self.cv_results_[f"mean_test_{metric}"][self.best_index_]
        self.best_params_ = self.cv_results_["params"][self.best_index_]
