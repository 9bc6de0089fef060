"""MLflow's settings, which it reads from the environment both as it is imported and at each call."""

import os
from contextlib import AbstractContextManager

from fer_bench.core.environment import environment_with

_UNLESS_SET = {
    # A sweep catches up later, so a server that is down is not waited for.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
}


def quiet_mlflow() -> AbstractContextManager[None]:
    """Import and call MLflow only inside this, where it sends no telemetry and prints nothing but errors."""
    usual = {name: value for name, value in _UNLESS_SET.items() if name not in os.environ}
    return environment_with(usual | {"MLFLOW_DISABLE_TELEMETRY": "true"})
