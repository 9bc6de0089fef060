"""A sampler's colour and marker, which are the same in every figure and in MLflow."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from importlib.resources import files
from itertools import product
from math import dist, inf
from typing import NamedTuple, TypeAlias
from zlib import crc32

from fer_bench.results.schema import NamedSampler

# For samplers that the style sheet does not list.
_SPARE_COLOURS = ("#E7298A", "#661100", "#7A3FE0", "#117733", "#DDAA33", "#004488")
_MARKERS = "*dXPp<>vhD^os"
# For a sweep that has used those up: every mix of six levels that shows on white.
_FURTHER_COLOURS = ["#" + bytes(mix).hex().upper() for mix in product(range(0, 256, 51), repeat=3) if sum(mix) < 500]
# Colours that are nearer than this in red, green and blue pass for one in a small marker.
_CLEAR_DISTANCE = 90


class Style(NamedTuple):
    # As #RRGGBB, and as Matplotlib's code.
    colour: str
    marker: str


# By `RowPlan.sampler`.
Styles: TypeAlias = dict[str, Style]


def sampler_styles(plans: Iterable[NamedSampler]) -> Styles:
    """In the order of `plans`. No two share a colour, for up to 150 samplers, nor a marker while others are free.

    A sampler that the user named, or gave options to, takes a spare style. Its name picks which, so that it
    looks the same in every report, unless another sampler there would look too much like it.
    """
    sheet = json.loads((files("fer_bench.dashboards") / "samplers.json").read_text(encoding="utf-8"))
    names = dict.fromkeys(plan.sampler for plan in plans)
    styles = {name: Style(**sheet[name]) for name in names if name in sheet}
    for name in sorted(names.keys() - sheet.keys()):
        uses = Counter(each.marker for each in styles.values())
        colour = _spare_colour(name, [each.colour for each in styles.values()])
        styles[name] = Style(colour, min(_in_turn(_MARKERS, name), key=uses.__getitem__))
    return {name: styles[name] for name in names}


def _spare_colour(name: str, taken: Sequence[str]) -> str:
    def clearance(colour: str) -> float:
        return min((dist(bytes.fromhex(colour[1:]), bytes.fromhex(other[1:])) for other in taken), default=inf)

    clear = [each for each in _in_turn(_SPARE_COLOURS, name) if clearance(each) >= _CLEAR_DISTANCE]
    return clear[0] if clear else max(_FURTHER_COLOURS, key=clearance)


def _in_turn(choices: Sequence[str], name: str) -> list[str]:
    """All of them, from the one that the name picks."""
    first = crc32(name.encode(errors="ignore")) % len(choices)
    return [*choices[first:], *choices[:first]]
