"""A sweep's samplers: by name, by import path or as Python objects, each under the name that tables show."""

from collections.abc import Mapping
from typing import Any

from optuna.samplers import BaseSampler

from fer_bench import catalog
from fer_bench.config.components import ComponentReader, by_label, listed
from fer_bench.core.errors import InputError
from fer_bench.core.traits import SamplerTraits
from fer_bench.jobs import Component

MAX_NAME_LENGTH = 60
# Raise it with any change to how the user's samplers are run, or to how schedules follow a budget in seconds.
_DRIVING_REVISION = 1


def read_samplers(written: list[Any], reader: ComponentReader, is_timed: bool = False) -> dict[str, Component]:
    """By display name, in the order written. The key `name` sets that name, and is no option of the sampler."""
    found: list[tuple[str | None, Component]] = []
    items = [{item: None} if callable(item) or isinstance(item, BaseSampler) else item for item in written]
    for sampler, parameters in listed("sampler", items):
        name = None
        if isinstance(parameters, Mapping) and "name" in parameters:
            parameters = dict(parameters)
            name = _display_name(parameters.pop("name"))
        found.append((name, _with_revision(_component(sampler, parameters, reader), is_timed)))
    usual_names = iter(by_label([component for name, component in found if name is None]))
    samplers: dict[str, Component] = {}
    for name, component in found:
        if (label := name or next(usual_names)) in samplers:
            raise InputError(f"two samplers are called '{label}'. Give one another name.")
        samplers[label] = component
    return samplers


def _with_revision(sampler: Component, is_timed: bool) -> Component:
    entry, traits = catalog.lookup("sampler", sampler.name), catalog.traits(SamplerTraits, sampler.name)
    if entry.import_path or (is_timed and "budget" in entry.defaults and not traits.proposes_series):
        return sampler.model_copy(update={"source": f"{sampler.source} driven by revision {_DRIVING_REVISION}"})
    return sampler


def _display_name(written: Any) -> str:
    name = " ".join(str(written).split()) if type(written) in (str, int, float) else ""
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"name is {written!r}; write 1 to {MAX_NAME_LENGTH} characters of text.")
    return name


def _component(sampler: Any, parameters: Any, reader: ComponentReader) -> Component:
    if isinstance(sampler, BaseSampler):
        raise InputError(f"give the class {type(sampler).__name__} and its options, so that each run has its own seed.")
    if not callable(sampler):
        return reader.component("sampler", str(sampler), parameters)
    return reader.component("sampler", reader.path_to(sampler), parameters)
