"""Whether a job's parts can make a model, and are still the ones that it scored."""

from pathlib import Path

from fer_bench import catalog
from fer_bench.core.errors import InputError
from fer_bench.core.plugins import module_of
from fer_bench.core.plugins.user_code import CodeFinder
from fer_bench.core.traits import Kind
from fer_bench.faces.framing import Framing
from fer_bench.jobs import Feature, Job, KeyedSpec
from fer_bench.learners.feature_input import feature_key
from fer_bench.learners.inputs import Extractors, detectors_of, source_of


def is_network(job: Job) -> bool:
    return isinstance(job.pipeline, KeyedSpec) and job.pipeline.learner.name == "network"


def require_exportable(job: Job) -> None:
    if is_network(job):
        return
    if isinstance(job.pipeline, KeyedSpec):
        learner = job.pipeline.learner.name
        raise InputError(f"a model holds a chain or a network, and cannot hold {learner}. Choose another row.")
    for kind, part in job.pipeline.named_parts:
        if not catalog.is_exportable(kind, part.name):
            raise InputError(f"a model holds built-in parts only, and {part.name} is not one. Choose another row.")


def has_own_search(job: Job) -> bool:
    """An export never runs the user's code, which may have changed or be gone."""
    return not (catalog.is_exportable("sampler", job.sampler.name) and catalog.is_exportable("pruner", job.pruner.name))


def upgraded_parts(job: Job, extractors: Extractors, framing: Framing) -> list[str]:
    """The parts whose code has changed since the job ran, so that its scores do not hold. Other weights are refused."""
    upgraded = []
    # A network's own code is checked where it is run.
    for kind, part in (each for each in job.pipeline.named_parts if each[0] == "feature" or not is_network(job)):
        made = [extractors[feature_key(part, each)] for each in part.settings()] if isinstance(part, Feature) else []
        if part.source != source_of(_version(kind, part.name), made):
            if any(each.digest for each in made):
                raise _other_weights(part.name)
            upgraded.append(part.name)
    for name, digest in detectors_of(job.pipeline, extractors, framing).items():
        if name not in job.pipeline.detectors:
            # The job is from a release that did not record them.
            upgraded.append(f"the {name} detector")
        elif job.pipeline.detectors[name] != digest:
            raise _other_weights(f"the {name} detector")
    return upgraded


def _version(kind: Kind, name: str) -> str:
    if path := catalog.import_path(kind, name):
        return CodeFinder(Path()).code(module_of(path)).source
    return catalog.lookup(kind, name).version


def _other_weights(name: str) -> InputError:
    return InputError(f"the weights of {name} have changed since the sweep. Run the sweep again, then export.")
