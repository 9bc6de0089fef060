"""A sweep whose jobs take seconds and next to no CPU, so that a test can break things at a known moment."""

import os
from unittest.mock import patch

from support.sweeps import answers, run_jobs, saved

MODULE = """
import os
import time

from sklearn.neighbors import KNeighborsClassifier

print("A plug-in may print.")


class Slow(KNeighborsClassifier):
    def fit(self, X, y):
        # A variable read through os.environ is an input, whose change would make a resumed sweep start again.
        time.sleep(float(os.environb.get(b"FIT_SECONDS", 0.05)))
        return super().fit(X, y)
"""
CHANGES = {
    "classifiers": {"slow:Slow": {"n_neighbors": {"int": [1, 12]}, "p": [1, 2]}},
    "samplers": {"ga": {"population": 4}},
    "budget": 40,
    "seeds": [0, 1],
}


def no_delay():
    """For runs in this process that nothing will disturb."""
    return patch.dict(os.environ, FIT_SECONDS="0")


def slow_sweep(folder, **changes):
    """The file, and the answers of an undisturbed run."""
    (folder / "slow.py").write_text(MODULE)
    sweep = saved(folder, **CHANGES | changes)
    with no_delay():
        run_jobs(folder / "undisturbed", sweep)
    return sweep, answers(folder / "undisturbed")
