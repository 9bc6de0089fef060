import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from support.commands import output
from support.sweeps import SMALL

from fer_bench.config.files import built_in, parse_yaml, read_yaml
from fer_bench.config.spec import DatasetSpec, PipelineKeys, SweepSpec

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(output("schema"))
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_the_schema_accepts_every_built_in_sweep_and_the_manuals(validator):
    blocks = [each for page in DOCS.rglob("*.md") for each in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)]
    examples = [each for each in map(parse_yaml, blocks) if set(each) <= set(SweepSpec.model_fields)]
    assert len(examples) > 4
    for sweep in (*examples, *map(read_yaml, built_in().values())):
        validator.validate(sweep)
    validator.validate({"pipelines": list(map(read_yaml, built_in("pipelines").values()))})


@pytest.mark.parametrize(
    "slip",
    [
        {"featurs": "hog"},
        {"features": "hogg"},
        {"classifiers": {"svm": {"gama": 1}}},
        {"reduce": {"pca": {"whiten": {"lg2": [0, 1]}}}},
    ],
    ids=str,
)
def test_the_schema_catches_a_slip(validator, slip):
    assert validator.is_valid(SMALL)
    assert not validator.is_valid(SMALL | slip)


@pytest.mark.parametrize("keys", [SweepSpec, DatasetSpec, PipelineKeys])
def test_every_key_is_in_the_manuals_table(keys):
    first_cells = " ".join(re.findall(r"^\|([^|]*)\|", (DOCS / "sweeps.md").read_text(), re.M))
    assert [key for key in keys.model_fields if not re.search(rf"[`.]{key}`", first_cells)] == []
