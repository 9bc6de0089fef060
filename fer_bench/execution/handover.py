"""Keeping a folder's copy of its sweep up to date, and holding a run of that copy to the folder's results."""

import logging
from collections.abc import Iterator
from contextlib import suppress

from fer_bench.core.errors import InputError, some
from fer_bench.core.own_files import COPY_SWEEP
from fer_bench.planning.belongings import belongings_of, packages_of
from fer_bench.planning.plan import Plan
from fer_bench.planning.received import Received
from fer_bench.results.store import DamagedFileError, Store
from fer_bench.results.sweep_copy import SweepCopy

_ELSEWHERE = "Give --out with another folder to run it there."

logger = logging.getLogger(__name__)


def require_safe_to_begin(plan: Plan, store: Store) -> None:
    """A folder that is run in place is only ever completed. Its sweep stays the one that its results are of."""
    received = plan.received
    if received is None or not received.is_in(store):
        SweepCopy(store.folder).require_replaceable()
    elif changes := list(_changes(received)):
        raise InputError(f"{store.folder} is left as it is, because {'; '.join(changes)}. {_ELSEWHERE}")


def keep_copy(plan: Plan, store: Store) -> None:
    """Call it whenever the folder's sweep is written, and whenever a part may have read more."""
    if not (plan.received and plan.received.is_in(store)):
        SweepCopy(store.folder).write(*belongings_of(plan))


def compare_jobs(plan: Plan, store: Store) -> None:
    """Once the ids are final, and before the folder's sweep is replaced."""
    if (received := plan.received) is None:
        return
    ids, folder = {job.id for job in plan.jobs}, received.store.folder
    if ids == set(received.sweep.job_ids):
        if received.is_in(store):
            logger.warning("Only the jobs that %s lacks will run. To compute them all again, give --out.", folder)
        return
    rows = [f"{row.dataset} / {row.pipeline}" for row in plan.rows if set(row.job_ids) - set(received.sweep.job_ids)]
    reasons = "; ".join([*_changes(received), *_differences(plan, received)])
    message = f"the jobs{f' of {some(dict.fromkeys(rows))}' if rows else ''} are not those in {folder}"
    message += f": {reasons}." if reasons else "."
    if received.is_in(store):
        raise InputError(f"{message} Its results are left as they are. {_ELSEWHERE}")
    logger.warning("%s", message[0].upper() + message[1:])


def notes_on_copy(plan: Plan, store: Store) -> list[str]:
    """For the end of a run of the user's own sweep: what its copy holds."""
    return [] if plan.received else _what_is_kept(SweepCopy(store.folder))


def agreement(plan: Plan, store: Store) -> str | None:
    """The answer of running a received folder into another: whether that repeated its results."""
    if (received := plan.received) is None or received.is_in(store):
        return None
    is_same = []
    for job_id in store.finished_ids() & received.store.finished_ids() & {job.id for job in plan.jobs}:
        with suppress(DamagedFileError):
            ours, theirs = (each.record(job_id).outcome.test.classes for each in (store, received.store))
            is_same.append(ours == theirs)
    same = sum(is_same)
    if not is_same:
        return "Nothing was checked: the two folders have no finished job in common."
    found = f"of the {len(is_same):,} jobs in both folders, {same:,} gave the same test predictions"
    if all(is_same):
        return f"The results agree: {found}."
    return f"The results DIFFER: {found} and {len(is_same) - same:,} did not."


def _what_is_kept(copy: SweepCopy) -> list[str]:
    """What to know before passing the folder on. A copy of the sweep file alone is worth no word."""
    contents = copy.contents()
    # Code comes last, since it is the other files that may surprise.
    others = sorted(contents.files.keys() - {COPY_SWEEP}, key=lambda path: (path.endswith(".py"), path))
    notes = [f"{copy.folder} holds the sweep, with {some(others, 8)}."] if others else []
    for reason in dict.fromkeys(contents.left_out.values()):
        names = [name for name, why in contents.left_out.items() if why == reason]
        notes.append(f"Whoever runs the folder again also needs {some(names)}. Not copied, because {reason}.")
    return notes


def _changes(received: Received) -> Iterator[str]:
    """Those that the user made."""
    if received.settings:
        yield "--set changes the sweep"
    if edited := received.copy.edited():
        yield f"{some(edited)} in {received.copy.folder.name} changed after the run"


def _differences(plan: Plan, received: Received) -> Iterator[str]:
    """Between this machine and the one that the results are from, as far as they bear on ids."""
    for name, data in plan.datasets.items():
        if (theirs := received.sweep.datasets.get(name)) is None:
            yield f"it has no data set {name}"
        elif theirs.digest != data.digest:
            yield f"{name} has other images or labels ({data.images:,} images here, {theirs.images:,} there)"
    here = packages_of(plan)
    for name, theirs_version in received.contents.packages.items():
        if here.get(name) != theirs_version:
            yield f"{name} is {here.get(name, 'missing')} here and was {theirs_version}"
    if received.contents.rewritten:
        yield f"an option held the absolute path {some(received.contents.rewritten)}"
    for key, known in received.contents.reads.items():
        if key in plan.reads and plan.reads[key].edition != known.edition:
            yield f"what {key.partition(' ')[0]} reads is not known to be the same"
