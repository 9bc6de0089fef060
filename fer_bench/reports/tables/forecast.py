"""What `plan` prints."""

import psutil

from fer_bench.jobs import NO_PRUNER
from fer_bench.planning.calibration import Forecast
from fer_bench.reports import tables
from fer_bench.reports.tables import Printout, Section


def forecast(estimate: Forecast, workers: int, finished: set[str], is_local: bool) -> Printout:
    total = estimate.wall_seconds(workers, finished)
    rows = [
        {
            **each.row.names,
            "pruner": each.pruner,
            "jobs": len(each.row.job_ids),
            "jobs_done": len(finished.intersection(each.row.job_ids)),
            "fits": each.fits,
            "job_seconds": each.cost.seconds,
            "job_memory_bytes": each.cost.memory_bytes,
            "sweep_seconds": total,
            "warnings": each.warnings,
        }
        for each in estimate.rows
    ]
    columns = [
        *tables.row_names(),
        tables.number("Jobs", "jobs"),
        tables.number("Done", "jobs_done"),
        tables.number("Fits", "fits"),
        tables.number("Time a job", "job_seconds", tables.duration),
        tables.number("Memory a job", "job_memory_bytes", tables.size),
    ]
    where = f"on {workers} worker{'s' * (workers > 1)}" if workers else "in this process"
    notes = [
        f"About {tables.duration(total)} {where}, with start-up and "
        f"{tables.duration(estimate.feature_seconds)} of features if none are cached."
    ]
    if pruners := {each.pruner for each in estimate.rows} - {NO_PRUNER.name}:
        notes.append(f"The pruner {', '.join(pruners)} stops poor candidates early.")
    for each in estimate.rows:
        if is_local and each.cost.memory_bytes > (memory := psutil.virtual_memory().total):
            each.warnings.append(
                f"a job needs {tables.size(each.cost.memory_bytes)}, and this machine has {tables.size(memory)}."
            )
        notes += [f"Warning: {each.row.title}: {warning}" for warning in each.warnings]
    jobs, fits = (sum(len(each.row.job_ids) for each in estimate.rows), sum(each.fits for each in estimate.rows))
    return Printout([Section(f"{jobs:,} jobs, about {fits:,} fits", columns, rows, notes)], rows)
