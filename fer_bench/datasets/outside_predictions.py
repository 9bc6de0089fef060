"""Reading a table of predictions that were made elsewhere, and holding it to a set's images, classes and folds."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError, located, some, unknown
from fer_bench.datasets import vocabulary
from fer_bench.datasets.columns import places_of
from fer_bench.datasets.face_set import FaceSet
from fer_bench.datasets.files.tables import open_table
from fer_bench.datasets.layouts import require_path
from fer_bench.datasets.matching import ImageIndex, ends_alike

MAX_BYTES = 2**30

_SPELLINGS = {
    "predicted": ["predicted", "prediction", "pred", "y_pred", "predicted_label", "predicted_class"],
    "dataset": ["dataset"],
    "protocol": ["protocol"],
    "seed": ["seed"],
    "fold": ["fold"],
    "side": ["side"],
}
_AROUND_A_CLASS = re.compile(
    r"^(score|prob|proba|probability|logit|p)[\s_.:-]+|[\s_.-]+(score|prob|probability)$", re.IGNORECASE
)
_SEE_FOLDS = "`fer-bench folds` lists ours."


class Line(NamedTuple):
    """A row of the table. A column that it lacks is empty."""

    number: int
    cells: list[str]
    image: str
    predicted: str
    dataset: str
    protocol: str
    seed: str
    fold: str
    side: str


class FoldPredictions(NamedTuple):
    """In the order of the fold's test faces."""

    classes: Array
    # (faces, classes), or None if the table has no scores.
    scores: Array | None


