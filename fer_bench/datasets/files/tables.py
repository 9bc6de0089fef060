"""Reading CSV files as spreadsheets and labelling tools save them."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from fer_bench.core.errors import InputError, some, unknown
from fer_bench.datasets import vocabulary
from fer_bench.datasets.columns import Columns, hinted, places, places_of, setting

IMAGE_SUFFIX = re.compile(r"\.(jpe?g|png|p[gp]m|tiff?|bmp|gif|webp|avif|hei[cf]|jp2)$", re.IGNORECASE)
# Further right lie measurements, of which a table can have hundreds.
SEARCHED_COLUMNS = 30

_PIXELS = re.compile(r"(\d{1,3} ){500}")
_HEADER_WITHIN_LINES = 30
_SAMPLED_ROWS = 1000
_DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class CsvFile:
    path: Path
    delimiter: str
    # The number of the last line above the data. The names are all empty if the table has no header.
    header_line: int
    header: list[str]
    given: Columns = field(default_factory=dict)

    @cached_property
    def places(self) -> dict[str, list[int]]:
        return places(self.header, self.given)

    def has(self, role: str) -> bool:
        return role in self.places

    def unused_columns(self) -> list[str]:
        used = set().union(*self.places.values())
        return [name for position, name in enumerate(self.header) if name and position not in used]

    def hints(self) -> Columns:
        """The unused columns whose names suggest a role that no column has, and that the user has not ruled out."""
        settled = {*self.places, *self.given, *(["box"] if self.has("left") else [])}
        return {role: name for role, name in hinted(self.unused_columns()).items() if role not in settled}

    def cells(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank, with its line number and at least a cell for each column."""
        for line, cells in _rows(self.path, self.delimiter, self.header_line, strict=True):
            if (cells := cells + [""] * (len(self.header) - len(cells))) != self.header:
                yield line, cells

    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        """The same by role."""
        self.check_columns()
        for line, cells in self.whole_rows():
            yield line, self.by_role(cells)

    def whole_rows(self) -> Iterator[tuple[int, list[str]]]:
        """As `cells`, but a row that is longer than the header is refused."""
        for line, cells in self.cells():
            if len(cells) > len(self.header):
                raise InputError(
                    f"{self.path.name}, row {line}: it has {len(cells)} cells, but the header has "
                    f"{len(self.header)}. Put quotes around any value that holds '{self.delimiter}'."
                )
            yield line, cells

    def by_role(self, cells: list[str]) -> dict[str, str]:
        """With a column for each class, the label is that with the highest number."""
        row = {role: cells[positions[0]] for role, positions in self.places.items()}
        if isinstance(self.given.get("label"), list):
            row["label"] = _highest({self.header[at]: cells[at] for at in self.places["label"]})
        return row

    def check_columns(self) -> None:
        """Refuse a given column that the table lacks, and a role that several could have."""
        for column in self.given.values():
            for each in column if isinstance(column, list) else filter(None, [column]):
                if not places_of(each, self.header):
                    raise unknown(f"column of {self.path.name}", each, filter(None, self.header))
        classes = isinstance(self.given.get("label"), list)
        for name, positions in self.places.items():
            if len(positions) > 1 and not (classes and name == "label"):
                names = " and ".join(f"'{self.header[position]}'" for position in positions)
                choice = setting({**self.given, name: self.name_of(positions[0])})
                raise InputError(f"{self.path.name}: {names} could each be the {name}. Choose one, as in {choice}.")

    def name_of(self, position: int) -> str | int:
        """What `columns` calls that column."""
        name = self.header[position]
        return name if name and places_of(name, self.header) == [position] else position + 1


def open_table(path: Path, labelled: bool = True, columns: Columns | None = None) -> CsvFile:
    """Find the header: the first line with a path or pixels column and, if `labelled`, a label column."""
    given = columns or {}

    def is_understood(table: CsvFile) -> bool:
        return (table.has("path") or table.has("pixels")) and (table.has("label") or not labelled)

    # Columns that are given by their places would fit any line.
    if not any(isinstance(column, int) for column in given.values()):
        for number, line in enumerate(islice(_lines(path), _HEADER_WITHIN_LINES), start=1):
            for delimiter in _DELIMITERS:
                cells = next(csv.reader([line[:10_000].replace("\0", "")], delimiter=delimiter, skipinitialspace=True))
                if is_understood(table := CsvFile(path, delimiter, number, [cell.strip() for cell in cells], given)):
                    return table
    if labelled and (found := table_of_images(path, within_rows=_HEADER_WITHIN_LINES)):
        if is_understood(found := replace(found, given=given)):
            return found
        found.check_columns()
        names = f"its columns ({some(list(filter(None, found.header)), 12)})" if any(found.header) else "its columns"
        raise InputError(
            f"{path.name}: nothing tells which of {names} hold the image and the label. "
            f"Say so, most likely with {setting(likely_columns(found))}."
        )
    if not labelled:
        raise InputError(f"{path.name} has no header with a path column in its first {_HEADER_WITHIN_LINES} lines.")
    raise InputError(
        f"{path.name} has no header with a path and a label in its first {_HEADER_WITHIN_LINES} lines. "
        "If its columns have other names, say which they are, as in columns: {path: id, label: mood}."
    )


