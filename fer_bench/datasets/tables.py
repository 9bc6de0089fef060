"""Reading CSV files as spreadsheets save them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

from fer_bench.core.errors import InputError

EYE_COLUMNS = ("left_eye_x", "left_eye_y", "right_eye_x", "right_eye_y")

_HEADER_WITHIN_LINES = 30
_DELIMITERS = ",;\t|"
_NAMES = {
    "path": "file filename filepath image imagepath imagefile img",
    "pixels": "",
    "label": "emotion expression class",
    "subject": "subjectid person personid participant participantid actor identity",
    "split": "usage set partition",
    **dict.fromkeys(EYE_COLUMNS, ""),
}
_COLUMN_OF = {
    spelling: column for column, others in _NAMES.items() for spelling in (column.replace("_", ""), *others.split())
}


@dataclass(frozen=True)
class CsvFile:
    path: Path
    delimiter: str
    header_line: int
    header: list[str]

    def has(self, column: str) -> bool:
        return any(column_named(cell) == column for cell in self.header)

    def unused_columns(self) -> list[str]:
        return [cell for cell in self.header if cell and column_named(cell) is None]

    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row that is not blank, with its line number, by standard column name."""
        columns = self._columns()
        reader = csv.reader(
            islice(_lines(self.path), self.header_line, None),
            delimiter=self.delimiter,
            skipinitialspace=True,
            strict=True,
        )
        try:
            for row in reader:
                line, cells = self.header_line + reader.line_num, [cell.strip() for cell in row]
                if not any(cells) or cells == self.header:
                    continue
                if any(cells[len(self.header) :]):
                    raise InputError(
                        f"{self.path.name}, row {line}: it has {len(cells)} cells, but the header has "
                        f"{len(self.header)}. Put quotes around any value that holds '{self.delimiter}'."
                    )
                cells += [""] * (len(self.header) - len(cells))
                yield line, {column: cells[position] for column, position in columns.items()}
        except csv.Error as error:
            line = self.header_line + reader.line_num
            raise InputError(f"{self.path.name}, row {line}: {error}. Look for a stray quote.") from None

    def _columns(self) -> dict[str, int]:
        words = [_squeezed(cell) for cell in self.header]
        columns = {}
        for column in _NAMES:
            exact = [position for position, word in enumerate(words) if word == column.replace("_", "")]
            found = exact or [position for position, word in enumerate(words) if _COLUMN_OF.get(word) == column]
            if len(found) > 1:
                names = " and ".join(f"'{self.header[position]}'" for position in found)
                raise InputError(f"{self.path.name}: {names} could each be the {column}. Name only one '{column}'.")
            if found:
                columns[column] = found[0]
        # Passing over a misspelt subject column would let people cross the folds.
        if "subject" not in columns and (near := get_close_matches("subject", words, n=1, cutoff=0.7)):
            cell = self.header[words.index(near[0])]
            raise InputError(f"{self.path.name}: unknown column '{cell}'. Did you mean 'subject'?")
        return columns


def open_table(path: Path, labelled: bool = True) -> CsvFile:
    """Find the header: the first line with a path or pixels column and, if `labelled`, a label column."""
    for number, line in enumerate(islice(_lines(path), _HEADER_WITHIN_LINES), start=1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:10_000].replace("\0", "")], delimiter=delimiter, skipinitialspace=True), [])
            table = CsvFile(path, delimiter, number, [cell.strip() for cell in cells])
            if (table.has("label") and table.has("pixels")) or (
                table.has("path") and (table.has("label") or not labelled)
            ):
                return table
    if not labelled:
        raise InputError(f"{path.name} has no header with a path column in its first {_HEADER_WITHIN_LINES} lines.")
    raise InputError(
        f"{path.name} has no header in its first {_HEADER_WITHIN_LINES} lines. A manifest needs the columns "
        "path and label (and subject, if known); a FER2013 file needs emotion and pixels."
    )


def column_named(cell: str) -> str | None:
    """The standard column that a header cell stands for."""
    return _COLUMN_OF.get(_squeezed(cell))


def plain_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The cells of each line that is not blank, with its number, for tables that may have no header."""
    start = list(islice(_lines(path), _HEADER_WITHIN_LINES))
    # The separator comes straight after the first cell, so it is the first of them in most lines.
    firsts = Counter(match[0] for line in start if (match := re.search(f"[{_DELIMITERS}]", line)))
    delimiter = firsts.most_common(1)[0][0] if 2 * firsts.total() >= sum(map(bool, map(str.strip, start))) > 0 else " "
    reader = csv.reader(_lines(path), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path.name}, row {reader.line_num}: {error}. Look for a stray quote.") from None


def first_rows(path: Path) -> list[list[str]]:
    """The rows among which a header would be, or none if the file is no readable table."""
    with suppress(InputError, OSError):
        return [cells for _, cells in islice(plain_rows(path), _HEADER_WITHIN_LINES)]
    return []


def _lines(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield from file
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None


def _squeezed(cell: str) -> str:
    word = re.sub(r"[\W_]", "", cell.lower())
    return word[:-1] if word[:-1] in _COLUMN_OF and word.endswith("s") else word
