"""How long a user waits for whole commands."""

import json
import shutil
from collections.abc import Iterator
from statistics import median

from benchmarks.harness import Data, readable, require
from benchmarks.processes import Usage, workspace

_ONE_JOB = {
    "datasets": {"faces": {"synthetic": {"people": 20}, "protocol": {"holdout": {"repeats": 1}}}},
    "features": "gabor",
    "reduce": {"pca": {"n_components": 35}},
    "classifiers": "svm",
}


def whole_commands(data: Data) -> Iterator[dict[str, str]]:
    """With compiled code. A sweep gets a new folder each time, and the quickstart a new cache."""
    repeats = range(data.size(3, tiny=1))
    with workspace(data) as space:
        one_job = space.sweep_file(_ONE_JOB | data.size({}, tiny={"budget": 5}))

        def run(sweep: object, out: str, workers: int) -> Usage:
            return space.command(
                "run", sweep, "--out", space.folder / out, "--workers", space.workers(workers), "--format", "json"
            )

        def quickstart(repeat: int) -> Usage:
            shutil.rmtree(space.folder / "cache")
            return run(data.size("quickstart", tiny=one_job), f"quickstart{repeat}", 2)

        first = run(one_job, "finished", 0)
        space.command("list")
        yield _row("`list`, after its first use", [space.command("list") for _ in repeats])
        for work, usages in (
            ("A finished sweep, run again", [run(one_job, "finished", 0) for _ in repeats]),
            ("A sweep of one job, with cached features", [run(one_job, f"one{each}", 0) for each in repeats]),
        ):
            require(all(_accuracies(each) == _accuracies(first) for each in usages), "a sweep's accuracy changed")
            yield _row(work, usages)
        yield _row("The quickstart, on 2 workers", [quickstart(each) for each in repeats])


def _accuracies(usage: Usage) -> list[float]:
    return [row["accuracy"] for row in json.loads(usage.output)]


def _row(work: str, usages: list[Usage]) -> dict[str, str]:
    return {"Command": work, "Wall time": readable(median(each.seconds for each in usages))}
