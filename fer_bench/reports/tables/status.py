"""How far a sweep has come."""

import time
from typing import Any

from fer_bench.reports import tables
from fer_bench.reports.tables import Printout, Section
from fer_bench.results.store import Store

_STATES = ("done", "running", "failed", "waiting")


def status(store: Store) -> Printout:
    step = store.step()
    if step and not store.has_sweep():
        title = f"The sweep in {store.folder} is running, and has no jobs yet. {step}"
        return Printout([Section(title, [], [])], [{"step": step}])
    sweep, finished, running = store.sweep(), store.finished_ids(), store.running_since()
    failures = {failure.id: failure for failure in store.failures()}

    def state(job_id: str) -> str:
        if job_id in finished:
            return "done"
        if job_id in running:
            return "running"
        return "failed" if job_id in failures else "waiting"

    rows: list[dict[str, Any]] = []
    active = []
    for plan in sweep.all_rows:
        states = list(map(state, plan.job_ids))
        reasons = list(dict.fromkeys(failures[job_id].reason for job_id in plan.job_ids if job_id in failures))
        rows.append(plan.names | {each: states.count(each) for each in _STATES} | {"reasons": reasons, "step": step})
        active += [
            {
                "job": f"{plan.title}, job {position + 1} of {len(states)}",
                "seconds": time.time() - running[job_id],
                "proposals": sum(batch.proposals for batch in store.journal(job_id).read()),
            }
            for position, job_id in enumerate(plan.job_ids)
            if states[position] == "running"
        ]

    totals = {each: sum(row[each] for row in rows) for each in _STATES}
    life = "running" if step else "finished" if totals["done"] == sum(totals.values()) else "stopped"
    columns = [*tables.row_names(), *(tables.number(each.title(), each) for each in _STATES)]
    # Before the jobs, and while they are replayed, a run is busy though no job is.
    told = {each: count for each, count in totals.items() if count or each != "running" or not step}
    title = f"{sweep.name} is {life}: {', '.join(f'{count:,} {each}' for each, count in told.items())}"
    notes = [f"Now: {step}"] if step else ["Run the sweep again to finish it."] if life == "stopped" else []
    sections = [Section(title, columns, rows, notes)]
    if active:
        columns = [
            tables.prose(tables.text("Job", "job")),
            tables.number("For", "seconds", tables.duration),
            tables.number("Proposals", "proposals"),
        ]
        sections.append(Section("Running", columns, active))
    if failures:
        columns = [tables.prose(tables.text("Job", "title")), tables.prose(tables.text("Reason", "reason"))]
        sections.append(Section("Failed", columns, [failure.model_dump() for failure in failures.values()]))
    return Printout(sections, rows)
