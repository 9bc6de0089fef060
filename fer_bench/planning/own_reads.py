"""Knowing the user's parts by what they read, besides their code and options.

A feature that could read anything is known by its rows, which every run computes. Any other part is watched as it
runs, the folder keeps the list, and a later run that finds one of those inputs changed gives the part a new edition.
"""

import logging
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from fer_bench import catalog
from fer_bench.core.cache import fingerprint
from fer_bench.core.plugins import reach, reads
from fer_bench.core.plugins.reads import ABSENT, UNKNOWN, WRITTEN, Inputs, Reads
from fer_bench.core.plugins.user_code import UserCode
from fer_bench.core.traits import Kind
from fer_bench.jobs import Component, Job
from fer_bench.planning.plan import Plan
from fer_bench.results.schema import PartReads, RowPlan, SweepRecord

_MOST_FILES_IN_A_FOLDER = 1000

logger = logging.getLogger(__name__)

# A part's `inputs`, given a job of its row; None leaves them as they are.
InputsOf: TypeAlias = Callable[[Kind, Component, Job], str | None]


class _Reader(NamedTuple):
    """One of the user's parts that may read something."""

    kind: Kind
    part: Component
    code: UserCode


def awaits_rows(plan: Plan) -> bool:
    """Whether some ids are not final, because a feature is known by rows that are not computed yet."""
    return any(each.kind == "feature" and not each.part.inputs for row in plan.rows for each in _readers(plan, row))


def set_inputs(plan: Plan, inputs_of: InputsOf) -> None:
    """The jobs of the parts that change get new ids."""

    def known(job: Job, kind: Kind, part: Component) -> Component:
        return part.model_copy(update={"inputs": inputs_of(kind, part, job) or part.inputs})

    new_ids: dict[str, str] = {}
    for row, jobs in plan.take_rows():
        # An ensemble comes after its members, and follows their ids.
        jobs = [job.but(members=[new_ids[each] for each in job.members]) if job.members else job for job in jobs]
        old, new = jobs[0], jobs[0].with_parts(partial(known, jobs[0]))
        if new.pipeline != old.pipeline:
            inputs = [part.inputs for part in new.pipeline.parts.values()]
            row = row.model_copy(update={"pipeline_digest": fingerprint(row.pipeline_digest, inputs)})
        parts = {"pipeline": new.pipeline, "sampler": new.sampler, "pruner": new.pruner}
        plan.add_row(row, jobs if new.id == old.id else [job.but(**parts) for job in jobs])
        new_ids |= zip(row.job_ids, plan.rows[-1].job_ids, strict=True)


def recall_reads(plan: Plan, earlier: SweepRecord | None, has_results: bool) -> None:
    """Give each watched part its edition. Results with no `earlier` sweep beside them have lost their list."""
    plan.reads = dict(earlier.reads) if earlier else {}
    if plan.received:
        # Its parts go on in their editions if the copy holds what they read. Another folder's own editions stand.
        copied = plan.received.contents.reads
        plan.reads = plan.reads | copied if earlier == plan.received.sweep else copied | plan.reads
    editions: dict[str, str] = {}
    for _, part, code in _watched(plan):
        if part.code_key not in editions:
            known = plan.reads.get(part.code_key, PartReads())
            if change := change_since(known, code):
                logger.warning("The jobs of %s run again, because %s.", part.name, change)
            if change or (has_results and earlier is None):
                known = PartReads(edition=code.run)
            editions[part.code_key] = known.edition
            plan.reads[part.code_key] = known.model_copy(update={"place": code.place})
        known = plan.reads[part.code_key]
        plan.reads[part.code_key] = known.model_copy(update={"inputs": foreseen_inputs(part, code) | known.inputs})
    note_reads(plan, reads.so_far())
    set_inputs(plan, lambda kind, part, job: None if kind == "feature" else editions.get(part.code_key))


def note_reads(plan: Plan, seen: Reads) -> bool:
    """Add what a process saw. Returns whether any of it is new, and so must be stored before that process's results."""
    before = dict(plan.reads)
    for _, part, code in _watched(plan):
        plan.reads[part.code_key] = with_reads(plan.reads[part.code_key], code, seen)
    for at, row in enumerate(plan.rows):
        if found := [plan.reads[each.part.code_key] for each in _readers(plan, row) if each.kind != "feature"]:
            digest = fingerprint([sorted(set(each.inputs.values()) - {ABSENT, WRITTEN}) for each in found])
            plan.rows[at] = row.model_copy(update={"reads_digest": digest})
    return plan.reads != before


