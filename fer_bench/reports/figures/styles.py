"""How a sampler looks, which is the same in every figure."""

import json
from collections import Counter
from collections.abc import Iterable
from importlib.resources import files
from typing import NamedTuple, TypeAlias
from zlib import crc32

from fer_bench.results.schema import NamedSampler

# For samplers that the style sheet does not list. The lengths share no factor, so 42 differ in colour or marker.
_SPARE_COLOURS = ("#E7298A", "#117733", "#AA4499", "#6699CC", "#661100", "#DDAA33", "#004488")
_SPARE_MARKERS = "*H8oDs"


class Style(NamedTuple):
    # The name as a legend spells it out.
    label: str
    colour: str
    marker: str


# By `RowPlan.sampler`.
Styles: TypeAlias = dict[str, Style]


def sampler_styles(plans: Iterable[NamedSampler]) -> Styles:
    """A sampler that the user named, or gave options to, takes a spare style.

    Its name picks which, so it looks the same in every report, unless an earlier one there has that colour.
    """
    sheet = json.loads((files("fer_bench.dashboards") / "samplers.json").read_text(encoding="utf-8"))
    styles: Styles = {}
    for name in dict.fromkeys(plan.sampler for plan in plans):
        if name in sheet:
            styles[name] = Style(**sheet[name])
            continue
        kind, bracket, options = name.partition("(")
        label = f"{sheet[kind]['label']} {bracket}{options}" if kind in sheet else name
        first, colours = crc32(name.encode(errors="ignore")), Counter(each.colour for each in styles.values())
        looks = [_spare(first + step) for step in range(len(_SPARE_COLOURS) * len(_SPARE_MARKERS))]
        taken = {(each.colour, each.marker) for each in styles.values()}
        styles[name] = Style(label, *min(looks, key=lambda look: (look in taken, colours[look[0]])))
    return styles


def _spare(number: int) -> tuple[str, str]:
    return _SPARE_COLOURS[number % len(_SPARE_COLOURS)], _SPARE_MARKERS[number % len(_SPARE_MARKERS)]
