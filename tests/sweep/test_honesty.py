"""What makes a number fit for review, checked on every built-in pipeline that needs no download."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from support.networks import PRETRAINED
from support.pictures import class_folders
from support.sweeps import SMALL, accuracy, records, run_jobs

from fer_bench.config.files import built_in, read_yaml
from fer_bench.config.spec import load_spec
from fer_bench.core.progress import untracked
from fer_bench.faces.samples import Samples
from fer_bench.learners.feature_input import SampleRows
from fer_bench.learners.inputs import whole_tables
from fer_bench.planning import plan as planning
from fer_bench.search.job_run import JobRun

VARIANTS = [
    each for path in built_in().values() for each in read_yaml(path).get("pipelines", []) if isinstance(each, dict)
]
PIPELINES = {name: name for name in built_in("pipelines") if name not in PRETRAINED}
PIPELINES |= {
    keys["name"]: each for each in VARIANTS for keys in each.values() if isinstance(keys, dict) and "name" in keys
}
FOLDS = {"subject_kfold": {"folds": 2, "inner_folds": 2}}

pytestmark = pytest.mark.parametrize("pipeline", PIPELINES.values(), ids=PIPELINES)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return class_folders(tmp_path_factory.mktemp("faces"), 42)


def sweep_of(pipeline, folder):
    data = {"faces": {"path": str(folder), "protocol": FOLDS}}
    return {"name": SMALL["name"], "datasets": data, "pipelines": [pipeline], "samplers": "auto", "budget": 12}


def test_shuffled_labels_score_at_chance_and_true_ones_above(tmp_path, monkeypatch, folder, pipeline):
    assert not run_jobs(tmp_path / "true", sweep_of(pipeline, folder)).failures
    load = planning.load_dataset

    def shuffled(*arguments):
        faces = load(*arguments)
        # Within each person, and each way equally often, so that no expression goes with a label by luck.
        classes, expressions = np.unique(faces.labels, return_inverse=True)
        people, ways = np.unique(faces.subjects, return_inverse=True)[1], np.array(list(permutations(range(3))))
        return replace(faces, labels=classes[ways[people % len(ways), expressions]])

    monkeypatch.setattr(planning, "load_dataset", shuffled)
    run_jobs(tmp_path / "shuffled", sweep_of(pipeline, folder))
    # Chance is a third, with a deviation of 4.2 points over these 126 images.
    assert accuracy(records(tmp_path / "shuffled")) < 0.45
    assert accuracy(records(tmp_path / "true")) > 0.5


@pytest.mark.slow
def test_no_learned_step_sees_the_test_images(folder, pipeline):
    """With the test images' features and labels ruined, the search and the fitted pipeline stay as they were."""
    plan = planning.make_plan(load_spec(sweep_of(pipeline, folder), {})[0], untracked)
    job, (faces,) = plan.jobs[0], plan.faces.values()
    fold, y = plan.fold(job), faces.class_numbers
    tables = whole_tables(job.pipeline, plan.extractors[job.dataset], faces)
    is_test = np.isin(range(len(y)), fold.test)
    ruined = {key: np.where(is_test[:, None], np.nan, table[:]) for key, table in tables.items()}
    found = []
    for run in (JobRun(job, tables, y, fold), JobRun(job, ruined, np.where(is_test, 0, y), fold)):
        list(run.search())
        fitted = run.refit()
        predicted = fitted.predict(SampleRows(tables, Samples.of(fold.test)))
        found.append((run.history.scores, predicted.classes.tolist()))
    assert found[0] == found[1]
