"""A pipeline's `network`: its options, the faces that it reads, and the identity of what it starts from."""

import re
from collections.abc import Mapping
from typing import Any

from fer_bench import catalog
from fer_bench.config.components import ComponentReader, placed_among, spelled_out
from fer_bench.config.spec import validated
from fer_bench.core.environment import environment_with
from fer_bench.core.errors import InputError, located
from fer_bench.core.threads import PATIENT_THREADS
from fer_bench.faces.detection.detectors import known_detector
from fer_bench.faces.view import View
from fer_bench.jobs import Component, Feature
from fer_bench.learners.network.learner import NetworkLearner
from fer_bench.learners.network.recipe import FIXED_OPTIONS, SMALL_CNN
from fer_bench.learners.network.start import start_of

_IMPORT_PATH = r"[\w.]+:[\w.]+"


def read_network(written: Any, reader: ComponentReader) -> dict[str, Any]:
    """The fields of its `KeyedSpec`. `written` is its options, or the model alone."""
    options = {"model": written} if isinstance(written, str) else written or {}
    if not isinstance(options, Mapping):
        raise InputError(f"write its options, as in {{model: {SMALL_CNN}, epochs: 20}}, not {written!r}.")
    options = dict(options)
    with located("view"):
        view = _view(options.pop("view", None))
    if tuned := [name for name in FIXED_OPTIONS if isinstance(options.get(name), list | Mapping)]:
        raise InputError(f"{tuned[0]} cannot be tuned. To compare several, write a pipeline for each.")
    entry = catalog.CatalogEntry(NetworkLearner.options, revision=NetworkLearner.revision)
    network = spelled_out(entry, "network", options)
    options = dict(network.options)
    if options["model"] != SMALL_CNN:
        options["model"] = reader.placed(options["model"])
    # Either may be the first to import torch.
    with environment_with(PATIENT_THREADS):
        module = _module(options, reader)
        start = start_of(options, module.name if module else None)
    options["size"] = options["size"] or start.blueprint.side
    # Faces are prepared once, at the largest size that any candidate takes.
    sizes = network.ranges["size"].extremes if "size" in network.ranges else [options["size"]]
    if None in sizes:
        raise InputError("size: give each choice as a number.")
    faces = Feature(**dict(reader.component("feature", "colour_pixels", {"size": max(sizes)})), view=view)
    source, placed = f"{entry.version} {start.digest}".strip(), placed_among(options, ["model"])
    learner = network.model_copy(update={"options": options, "source": source, "placed": placed})
    return {"features": {faces.name: faces}, "learner": learner, "module": module}


def _module(options: Mapping[str, Any], reader: ComponentReader) -> Component | None:
    """The user's function, which builds the network."""
    path = options["model"] if re.fullmatch(_IMPORT_PATH, options["model"]) else options["module"]
    if path is None:
        return None
    if not re.fullmatch(_IMPORT_PATH, path):
        raise InputError(f"module is '{path}'. Write file:function, without .py, as in my_net:build.")
    return Component(name=path, source=reader.entry("classifier", path)[1])


def _view(written: Any) -> dict[str, Any]:
    view = validated(View, written or {})
    if view.size:
        raise InputError("give size beside the network's other options.")
    if view.detector:
        known_detector(view.detector)
    return view.model_dump(exclude_unset=True)
