"""Every use of Optuna's undocumented names. tests/test_private_names.py fails when one moves."""

from typing import Any

from optuna import Study
from optuna.trial import FrozenTrial


def whole_study(study: Study) -> Study:
    """The Hyperband pruner shows samplers a fresh view of a part of the study each time."""
    return getattr(study, "_study", study)


def enqueued(trial: FrozenTrial) -> dict[str, Any]:
    """The values that `study.enqueue_trial` gave it."""
    return trial.system_attrs.get("fixed_params", {})
