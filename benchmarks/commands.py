"""How long a user waits for whole commands, against the last release."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from compileall import compile_dir
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.harness import Data, Race, require, scratch
from benchmarks.release import HERE, RELEASE, unpack_release

_ONE_JOB = {
    "datasets": {"faces": {"synthetic": {"people": 20}, "protocol": {"holdout": {"repeats": 1}}}},
    "features": "gabor",
    "reduce": {"pca": {"n_components": 35}},
    "classifiers": "svm",
}
_REPEATS = 3


class _Shown(NamedTuple):
    # Until the command's first output, and until its end.
    first_seconds: float
    seconds: float
    rows: list[dict[str, object]]


def whole_commands(data: Data) -> Iterator[Race]:
    """Wall times, in turns, with compiled code. A sweep gets a new folder each time, and the quickstart a new cache."""
    compile_dir(HERE / "fer_bench", quiet=1)
    with scratch() as folder:
        (folder / "one.yaml").write_text(json.dumps(_ONE_JOB))
        trees = {"ours": HERE, "release": unpack_release(folder)}
        for name, tree in trees.items():
            _command(tree, folder / name, "run", folder / "one.yaml", "--workers", "0", "--out", "finished")
            _command(tree, folder / name, "list")
        for work, arguments, target, until_shown in (
            ("`list`", ["list"], 3, False),
            ("running a finished sweep again", ["run", folder / "one.yaml", "--out", "finished"], 3, False),
            ("a one-job sweep, until its leaderboard shows", ["run", folder / "one.yaml", "--out", "one{}"], 3, True),
            ("the quickstart, on Ray", ["run", "quickstart", "--out", "quick{}"], 1 / 0.6, False),
        ):
            runs: dict[str, list[_Shown]] = {name: [] for name in trees}
            for repeat in range(_REPEATS):
                for name, tree in trees.items():
                    if "quickstart" in arguments:
                        shutil.rmtree(folder / name / "cache")
                    runs[name].append(_command(tree, folder / name, *(str(each).format(repeat) for each in arguments)))
            ours, theirs = (
                median(run.first_seconds if until_shown else run.seconds for run in runs[name]) for name in trees
            )
            yield Race(
                work, f"commit {RELEASE}", ours, theirs, round(target, 1), _same(*(runs[name][0] for name in trees))
            )


def _same(ours: _Shown, theirs: _Shown) -> str:
    keys = ("kind", "name") if "kind" in theirs.rows[0] else ("pipeline", "sampler", "accuracy")
    new, old = ({tuple(row[key] for key in keys) for row in shown.rows} for shown in (ours, theirs))
    require(new >= old, f"{sorted(old - new)} is missing")
    return "every name listed" if "kind" in keys else "equal accuracies"


def _command(tree: Path, folder: Path, *arguments: str | Path) -> _Shown:
    folder.mkdir(exist_ok=True)
    environment = os.environ | {
        "PYTHONPATH": str(tree),
        "FER_BENCH_CACHE": str(folder / "cache"),
        "PYTHONUNBUFFERED": "1",
    }
    command, started = [sys.executable, "-P", "-m", "fer_bench", *arguments, "--format", "json"], time.perf_counter()
    log = folder / "stderr.txt"
    with (
        log.open("wb") as errors,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=errors) as child,
    ):
        assert child.stdout is not None
        first, first_seconds = child.stdout.read(1), time.perf_counter() - started
        printed = first + child.stdout.read()
    seconds = time.perf_counter() - started
    if child.returncode:
        raise SystemExit(f"`{arguments[0]}` failed in {tree}:\n{log.read_text(errors='replace')}")
    return _Shown(first_seconds, seconds, json.loads(printed))
