"""The keys of a sweep file."""

import os
import re
from collections.abc import Iterable, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from fer_bench.config.files import apply_setting, built_in, find_sweep, read_yaml, written_path
from fer_bench.core.errors import InputError, located, unknown
from fer_bench.core.parameters import defaults
from fer_bench.datasets.layouts import LAYOUTS, require_path
from fer_bench.datasets.vocabulary import Codes
from fer_bench.faces.framing import Alignment
from fer_bench.results.schema import OrderingMeasure
from fer_bench.search.loop import MAX_PROPOSALS

MAX_RUNS = 10_000
_Model = TypeVar("_Model", bound=BaseModel)
READER_OPTIONS = list(dict.fromkeys(name for reader in LAYOUTS.values() for name in defaults(reader)))


def one_or_many(value: Any) -> Any:
    return value if isinstance(value, list) else [] if value is None else [value]


def _seconds(written: Any) -> float:
    """From a number of seconds, or text such as `90s`, `10 min` or `2h`."""
    match = re.fullmatch(
        r"(\d+\.?\d*(?:e[+-]?\d\d?)?) *(|s|secs?|seconds?|m|mins?|minutes?|h|hours?)", str(written).strip().lower()
    )
    if not match or not float(match[1]):
        raise InputError(f"it is {written!r}; write a time above 0, such as 90s, 10m or 2h.")
    return float(match[1]) * {"m": 60, "h": 3600}.get(match[2][:1], 1)


class Budget(NamedTuple):
    proposals: int | None
    seconds: float | None = None


def _budget(written: Any) -> Budget:
    if isinstance(written, str) and written.strip()[-1:].isalpha():
        return Budget(None, _seconds(written))
    if not re.fullmatch(r"\d+(\.0)?", str(written)) or not 1 <= float(written) <= MAX_PROPOSALS:
        raise InputError(f"it is {written!r}; write 1 to {MAX_PROPOSALS:,} proposals, or a time such as 90s.")
    return Budget(int(float(written)))


def _class_names(written: Any) -> Any:
    return [name.strip() for name in written.split(",")] if isinstance(written, str) else written


def _seeds(written: Any) -> Any:
    """A bare number may mean that seed or that many."""
    if not isinstance(written, list | None) and str(written) not in ("0", "1"):
        raise InputError(f"it is a list. For {written} runs write runs: {written}; for that one seed, [{written}].")
    return one_or_many(written)


Seed = Annotated[int, Field(ge=0, lt=2**32)]
Several = Annotated[list[Any], BeforeValidator(one_or_many)]


