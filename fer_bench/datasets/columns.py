"""What a table's columns hold: as their names tell, or as the user says with `columns`."""

import json
import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from itertools import product
from typing import Any, Literal, TypeAlias

from fer_bench.core.parameters import Count
from fer_bench.datasets.vocabulary import PERSON_WORDS

EyeRole: TypeAlias = Literal["left_eye_x", "left_eye_y", "right_eye_x", "right_eye_y"]
BoxRole: TypeAlias = Literal["box", "left", "top", "right", "bottom", "width", "height"]
Role: TypeAlias = Literal["path", "pixels", "label", "subject", "split", EyeRole, BoxRole]
# A column's name, or its place counted from 1. None says that no column has the role. A list is a column a class.
Columns: TypeAlias = dict[Role, str | Count | list[str] | None]

EYE_COLUMNS = ("left_eye_x", "left_eye_y", "right_eye_x", "right_eye_y")
BOX_BY_CORNERS = ("left", "top", "right", "bottom")
BOX_BY_SIZE = ("left", "top", "width", "height")
BOX_ROLES = {"box", *BOX_BY_CORNERS, *BOX_BY_SIZE}

_SPELLINGS = {
    "path": "file filename filepath image imagepath imagefile img",
    "pixels": "",
    "label": "emotion expression class",
    "subject": "subjectid person personid participant participantid actor identity",
    "split": "usage set partition",
    **dict.fromkeys(EYE_COLUMNS, ""),
}
# Corners come first, since beside them width and height are the image's.
_BOX_SPELLINGS = {
    BOX_BY_CORNERS: ["xmin ymin xmax ymax", "left top right bottom", "x0 y0 x1 y1", "x1 y1 x2 y2"],
    BOX_BY_SIZE: [*map(" ".join, product(("x y", "left top", "xmin ymin", "x1 y1"), ("w h", "width height")))],
}
_BOX_PREFIXES = ("face", "facebox", "box", "bbox", "")
# Names that are too vague to be given the role, and too telling to be passed over. A `user` is as often a rater.
_HINTS: dict[Role, list[str]] = {
    "subject": [
        word + ending
        for word, ending in product(PERSON_WORDS.split(), ("", "id", "name", "no", "number", "code"))
        if word != "user"
    ],
    "split": ["split", "subset", "phase", "fold", "traintest", "istrain", "istest"],
    "box": ["bbox", "facebox", "boundingbox"],
}


def places(header: Sequence[str], given: Columns) -> dict[str, list[int]]:
    """The positions of the columns that could have each role. What is `given` overrules the names."""
    words = list(map(_squeezed, header))
    said: dict[str, list[int]] = {role: places_of(column, header) for role, column in given.items()}
    for position in set().union(*said.values()):
        words[position] = ""
    found = {} if BOX_ROLES & given.keys() else _box_places(words)
    for role, others in _SPELLINGS.items():
        found[role] = _spelt(words, [_squeezed(role)]) or _spelt(words, others.split())
    return {role: positions for role, positions in (found | said).items() if positions}


def places_of(column: str | int | list[str] | None, header: Sequence[str]) -> list[int]:
    if isinstance(column, int):
        return [column - 1] if column <= len(header) else []
    names = set(map(_squeezed, [column] if isinstance(column, str) else column or []))
    return [position for position, name in enumerate(header) if _squeezed(name) in names]


def hinted(unused: Sequence[str]) -> Columns:
    """The columns whose names suggest a role, which would change the result if they had it."""
    pairs = product(_HINTS, reversed(unused))
    return {role: name for role, name in pairs if get_close_matches(_squeezed(name), _HINTS[role], cutoff=0.8)}


def setting(columns: Mapping[Any, Any]) -> str:
    """As it is written in a sweep file."""
    in_order = sorted(columns.items(), key=lambda pair: (pair[0] not in ("path", "pixels"), pair[0]))
    return "columns: {" + ", ".join(f"{role}: {_yaml(column)}" for role, column in in_order) + "}"


def _yaml(value: Any) -> str:
    is_plain = isinstance(value, str) and re.fullmatch(r"(?i)(?!(null|true|false)$)[a-z_][\w. ]*", value)
    return value if is_plain else json.dumps(value, ensure_ascii=False)


def _spelt(words: list[str], spellings: list[str]) -> list[int]:
    return [position for position, word in enumerate(words) if word in spellings or word.removesuffix("s") in spellings]


def _box_places(words: list[str]) -> dict[str, list[int]]:
    for prefix, (roles, spellings) in product(_BOX_PREFIXES, _BOX_SPELLINGS.items()):
        for spelling in spellings:
            found = {role: _spelt(words, [prefix + name]) for role, name in zip(roles, spelling.split(), strict=True)}
            # x1, x2, x3 and so on are landmarks.
            if all(found.values()) and f"{prefix}x3" not in words:
                return found
    return {}


def _squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
