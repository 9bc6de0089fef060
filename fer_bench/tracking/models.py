"""An exported model as an MLflow model, whose `predict` is the model's own."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pandas as pd

from fer_bench.models.files import load_model
from fer_bench.models.model import Model
from fer_bench.tracking.destination import without_secrets
from fer_bench.tracking.quiet import quiet_mlflow
from fer_bench.tracking.sync import TrackingError

with quiet_mlflow():
    import mlflow.pyfunc

if TYPE_CHECKING:
    from fer_bench.tracking.experiment import Experiment


def log_model(path: Path, experiment: "Experiment", name: str, version: str) -> str:
    """The address that `mlflow.pyfunc.load_model` takes."""
    with quiet_mlflow(), TemporaryDirectory(prefix="fer_bench_") as scratch:
        folder = Path(scratch) / "model"
        mlflow.pyfunc.save_model(str(folder), __name__, str(path), pip_requirements=[f"fer_bench=={version}"])
        try:
            client = experiment.destination.client()
            run = client.create_run(experiment.id, run_name=f"model: {name}").info.run_id
            client.log_artifacts(run, str(folder), "model")
            client.set_terminated(run)
        except mlflow.MlflowException as error:
            raise TrackingError(f"MLflow refused the model: {without_secrets(str(error))}") from None
    return f"runs:/{run}/model"


class _Predictor:
    def __init__(self, model: Model) -> None:
        self._model = model

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        return self._model.predict(model_input.iloc[:, 0] if isinstance(model_input, pd.DataFrame) else model_input)


def _load_pyfunc(path: str) -> _Predictor:
    """MLflow calls this by name."""
    return _Predictor(load_model(path))
