"""Reading the files of earlier formats. They are brought up to date in memory, and stay as they are on disk."""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from pydantic import BaseModel

from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.results.predictions import TEST, PredictionSet
from fer_bench.results.schema import FORMAT, Record, SweepRecord

Content: TypeAlias = dict[str, Any]

# A job that had this share of a core ran on a quiet machine, where wall time is CPU time.
_QUIET_SHARE = 0.9


def upgraded(content: Content, model: type[BaseModel]) -> Content:
    for written in range(content["format"], FORMAT):
        if migrate := _MIGRATIONS[written].get(model):
            migrate(content)
    return content | {"format": FORMAT}


def format_1_digest(faces: Array, labels: Array, subjects: Array | None, splits: Array | None) -> str:
    """What format 1 knew a set by. `faces` are in the set's usual view."""
    return fingerprint(fingerprint(faces), labels, subjects, splits)


def _record_from_1(content: Content) -> None:
    job, outcome = content["job"], content["outcome"]
    # Stopping early was an option of the sampler `auto`.
    if margin := job["sampler"]["options"].pop("stop_margin", None):
        job["pruner"] = {"name": "folds", "options": {"margin": margin}}
    if (scores := outcome["class_scores"]) is not None:
        sums_to_one = all(abs(sum(filter(None, row)) - 1) < 1e-3 and min(filter(None, row)) >= 0 for row in scores)
        outcome["score_kind"] = "probability" if sums_to_one else "decision"


def _sweep_from_1(content: Content) -> None:
    for row in content["rows"]:
        row["protocol_kind"], row["protocol_options"] = _parsed_protocol(row["protocol"])
        row["sampler_role"] = {"grid": "exhaustive", "random": "baseline", "ssa": "subject"}.get(
            row["sampler_kind"], ""
        )
    for claim in content["claims"]:
        claim["protocol"], claim["protocol_options"] = _parsed_protocol(claim["protocol"])
    for dataset in content["datasets"].values():
        dataset["digest_format"] = 1
        # The images must be framed again as they were then, whatever they would be judged to be now.
        keys = dataset["keys"]
        if keys and "synthetic" not in keys and keys.get("align", "auto") == "auto":
            keys["align"] = bool(dataset["placements"])


def _record_from_2(content: Content) -> None:
    """The outcome had one set of predictions, and a search's fields whether or not there was a search."""
    old, costs = content["outcome"], content["outcome"]["costs"]
    _use_cpu_time(old, content["job"].get("sharing", True))
    scores = None if old["class_scores"] is None else np.array(old["class_scores"], float)
    faces, classes = np.array(content["tested"]["positions"]), np.array(old["predicted"])
    search = {
        "history": old["trace"],
        "cpu_seconds": costs["search_cpu_seconds"],
        "wall_seconds": costs["search_seconds"],
        **{name: costs[name] for name in ("sampler_seconds", "alone_seconds")},
        **{name: old[name] for name in ("best_params", "on_edge", "workers")},
    }
    content["outcome"] = {
        "predictions": {TEST: PredictionSet.of(faces, classes, scores, old.get("score_kind"))},
        "search": search if costs["proposals"] else None,
        **{name: costs[name] for name in ("fit_seconds", "predict_seconds", "warm_up_seconds")},
        **{name: old[name] for name in ("tuning_score", "host", "versions")},
    }


def _use_cpu_time(outcome: Content, alone_is_estimated: bool) -> None:
    """Only the whole search had a CPU time. The other times are scaled by the share of a core that the search got."""
    trace, costs = outcome["trace"], outcome["costs"]
    share = costs["search_cpu_seconds"] / costs["search_seconds"] if costs["search_seconds"] else 1.0
    trace["seconds"] = [each * share for each in trace["seconds"]]
    if share < _QUIET_SHARE:
        estimated = ["alone_seconds"] if alone_is_estimated else []
        for name in ("sampler_seconds", "fit_seconds", "predict_seconds", "warm_up_seconds", *estimated):
            costs[name] *= share


def _parsed_protocol(name: str) -> tuple[str, Content]:
    """Format 1 had only the printed name, such as `holdout (80:20 x 5, leaks subjects)`, or the start of it."""
    kind, _, details = name.partition(" (")
    options: Content = {}
    for option, pattern in (("folds", r"(\d+) folds"), ("inner_folds", r"(\d+) inner"), ("repeats", r" x (\d+)")):
        if match := re.search(pattern, details):
            options[option] = int(match[1])
    if sides := re.match(r"([\d.]+):([\d.]+|rest)", details):
        if kind == "holdout":
            options["test_size"] = round(float(sides[2]) / 100, 9)
        else:
            options |= {"train": int(sides[1]), "test": None if sides[2] == "rest" else int(sides[2])}
    return kind, options


# By the format that they start from.
_MIGRATIONS: dict[int, dict[type[BaseModel], Callable[[Content], None]]] = {
    1: {Record: _record_from_1, SweepRecord: _sweep_from_1},
    2: {Record: _record_from_2},
}