def table_of_images(
    path: Path, is_image: Callable[[str], object] = IMAGE_SUFFIX.search, within_rows: int = _SAMPLED_ROWS
) -> CsvFile | None:
    """The table from its first row that holds an image, whatever its header says."""
    header: list[str] = []
    for line, cells in islice(plain_rows(path), within_rows):
        if any(is_image(cell) or _PIXELS.match(cell) for cell in cells[:SEARCHED_COLUMNS]):
            width = max(len(cells) for _, cells in islice(plain_rows(path), _SAMPLED_ROWS))
            return CsvFile(path, _delimiter(path), line - 1, header + [""] * (width - len(header)))
        header = cells if len(cells) >= max(len(header), 2) else header
    return None


def likely_columns(table: CsvFile, is_image: Callable[[str], object] = IMAGE_SUFFIX.search) -> Columns:
    """What to propose for a table whose header does not tell enough. It is never used unasked."""
    rows = [cells for _, cells in islice(table.cells(), _SAMPLED_ROWS)]
    values = [{cells[position] for cells in rows} for position in range(len(table.header))[:SEARCHED_COLUMNS]]

    def like_images(position: int) -> tuple[int, ...]:
        # A file name is surer than a row number, which may happen to be a stem.
        tests = (_PIXELS.match, IMAGE_SUFFIX.search, is_image)
        return tuple(sum(bool(test(cell)) for cell in values[position]) for test in tests)

    def like_labels(position: int) -> tuple[int, ...]:
        cells = values[position]
        are_words = not any(cell[:1].isdigit() for cell in cells)
        return vocabulary.are_expressions(cells), len(cells) > 1, are_words, -len(cells)

    images = max(range(len(values)), key=like_images)
    likely = table.hints()
    likely["pixels" if like_images(images)[0] else "path"] = table.name_of(images)
    others = [at for at in range(len(values)) if at != images and at not in table.places.get("subject", [])]
    splits = [at for at in others if len(values[at]) > 1 and all(map(vocabulary.split, values[at]))]
    if splits and not table.has("split"):
        likely["split"] = table.name_of(splits[0])
    if not table.has("label") and (labels := [at for at in others if at not in splits]):
        names = [table.header[at] for at in labels]
        has_one_a_class = len(names) > 1 and vocabulary.are_expressions(names)
        likely["label"] = names if has_one_a_class else table.name_of(max(labels, key=like_labels))
    return likely | table.given


def plain_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The cells of each line that is not blank, with its number, for tables that may have no header."""
    return _rows(path, _delimiter(path))


def first_rows(path: Path) -> list[list[str]]:
    """The rows among which a header would be, or none if the file is no readable table."""
    with suppress(InputError, OSError):
        return [cells for _, cells in islice(plain_rows(path), _HEADER_WITHIN_LINES)]
    return []


def _delimiter(path: Path) -> str:
    """The separator comes straight after the first cell, so it is the first of them in most lines."""
    start = [line for line in islice(_lines(path), _HEADER_WITHIN_LINES) if line.strip()]
    firsts = Counter(match[0] for line in start if (match := re.search(f"[{_DELIMITERS}]", line)))
    return firsts.most_common(1)[0][0] if 2 * firsts.total() >= len(start) > 0 else " "


def _rows(path: Path, delimiter: str, skipped_lines: int = 0, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    lines = islice(_lines(path), skipped_lines, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield skipped_lines + reader.line_num, cells
    except csv.Error as error:
        line = skipped_lines + reader.line_num
        raise InputError(f"{path.name}, row {line}: {error}. Look for a stray quote.") from None


def _lines(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield from file
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None


def _highest(cells: dict[str, str]) -> str:
    """The name of the one cell with the highest number, or nothing."""
    with suppress(ValueError):
        scores = {name: float(cell.replace(",", ".") or 0) for name, cell in cells.items()}
        (winner,) = (name for name, score in scores.items() if score == max(scores.values()))
        return winner
    return ""
