"""How a sampler looks, which is the same in every figure."""

import json
from collections.abc import Iterable
from importlib.resources import files
from itertools import cycle
from typing import NamedTuple, TypeAlias

from fer_bench.results.schema import RowPlan

# For samplers that the style sheet does not list. The lengths share no factor, so 42 differ in colour or marker.
_SPARE_COLOURS = ("#E7298A", "#117733", "#AA4499", "#6699CC", "#661100", "#DDAA33", "#004488")
_SPARE_MARKERS = "*H8+1|"


class Style(NamedTuple):
    # The name as a legend spells it out.
    label: str
    colour: str
    marker: str


# By `RowPlan.sampler`.
Styles: TypeAlias = dict[str, Style]


def sampler_styles(plans: Iterable[RowPlan]) -> Styles:
    """A sampler that the user named, or gave options to, keeps that name and takes the next spare style."""
    sheet = json.loads((files("fer_bench.dashboards") / "samplers.json").read_text(encoding="utf-8"))
    spare = zip(cycle(_SPARE_COLOURS), cycle(_SPARE_MARKERS), strict=False)
    return {
        name: Style(**sheet[name]) if name in sheet else Style(name, *next(spare))
        for name in dict.fromkeys(plan.sampler for plan in plans)
    }