class PredictionTable:
    def __init__(self, path: Path, codes: vocabulary.Codes | None = None) -> None:
        require_path(path)
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} must be a CSV file of at most {MAX_BYTES // 2**30} GiB.")
        self.name, self._codes, self._table = path.name, codes, open_table(path, labelled=False)
        places = {"image": self._only("image", self._table.places["path"])}
        places |= {role: self._only(role, places_of(names, self._table.header)) for role, names in _SPELLINGS.items()}
        if places["predicted"] is None:
            header = some(list(filter(None, self._table.header)), 12)
            raise InputError(f"{self.name} has no column 'predicted'. Rename one of its columns: {header}.")
        self._taken = set(places.values())
        self.lines = [
            Line(number, cells, **{role: "" if at is None else _as_typed(cells[at]) for role, at in places.items()})
            for number, cells in self._table.whole_rows()
        ]
        if not self.lines:
            raise InputError(f"{self.name} has no rows below its header.")

    def on_folds(self, lines: list[Line], faces: FaceSet, tests: Sequence[Array]) -> dict[int, list[FoldPredictions]]:
        """By seed, those of each fold. `tests` are the folds' test faces, which the lines must cover exactly."""
        by_seed, finder = defaultdict(list), _FaceFinder(faces.names, np.concatenate(tests))
        classes, columns = _Classes(faces.classes, self._codes), self._score_columns(faces.classes)
        for line in lines:
            with self.at(line):
                is_test = _is_test(line.side)
                by_seed[_seed(line.seed)].append(_Placed(line, finder.position(line.image, is_test), is_test))

        def predictions(own: list[Line]) -> FoldPredictions:
            numbers, scores = [], []
            for line in own:
                with self.at(line):
                    numbers.append(classes.number(line.predicted))
                    scores.append([_score(line.cells[at], self._table.header[at]) for at in columns])
            return FoldPredictions(np.array(numbers), np.array(scores) if columns else None)

        with located(self.name):
            folds = {seed: _by_fold(placed, faces.names, tests) for seed, placed in sorted(by_seed.items())}
        return {seed: [predictions(own) for own in each] for seed, each in folds.items()}

    def at(self, line: Line) -> AbstractContextManager[None]:
        return located(f"{self.name}, row {line.number}")

    def _only(self, role: str, positions: list[int]) -> int | None:
        if len(positions) > 1:
            names = " and ".join(f"'{self._table.header[at]}'" for at in positions)
            raise InputError(f"{self.name}: {names} could each be the column '{role}'. Remove or rename one.")
        return positions[0] if positions else None

    def _score_columns(self, classes: list[str]) -> list[int]:
        """One for each class, or none."""
        found, reader = defaultdict(list), _Classes(classes, self._codes)
        for at, name in enumerate(self._table.header):
            if name and at not in self._taken:
                with suppress(InputError):
                    found[reader.number(_AROUND_A_CLASS.sub("", name))].append(at)
        if found and (lacking := [name for number, name in enumerate(classes) if number not in found]):
            raise InputError(f"{self.name} has a score for some classes, but none for {some(lacking)}.")
        return [self._only(classes[number], found[number]) or 0 for number in sorted(found)]


class _Placed(NamedTuple):
    line: Line
    # Of its face, in the set.
    position: int
    is_test: bool


class _FaceFinder:
    def __init__(self, names: Array, tested: Array) -> None:
        self._names, self._is_tested = names, np.isin(np.arange(len(names)), tested)
        self._exact, self._caseless = defaultdict(list), defaultdict(list)
        for position, name in enumerate(names.tolist()):
            self._exact[name].append(position)
            self._caseless[vocabulary.caseless(name)].append(position)
        self._index = ImageIndex(self._caseless)

    def position(self, typed: str, is_test: bool) -> int:
        if not typed:
            raise InputError("it names no image. Remove any row that is not a prediction.")
        if not (found := self._exact.get(typed)):
            plain = vocabulary.caseless(typed)
            alike = [name for name in self._index.closest(plain) if ends_alike(name, plain)]
            found = [position for name in alike for position in self._caseless[name]]
        if len(found) > 1:
            # Two joined sets, or the two parts of an official split, can use the same names.
            found = [position for position in found if self._is_tested[position] == is_test] or found
        if not found:
            raise InputError(f"unknown image '{typed}'. The set's images have names such as '{self._names[0]}'.")
        if len(found) > 1:
            raise InputError(f"'{typed}' could be {some(self._names[found].tolist())}. Add its folder.")
        return found[0]


class _Classes:
    def __init__(self, classes: list[str], codes: vocabulary.Codes | None) -> None:
        self._classes, self._codes = classes, codes
        # Two people's initials may spell one expression, so a class's own name comes first.
        self._by_name = {vocabulary.caseless(name): number for number, name in enumerate(classes)}
        self._by_key = {vocabulary.label_key(name): number for number, name in enumerate(classes)}

    def number(self, typed: str) -> int:
        if not typed:
            raise InputError("it has no predicted class.")
        name = vocabulary.from_code(typed, self._codes) if self._codes else typed
        if (
            found := self._by_name.get(vocabulary.caseless(name), self._by_key.get(vocabulary.label_key(name)))
        ) is None:
            if name[0].isdigit() and not self._codes:
                raise InputError(
                    f"unknown class '{name}'. Write its name, or give the pipeline the numbers' meaning, as in "
                    f"codes: {{0: {self._classes[0]}, 1: {self._classes[1]}}}."
                )
            raise unknown("class", name, self._classes)
        return found


def _by_fold(placed: list[_Placed], names: Array, tests: Sequence[Array]) -> list[list[Line]]:
    """For each fold, the line of each test face. The table may number its folds in any way."""
    folds_of = defaultdict[int, list[int]](list)
    for number, faces in enumerate(tests):
        for position in faces.tolist():
            folds_of[position].append(number)
    ours = _our_numbers(placed, folds_of)
    found: list[dict[int, Line]] = [{} for _ in tests]
    for line, position, is_test in placed:
        fold, own = ours.get(line.fold), folds_of[position]
        if is_test and not own:
            raise InputError(f"row {line.number} tests {line.image}, which none of our folds tests. {_SEE_FOLDS}")
        if not line.fold and is_test and len(own) > 1:
            raise InputError(f"row {line.number} needs a fold, because several test {line.image}. {_SEE_FOLDS}")
        if (fold in own if line.fold else bool(own)) != is_test:
            does = "tests" if is_test else "trains on"
            raise InputError(
                f"its folds differ from ours: in row {line.number}, fold {line.fold or 0} {does} {line.image}, "
                f"which we test in fold {own[0]}. {_SEE_FOLDS}"
            )
        if is_test and (first := found[own[0] if fold is None else fold].setdefault(position, line)) is not line:
            raise InputError(f"{line.image} is predicted twice, in rows {first.number} and {line.number}.")
    lacking = [
        position for lines, faces in zip(found, tests, strict=True) for position in faces if position not in lines
    ]
    if lacking:
        raise InputError(f"it lacks {len(lacking):,} of the test images: {some(names[lacking].tolist())}.")
    return [[lines[position] for position in faces] for lines, faces in zip(found, tests, strict=True)]


def _our_numbers(placed: list[_Placed], folds_of: dict[int, list[int]]) -> dict[str, int]:
    """For each of the table's folds, the one of ours that tests most of its images. Two never get the same."""
    shared = Counter(
        (line.fold, fold) for line, position, is_test in placed if is_test and line.fold for fold in folds_of[position]
    )
    ours: dict[str, int] = {}
    for (theirs, fold), _ in shared.most_common():
        if theirs not in ours and fold not in ours.values():
            ours[theirs] = fold
    return ours


def _as_typed(cell: str) -> str:
    """Without the mark by which our own tables keep a spreadsheet from running a name."""
    return re.sub(r"^'(?=[=+@-])", "", cell)


def _is_test(side: str) -> bool:
    if side and vocabulary.split(side) not in ("train", "test"):
        raise unknown("side", side, ["train", "test"])
    return vocabulary.split(side) != "train"


def _seed(cell: str) -> int:
    if not re.fullmatch(r"\d{0,9}([.,]0+)?", cell):
        raise InputError(f"its seed is '{cell}', and must be a whole number.")
    return int(re.split("[.,]", cell)[0] or 0)


def _score(cell: str, column: str) -> float:
    with suppress(ValueError):
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").removesuffix("%"))
        if math.isfinite(value):
            return value / 100 if cell.endswith("%") else value
    raise InputError(f"its {column} is '{cell}', and must be a number.")
