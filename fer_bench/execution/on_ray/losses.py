"""Why a worker was lost, in plain words."""

# Tune keeps most errors only as text. These are Ray's phrases, and the first that is found counts.
# Ray guesses at memory for every process that dies, so only its memory monitor's own words are believed.
_CAUSES = {
    "running low on memory": "its node ran out of memory",
    "node has died": "its node left the cluster",
    "placement group was removed": "its node left the cluster",
    "NodeDiedError": "its node left the cluster",
    "worker process has died": "its worker crashed or was killed",
    "worker died unexpectedly": "its worker crashed or was killed",
    # Ray does not know yet whether the worker or its whole node is gone.
    "is unavailable": "contact with its worker was lost",
}
_LONGEST_QUOTE = 300


def cause_of_loss(error: str) -> str:
    """What the text of a Ray error says about a job that did not come to an end.

    If it names no known cause, its last line is quoted.
    """
    for phrase, cause in _CAUSES.items():
        if phrase in error:
            return cause
    last_line = error.strip().rpartition("\n")[2].strip()
    return f"Ray stopped it ({last_line[:_LONGEST_QUOTE] or 'no reason given'})"
