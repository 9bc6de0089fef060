"""What corrupted tests add to a sweep, against extracting their faces and fitting each job once more."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.harness import Data, Race, agreement, readable, run_here, scratch, timed
from fer_bench.api import planned
from fer_bench.faces.corruptions.kinds import CORRUPTIONS
from fer_bench.faces.samples import Samples
from fer_bench.features.extraction import extract
from fer_bench.learners.inputs import table_requests
from fer_bench.results.predictions import CORRUPTED
from fer_bench.results.schema import Record

_NINE = {name: list(kind.levels) for name, kind in CORRUPTIONS.items() if len(kind.levels) == 3}
_NINE["cover_mouth"] = [0.5, 0.75, 1]


def corrupted_tests(data: Data) -> Iterator[Race]:
    """The extraction is timed alone and fills the cache. Whatever else the sweeps then spend is added to it."""
    _, faces = data.posed()
    plain = {"datasets": {"faces": faces}, "features": "gabor", "reduce": "pca", "classifiers": "svm", "budget": 20}
    corrupted = plain | {"corruptions": data.size(_NINE, tiny={"blur": _NINE["blur"][:1]})}
    with scratch() as folder, patch.dict(os.environ, FER_BENCH_CACHE=str(folder / "cache")):
        _run(plain | {"samplers": "default"}, folder / "warming")
        extraction = _extraction_seconds(corrupted)
        alone, jobs = _run(plain, folder / "later")
        later, refitted = _run(corrupted, folder / "later")
        together, tested = _run(corrupted, folder / "together")
    # The searches are the same in both, and their noise would drown the rest.
    added = together - _search_seconds(tested) - (alone - _search_seconds(jobs))
    refit = sum(each.outcome.fit_seconds for each in jobs)
    check = agreement(_corrupted(tested), _corrupted(refitted), 1)
    peer = f"extracting their faces ({readable(extraction)}), and one refit"
    for work, seconds in (("Nine corruptions at three levels, in a new sweep", added), ("In a finished one", later)):
        yield Race(work, peer, extraction + seconds, extraction + refit, 1, check)


def _run(sweep: dict[str, Any], folder: Path) -> tuple[float, list[Record]]:
    swept = run_here(sweep, folder)
    return swept.jobs_cpu_seconds, swept.records()


def _extraction_seconds(sweep: dict[str, Any]) -> float:
    with planned(sweep, {}, ()) as (plan, _):
        job, (faces,) = plan.jobs[0], plan.faces.values()
        samples = Samples.of(np.unique(np.concatenate([plan.fold(each).test for each in plan.jobs])), plan.corruptions)
        requests = table_requests(job.pipeline, plan.extractors[job.dataset], faces.framing, samples)
        return timed(lambda: extract(faces, requests), repeats=1)[0]


def _search_seconds(records: list[Record]) -> float:
    return sum(each.outcome.search.cpu_seconds for each in records if each.outcome.search)


def _corrupted(records: list[Record]) -> list[Any]:
    sets = (sorted(each.outcome.predictions.items()) for each in records)
    return [found.classes.unpacked() for own in sets for name, found in own if name.startswith(CORRUPTED)]