class _Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class DatasetSpec(_Keys):
    """Keys beyond these are options of the layout's reader."""

    model_config = ConfigDict(extra="allow")

    path: str | None = None
    synthetic: dict[str, Any] | None = None
    layout: str | None = None
    align: Any = "auto"
    classes: Annotated[list[str] | None, BeforeValidator(_class_names)] = None
    subset: Annotated[int, Field(ge=4)] | None = None
    task: Literal["identity"] | None = None
    protocol: Several = []

    @model_validator(mode="before")
    @classmethod
    def _from_bare_path(cls, written: Any) -> Any:
        if not isinstance(written, Mapping):
            return {"path": written}
        for key in written:
            if key not in (*cls.model_fields, *READER_OPTIONS):
                raise unknown("key", key, (*cls.model_fields, *READER_OPTIONS))
        return {**written, "synthetic": written["synthetic"] or {}} if "synthetic" in written else written

    @field_validator("align")
    @classmethod
    def _alignment(cls, written: Any) -> Any:
        if isinstance(written, Mapping):
            return validated(Alignment, written)
        switches = {"auto": "auto", "true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}
        if str(written).lower() not in switches:
            raise InputError(f"it is {written!r}; write auto, true, false, or settings such as {{detector: hog}}.")
        return switches[str(written).lower()]


class LearnerKeys(_Keys):
    """Those of any pipeline."""

    name: str | None = None
    about: str = ""
    features: Several
    mirror: bool | None = None
    variants: Annotated[list[str], BeforeValidator(one_or_many, json_schema_input_type=str | list[str])] = []


class PipelineKeys(LearnerKeys):
    fuse: dict[str, Any] | None = None
    reduce: Several = []
    scale: Several | None = None
    classifier: Any


class OutsideKeys(_Keys):
    name: str | None = None
    about: str = ""
    predictions: Annotated[str, Field(min_length=1)]
    # What the file's classes mean, if they are numbers.
    codes: Codes | None = None


class EnsembleKeys(_Keys):
    name: str | None = None
    about: str = ""
    ensemble: Annotated[list[str], BeforeValidator(one_or_many)]


class ClaimKeys(_Keys):
    dataset: str
    pipeline: str
    # A protocol's name, alone or with the options that the paper states.
    protocol: Any
    accuracy: Annotated[float, Field(gt=0, le=1)]
    note: str = ""


class OrderingKeys(_Keys):
    name: str = ""
    # Two pipelines, or two samplers.
    better: str
    worse: str
    measure: OrderingMeasure = "accuracy"
    dataset: Annotated[list[str], BeforeValidator(one_or_many, json_schema_input_type=str | list[str])]
    protocol: Any
    margin: Annotated[float, Field(gt=0, le=1)] | None = None
    note: str = ""


class SweepSpec(_Keys):
    name: Annotated[str, Field(min_length=1, max_length=100)]
    about: str = ""
    citation: str = ""
    claims: list[ClaimKeys] = []
    orderings: list[OrderingKeys] = []
    datasets: dict[str, DatasetSpec] = {}
    protocol: Several = []
    features: Several = []
    reduce: Several = []
    scale: Several = ["unit_variance"]
    classifiers: Several = []
    pipelines: Several = []
    mirror: bool = False
    corruptions: Several = []
    train_sizes: Several = []
    samplers: Annotated[Several, Field(min_length=1)] = ["auto"]
    # By default, the one that all of the samplers are meant to run with.
    pruner: Several = []
    metric: Literal["accuracy", "balanced_accuracy", "macro_f1"] = "accuracy"
    budget: Annotated[Budget, BeforeValidator(_budget)] = Budget(200)
    seeds: Annotated[list[Seed], BeforeValidator(_seeds), Field(min_length=1)] = [0]
    runs: Annotated[int, Field(ge=1, le=MAX_RUNS)] | None = None
    replay: bool = False
    split_seed: Seed = 0
    sharing: bool = True
    spread: bool | Literal["auto"] = "auto"
    time_limit: Annotated[float, BeforeValidator(_seconds)] | None = None
    _folder: Path = Path()
    _written: dict[str, Any] = {}

    @property
    def folder(self) -> Path:
        """Where relative paths and import paths start."""
        return self._folder

    @property
    def written(self) -> dict[str, Any]:
        """Its keys as they were given, after every setting, and without the paths of its data sets."""
        return self._written

    @model_validator(mode="after")
    def _settled_seeds(self) -> Self:
        if self.runs is not None:
            if "seeds" in self.model_fields_set:
                raise InputError("give either runs or seeds, not both.")
            self.seeds = list(range(self.runs))
        if len(set(self.seeds)) < len(self.seeds):
            raise InputError(f"seeds: {self.seeds} repeats a seed.")
        return self


def validated(model: type[_Model], content: Any) -> _Model:
    """pydantic's first complaint, reworded to name the key and the near match."""
    try:
        return model.model_validate(content)
    except ValidationError as error:
        problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        listed: dict[str, type[BaseModel]] = {"claims": ClaimKeys, "orderings": OrderingKeys}
        raise unknown("key", key, (listed.get(key.partition(".")[0], model) if "." in key else model).model_fields)
    if problem["type"] == "missing":
        raise InputError(f"the key '{key}' is missing.")
    if problem["type"] == "value_error":
        raise InputError(f"{key}: {problem['ctx']['error']}" if key else str(problem["ctx"]["error"]))
    raise InputError(f"{key or 'it'} is {problem['input']!r}, but {problem['msg'].partition(' ')[2]}.")


def load_spec(
    sweep: str | os.PathLike[str] | Mapping[str, Any], data: Mapping[str, Any], settings: Iterable[str] = ()
) -> tuple[SweepSpec, list[str]]:
    """The sweep with absolute paths, and the names of the data sets that a built-in sweep was not given."""
    path = None if isinstance(sweep, Mapping) else find_sweep(os.fspath(sweep))
    is_built_in = path in built_in().values()
    with located("the sweep" if path is None else sweep):
        content = {"name": "sweep", **deepcopy(sweep)} if isinstance(sweep, Mapping) else {}
        if path is not None:
            content = {"name": path.stem, **read_yaml(path)}
        if content.get("datasets") is None:
            content["datasets"] = {}
        if isinstance(content["datasets"], dict):
            _add_paths(content["datasets"], data)
        for setting in settings:
            # The two say the same thing, so the one that is set replaces the file's.
            content.pop({"runs": "seeds", "seeds": "runs"}.get(setting.partition("=")[0].strip(), ""), None)
            apply_setting(content, setting)
        spec = validated(SweepSpec, content)

        spec._folder = (Path() if path is None or is_built_in else path.parent).absolute()

        left_out = [name for name, each in spec.datasets.items() if each.path is None and each.synthetic is None]
        if left_out and not is_built_in:
            raise InputError(f"datasets.{left_out[0]}: the path is missing. Add it, or give --data {left_out[0]}=PATH.")
        spec.datasets = {name: each for name, each in spec.datasets.items() if name not in left_out}
        if not spec.datasets:
            known = f" It knows {', '.join(left_out)}, and runs on any other set too." if left_out else ""
            raise InputError(f"there is no data set to run on. Give one with --data NAME=PATH.{known}")
        for name, dataset in spec.datasets.items():
            with located(f"datasets.{name}"):
                _resolve_path(dataset, spec.folder)
    given = {str(name): keys for name, keys in content["datasets"].items()}
    spec._written = content | {"datasets": {name: _without_path(given[name]) for name in spec.datasets}}
    return spec, left_out


def _without_path(keys: Any) -> dict[str, Any]:
    return {key: each for key, each in keys.items() if key != "path"} if isinstance(keys, Mapping) else {}


def _add_paths(datasets: dict[str, Any], data: Mapping[str, Any]) -> None:
    for given, location in data.items():
        name = next((each for each in datasets if each.lower() == given.lower()), given)
        others = datasets[name] if isinstance(datasets.get(name), dict) else {}
        others.pop("synthetic", None)
        datasets[name] = {**others, "path": str(Path(location).expanduser().absolute())}


def _resolve_path(dataset: DatasetSpec, base: Path) -> None:
    if dataset.layout is not None and dataset.layout not in LAYOUTS:
        raise unknown("layout", dataset.layout, LAYOUTS)
    if dataset.synthetic is not None:
        if others := sorted(dataset.model_fields_set - {"synthetic", "protocol"}):
            raise InputError(f"'{others[0]}' does not apply to synthetic faces.")
    elif not (dataset.path or "").strip():
        raise InputError("the path is empty.")
    else:
        location = base / written_path(str(dataset.path))
        require_path(location)
        dataset.path = str(location.absolute())
