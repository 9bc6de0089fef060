"""Other libraries' private names are used in one module a library, and are still where those modules expect them."""

import ast
import re
import tomllib
from pathlib import Path

import optuna
import pandas as pd
import pytest
from packaging.requirements import Requirement
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from fer_bench.core.sklearn_private import needs_null, rows_at
from fer_bench.samplers.optuna_private import enqueued, whole_study

ROOT = Path(__file__).parents[1]
# By the one module that may name them.
PRIVATE = {
    "tracking/private.py": r"import mlflow\.(?!entities(\.[A-Z]\w*)?$|pyfunc$|[A-Z]\w*$)|_MLFLOW_",
    "samplers/optuna_private.py": r"import optuna\.(.*\.)?_|_study$|_storage$|_trial_id$|_study_id$|fixed_params$",
    "core/sklearn_private.py": r"import sklearn\.(.*\.)?_|_parameter_constraints$",
}


def names_in(path):
    """What it imports, the attributes that it reads of others' objects, and the words that it passes to calls."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (f"import {prefix}{each.name}" for each in node.names)
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) != "self":
            yield node.attr
        elif isinstance(node, ast.Call):
            yield from (str(each.value) for each in node.args if isinstance(each, ast.Constant))


def test_private_names_are_used_in_one_module_a_library():
    package = ROOT / "fer_bench"
    names = {path.relative_to(package).as_posix(): set(names_in(path)) for path in package.rglob("*.py")}
    for home, pattern in PRIVATE.items():
        assert [path for path, own in names.items() if any(map(re.compile(pattern).match, own))] == [home]


@pytest.mark.parametrize("library", ["mlflow", "optuna", "ray"])
def test_a_library_whose_private_names_are_used_has_an_upper_bound(library):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (needed,) = (each for each in map(Requirement, project["dependencies"]) if each.name == library)
    assert {each.operator for each in needed.specifier} == {">=", "<"}


def test_optuna_keeps_the_study_behind_a_bracket_and_a_trials_enqueued_values():
    seen = []

    class Watching(optuna.samplers.RandomSampler):
        def sample_independent(self, study, trial, *others):
            seen.append((study, enqueued(trial)))
            return super().sample_independent(study, trial, *others)

    study = optuna.create_study(sampler=Watching(), pruner=optuna.pruners.HyperbandPruner(max_resource=9))
    study.enqueue_trial({"x": 0.5})
    study.ask({name: optuna.distributions.FloatDistribution(0, 1) for name in "xy"})
    ((bracket, values),) = seen
    assert bracket is not study and whole_study(bracket) is whole_study(study) is study
    assert values == {"x": 0.5}


def test_scikit_learn_says_what_takes_none_and_indexes_frames():
    assert needs_null(DecisionTreeClassifier, "max_depth", "none") and not needs_null(LogisticRegression, "C", "none")
    assert rows_at(pd.DataFrame({"a": [1, 2, 3]}, index=[2, 1, 0]), [0, 1]).a.tolist() == [1, 2]


def test_mlflow_keeps_its_tables_and_its_servers_names():
    """tests/tracking has what they do: that runs are stored as the client stores them, and that the UI works."""
    from fer_bench.tracking import private
    from fer_bench.tracking.quiet import quiet_mlflow

    with quiet_mlflow():
        from mlflow.server import app, constants
        from mlflow.server.fastapi_app import create_fastapi_app
        from mlflow.store.tracking.dbmodels.models import SqlExperiment, SqlExperimentTag

    assert private.server_variables("uri", "artifacts") == {
        constants.BACKEND_STORE_URI_ENV_VAR: "uri",
        constants.REGISTRY_STORE_URI_ENV_VAR: "uri",
        constants.ARTIFACT_ROOT_ENV_VAR: "artifacts",
    }
    assert callable(create_fastapi_app) and app.url_map.bind("").match("/")[0] == "serve"
    assert "</head>" in Path(app.static_folder, "index.html").read_text(encoding="utf-8")
    tables = (SqlExperiment, SqlExperimentTag, private.SqlRun)
    columns = {f"{table.__tablename__}.{column.name}" for table in tables for column in table.__table__.columns}
    assert columns >= {"experiments.artifact_location", "experiment_tags.key", "runs.artifact_uri"}