def foreseen_inputs(part: Component, code: UserCode) -> Inputs:
    """What can be told before the part runs."""
    named = named_files(part)
    return {name: reads.state(name) for name in (*named, *_in_code(code))} | _unseen(code, named)


def with_reads(known: PartReads, code: UserCode, seen: Reads) -> PartReads:
    inputs = dict(known.inputs)
    for name, state in (each for owner in code.owners for each in seen.get(owner, {}).items()):
        _merge(inputs, name, state)
    return known.model_copy(update={"inputs": inputs})


def named_files(part: Component) -> list[str]:
    """The files that its options name, and those in the folders that they name."""
    found = []
    for text in _texts([part.options, [values.choices for values in part.ranges.values()]]):
        if text and reads.state(name := reads.file_input(text)) != ABSENT:
            inside = (path for path in Path(text).rglob("*") if path.is_file())
            found += [name, *map(reads.file_input, islice(inside, _MOST_FILES_IN_A_FOLDER + 1))]
    return found


def reads_of_watched(plan: Plan) -> Iterator[tuple[str, PartReads, UserCode]]:
    """With each part's key in `Plan.reads`."""
    return ((part.code_key, plan.reads[part.code_key], code) for _, part, code in _watched(plan))


def files_used(plan: Plan) -> Iterator[tuple[UserCode, list[str]]]:
    """The names of the inputs that the user's code is known to have, be it of a feature, a protocol or any part."""
    seen = reads.so_far()
    for code in (code for code in plan.code if not code.is_sealed):
        yield code, _not_written(with_reads(PartReads(), code, seen).inputs)
    readers = {each.part.model_dump_json(): each for row in plan.rows for each in _readers(plan, row)}
    for _, part, code in readers.values():
        known = plan.reads.get(part.code_key, PartReads()).inputs
        inputs = with_reads(PartReads(inputs=foreseen_inputs(part, code) | known), code, seen).inputs
        named = named_files(part)
        # An option such as "." names the whole project, of which the part needs little if anything.
        is_everything = any(here.is_relative_to(Path(name).resolve()) for name in named for here in _project(plan))
        yield code, sorted(set(_not_written(inputs)) - set(named if is_everything else ()))


def _project(plan: Plan) -> tuple[Path, Path]:
    return Path.cwd(), plan.spec.folder.resolve()


def _not_written(inputs: Inputs) -> list[str]:
    return [name for name, state in inputs.items() if state != WRITTEN]


def _readers(plan: Plan, row: RowPlan) -> Iterator[_Reader]:
    for kind, part in plan.first_job(row).parts:
        if (path := catalog.import_path(kind, part.name)) and not plan.own_code[path].is_sealed:
            yield _Reader(kind, part, plan.own_code[path])


def _watched(plan: Plan) -> list[_Reader]:
    found = (each for row in plan.rows for each in _readers(plan, row) if each.kind != "feature")
    return list({each.part.model_dump_json(): each for each in found}.values())


def _in_code(code: UserCode) -> list[str]:
    """Whether a file exists, or what a child process reads, is not seen. Most such files are named in the code."""
    return sorted(map(reads.file_input, code.paths))


def _unseen(code: UserCode, named: list[str]) -> Inputs:
    """Why the code may read more than is seen. Files that the options name are taken for all that a library reads."""
    if reach.COMPUTED_IMPORT in code.names:
        return {"it imports a module by a computed name": UNKNOWN}
    if (library := reach.compiled_reader(code.imports, code.names)) and not 0 < len(named) <= _MOST_FILES_IN_A_FOLDER:
        return {f"it reads files through {library}, and no option names them": UNKNOWN}
    return {}


def change_since(known: PartReads, code: UserCode) -> str | None:
    """Why results made with those inputs may be stale."""
    for name, state in known.inputs.items():
        if state == UNKNOWN:
            return f"{name} changed as it ran" if reads.is_file(name) else f"what it reads cannot be told: {name}"
        if state not in (WRITTEN, reads.state(name)):
            return f"{name.removeprefix('./')} has changed"
        if known.place not in ("", code.place) and Path(name).is_relative_to(known.place):
            return f"it has moved from {known.place}, where it read files"
    return None


def _merge(inputs: Inputs, name: str, state: str) -> None:
    if reads.is_variable(name):
        # The driver's value stands for the workers', some of which Ray sets.
        inputs.setdefault(name, reads.state(name))
    elif state == WRITTEN:
        if name in inputs:
            inputs[name] = WRITTEN
    elif inputs.setdefault(name, state) not in (state, WRITTEN):
        inputs[name] = UNKNOWN


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(each)
