"""The tags that we give to runs."""

# How a sync finds a run again.
KEY = "fer_bench.key"
# The result files that it shows. It is written last, so a run that was cut short is filled in again.
STAMP = "fer_bench.stamp"
# A hash of the studies' metrics that it has.
STUDIES = "fer_bench.studies"
# On a deleted run, whose user's additions no other run has taken over yet.
WAITING = "fer_bench.waiting"

# For people, and their filters.
BOARD = "board"
SWEEP = "sweep"
LEAKS = "leaks"
CLOCK = "clock"
INTERVAL = "interval_95"
REFERENCE = "speed_up_against"
NOTES = "notes"

# MLflow's own.
NAME = "mlflow.runName"
PARENT = "mlflow.parentRunId"
COLOUR = "mlflow.runColor"


def is_ours(tag: str) -> bool:
    """Whether only a sync sets it. A user may choose a name or a colour."""
    return tag.startswith("fer_bench.") or tag in (BOARD, SWEEP, LEAKS, CLOCK, INTERVAL, REFERENCE, NOTES, PARENT)
