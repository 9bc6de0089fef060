"""A sweep's pipelines that train nothing: `predictions` from elsewhere, and an `ensemble` of other pipelines."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any

from fer_bench.config.spec import EnsembleKeys, OutsideKeys, validated
from fer_bench.core.errors import InputError, located, unknown
from fer_bench.jobs import Component, EnsembleSpec, OutsideSpec, PipelineSpec

UNTRAINED_KEYS = ("predictions", "ensemble")
# Raise it with any change to how an ensemble joins its members, so that its jobs run again.
_ENSEMBLE_REVISION = "1"


def read_untrained(written: Mapping[str, Any]) -> OutsideSpec | EnsembleSpec:
    if "predictions" in written:
        outside = validated(OutsideKeys, written)
        name = outside.name or PureWindowsPath(outside.predictions).stem
        return OutsideSpec(
            name=name, outside=Component(name="predictions"), file=outside.predictions, codes=outside.codes
        )
    keys = validated(EnsembleKeys, written)
    if len(keys.ensemble) < 2 or max(Counter(keys.ensemble).values()) > 1:
        raise InputError("an ensemble lists two or more of the sweep's pipelines by name, each once.")
    how = Component(name="ensemble", source=_ENSEMBLE_REVISION)
    return EnsembleSpec(name=keys.name or "ensemble", ensemble=how, members=keys.ensemble)


def check_members(pipelines: Sequence[PipelineSpec]) -> None:
    ensembles = {each.name: each for each in pipelines if isinstance(each, EnsembleSpec)}
    others = [each.name for each in pipelines if each.name not in ensembles]
    for name, ensemble in ensembles.items():
        with located(name):
            for member in ensemble.members:
                if member in ensembles:
                    raise InputError(f"its member {member} is an ensemble too. List that one's members instead.")
                if member not in others:
                    raise unknown("pipeline of this sweep", member, others)
