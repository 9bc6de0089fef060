"""The Oulu-CASIA set of near-infrared and visible-light sequences."""

import re
from collections import defaultdict
from typing import Literal

from fer_bench.core.errors import InputError
from fer_bench.core.parameters import Count
from fer_bench.datasets import vocabulary
from fer_bench.datasets.listing import Listing
from fer_bench.datasets.readers._folders import label_by_folder
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._names import Naming, keep_peaks
from fer_bench.datasets.tree import Tree

CITATION = "Zhao, Huang, Taini, Li and Pietikäinen (2011), Facial Expression Recognition from Near-Infrared Videos"
# Sorting into class folders turns some of the path into the file's name.
NAMING = Naming(r"[/_-](?P<subject>P\d{3})[/_-](?:.*[/_-])?(?P<frame>\d+)\.[a-z]+$")
_AS_DOWNLOADED = re.compile(r"(^|/)P\d{3}/(Anger|Disgust|Fear|Happiness|Sadness|Surprise)/\d{3}\.jpeg$")
_LIGHTS = {"strong", "weak", "dark"}


def read(
    tree: Tree,
    frames: Count = 3,
    neutral: bool = False,
    light: Literal["strong", "weak", "dark", "all"] = "strong",
    infrared: bool = False,
) -> Listing:
    """`VL/Strong/P001/Anger/000.jpeg`: the last `frames` of each sequence, and its first frame if `neutral`."""
    listing = NAMING.listing(tree)
    label_by_folder(tree, listing)
    other_camera = "vl" if infrared else "ni"
    unwanted = {other_camera} | (set() if light == "all" else _LIGHTS - {light})
    listing.skip(lambda image: bool(unwanted & _conditions(image.name)), "another camera or light")
    chosen = f"light: {light}, infrared: {str(infrared).lower()}"
    if not listing.images:
        raise InputError(f"no sequence fits {chosen}. Set these two options to what the folder holds.")

    sequences = defaultdict(list)
    for image in listing.images:
        # A folder of neutral faces holds frames that the user chose, not a sequence.
        is_chosen = vocabulary.expression(image.label) == "neutral"
        sequences[image.name if is_chosen else re.sub(r"\d+\.\w+$", "", image.name)].append(image)
    keep_peaks(listing, sequences.values(), frames, neutral)
    listing.notes.append(f"Each sequence gives its last {frames} frames ({chosen}).")
    return listing


def _conditions(name: str) -> set[str]:
    return set(re.split(r"[/_ -]", name.lower()))


def owns(tree: Tree) -> bool:
    if not NAMING.is_common(tree):
        return False
    # P001 is anybody's first participant, so it takes more to be sure.
    return any(
        _AS_DOWNLOADED.search(name)
        or (NAMING.find(name) and _LIGHTS & _conditions(f"{tree.root.name}/{name}") and _names_an_expression(name))
        for name in tree.sample()
    )


def _names_an_expression(name: str) -> bool:
    return any(vocabulary.expression(folder, False) for folder in name.split("/"))


LAYOUT = Layout("oulu_casia", read, owns, "oulu_casia", CITATION)
