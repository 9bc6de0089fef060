"""`None`, as Python spells it, in a sweep file."""

import pytest
from support.sweeps import SMALL, saved

from fer_bench.config.files import parse_yaml
from fer_bench.config.spec import load_spec
from fer_bench.core.errors import InputError
from fer_bench.core.parameters import meant_value
from fer_bench.core.progress import untracked
from fer_bench.planning.plan import make_plan

TREE = "sklearn.tree.DecisionTreeClassifier"


def job_ids(sweep, *settings):
    return [job.id for job in make_plan(load_spec(sweep, {}, settings)[0], untracked).jobs]


@pytest.mark.slow
@pytest.mark.parametrize("none", ["None", "none", "NONE", "'None'"])
@pytest.mark.parametrize(
    "classifier",
    [
        f"{TREE}: {{max_depth: [NULL, 2]}}",
        f"{TREE}: {{max_depth: {{choice: [NULL, 2]}}}}",
        f"{TREE}: {{max_depth: NULL}}",
        "svm: {class_weight: [NULL, balanced]}",
    ],
)
def test_none_is_null_where_the_text_cannot_be_meant(classifier, none):
    written, meant = (f"classifiers={{{classifier.replace('NULL', each)}}}" for each in (none, "null"))
    assert job_ids(SMALL, written) == job_ids(SMALL, meant)


def test_in_a_file_too(tmp_path):
    sweep = saved(tmp_path, classifiers={TREE: {"max_depth": [None, 2]}})
    meant = job_ids(sweep)
    sweep.write_text(sweep.read_text().replace("null", "None"))
    assert job_ids(sweep) == meant


def test_the_users_part_gets_null_at_any_depth_and_text_where_it_is_written_so():
    def part(option=None): ...

    written = parse_yaml("[None, none, 'None', {a: [None]}]")
    assert meant_value(part, "option", written) == [None, "none", "None", {"a": [None]}]


def test_as_a_name_it_stays_text():
    spec, _ = load_spec(SMALL | {"datasets": {"faces": "."}}, {}, ["datasets.faces.classes=[None, anger]"])
    assert spec.datasets["faces"].classes == ["None", "anger"]
    assert job_ids(SMALL, "scale=None") == job_ids(SMALL, "scale=none") != job_ids(SMALL)


@pytest.mark.parametrize("sizes", ["[(100,), (100, 50)]", "(100, 50)"])
def test_a_tuple_is_refused_before_the_run(sizes):
    network = "sklearn.neural_network.MLPClassifier"
    with pytest.raises(InputError, match="YAML has no tuples"):
        job_ids(SMALL | {"classifiers": {network: {"hidden_layer_sizes": parse_yaml(sizes)}}})
