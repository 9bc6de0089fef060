"""Which samplers are to run on which test functions, and which of those runs a folder has already."""

import logging
from pathlib import Path
from typing import Any, NamedTuple

from fer_bench import catalog, functions
from fer_bench.config.components import ComponentReader
from fer_bench.config.samplers import read_samplers
from fer_bench.core.cache import fingerprint
from fer_bench.core.errors import InputError
from fer_bench.core.plugins import reads
from fer_bench.core.plugins.user_code import UserCode
from fer_bench.core.traits import SamplerTraits
from fer_bench.functions.problem import Problem
from fer_bench.jobs import Component
from fer_bench.planning.own_reads import change_since, foreseen_inputs, with_reads
from fer_bench.results.function_runs import Series
from fer_bench.results.schema import PartReads
from fer_bench.results.store import DamagedFileError, read_file

logger = logging.getLogger(__name__)


class Entrant(NamedTuple):
    """A sampler, under the names that a `RowPlan` gives one."""

    sampler: str
    sampler_kind: str
    sampler_role: str
    component: Component
    # Of the user's own.
    code: UserCode | None


class FunctionPlan(NamedTuple):
    entrants: list[Entrant]
    problems: list[Problem]
    runs: int
    budget: int
    folder: Path

    def path(self, series_id: str) -> Path:
        return self.folder / "functions" / f"{series_id}.json.gz"

    def stored(self, entrant: Entrant) -> dict[Problem, Series]:
        """With no runs where the folder has none, or those that it has may be stale."""
        code, known, changes = entrant.code, PartReads(), set[str]()
        if code and not code.is_sealed:
            known = PartReads(place=code.place, inputs=foreseen_inputs(entrant.component, code))
            known = with_reads(known, code, reads.so_far())
        found = {problem: self._unrun(entrant, problem, known) for problem in self.problems}
        for problem, unrun in found.items():
            try:
                series = read_file(self.path(unrun.id), Series)
            except FileNotFoundError:
                continue
            except DamagedFileError:
                changes.add(f"{self.path(unrun.id)} is damaged")
                continue
            if code and (change := change_since(series.reads, code)):
                changes.add(change)
            elif series.id == unrun.id:
                found[problem] = series
        for change in sorted(changes):
            logger.warning("Runs of %s are made again, because %s.", entrant.sampler, change)
        return found

    def _unrun(self, entrant: Entrant, problem: Problem, known: PartReads) -> Series:
        """Its id leaves out the number of runs, so that more can be added."""
        sampler, places = entrant.component.model_dump(mode="json"), (problem.lower, problem.upper, problem.optimum)
        return Series(
            id=fingerprint(functions.REVISION, sampler, problem.title, *places, self.budget),
            function=problem.function,
            shifted=problem.is_shifted,
            dimensions=len(problem.lower),
            budget=self.budget,
            sampler=entrant.component,
            reads=known,
        )


def read_entrants(written: list[Any]) -> list[Entrant]:
    """As a sweep's `samplers` are written. Import paths are looked for in the working folder first."""
    reader, entrants = ComponentReader(Path.cwd()), []
    for name, component in read_samplers(written, reader).items():
        traits, path = catalog.traits(SamplerTraits, component.name), catalog.import_path("sampler", component.name)
        if not traits.uses_budget:
            raise InputError(f"{name} does not search within a budget, so it cannot be compared here. Leave it out.")
        entrants.append(Entrant(name, component.name, traits.role, component, reader.code[path] if path else None))
    if not entrants:
        raise InputError("name a sampler, such as ssa.")
    return entrants
