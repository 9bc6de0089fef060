"""Tune with OptunaSearch, one trial a candidate. Prints each job's time and best score."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from fer_bench.execution.on_ray.session import local_ray


def search(folder: Path, jobs: int, candidates: int, workers: int) -> list[tuple[float, float]]:
    with local_ray(workers):
        from optuna.samplers import RandomSampler
        from ray import tune
        from ray.tune.search.optuna import OptunaSearch

        class Candidate(tune.Trainable):
            def setup(self, config: dict[str, Any], X: Any = None, y: Any = None, splits: Any = None) -> None:
                self.data = X, y, splits

            def reset_config(self, new_config: dict[str, Any]) -> bool:
                return True

            def step(self) -> dict[str, Any]:
                from sklearn.decomposition import PCA
                from sklearn.model_selection import cross_val_score
                from sklearn.pipeline import make_pipeline
                from sklearn.svm import SVC

                from fer_bench.estimators import UnitVariance

                X, y, splits = self.data
                pipeline = make_pipeline(PCA(35), UnitVariance(), SVC(**self.config))
                return {"score": cross_val_score(pipeline, X, y, cv=splits).mean(), "done": True}

        found = []
        for job in range(jobs):
            arrays, started = np.load(folder / f"job{job}.npz"), time.perf_counter()
            splits = [(arrays[f"train{fold}"], arrays[f"test{fold}"]) for fold in range(5)]
            results = tune.Tuner(
                tune.with_parameters(Candidate, X=arrays["X"], y=arrays["y"], splits=splits),
                param_space={name: tune.loguniform(2**-8, 2**8) for name in ("C", "gamma")},
                tune_config=tune.TuneConfig(
                    mode="max",
                    metric="score",
                    search_alg=OptunaSearch(sampler=RandomSampler(job)),
                    num_samples=candidates,
                    reuse_actors=True,
                ),
                run_config=tune.RunConfig(
                    storage_path=str(folder),
                    verbose=0,
                    checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                ),
            ).fit()
            found.append((time.perf_counter() - started, max((each.metrics or {})["score"] for each in results)))
        return found


if __name__ == "__main__":
    print(json.dumps(search(Path(sys.argv[1]), *map(int, sys.argv[2:]))))
