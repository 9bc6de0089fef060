"""The Oulu-CASIA set of near-infrared and visible-light sequences."""

import re
from typing import Literal

from fer_bench.core.errors import InputError
from fer_bench.core.parameters import Count
from fer_bench.datasets import vocabulary
from fer_bench.datasets.files.tree import Tree, even_sample
from fer_bench.datasets.listing import ListedImage, Listing
from fer_bench.datasets.readers._folders import label_by_folder
from fer_bench.datasets.readers._framing import frame_by_size
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._names import Naming, keep_peaks

CITATION = "Zhao, Huang, Taini, Li and Pietikäinen (2011), Facial Expression Recognition from Near-Infrared Videos"
# Sorting into class folders turns some of the path into the file's name.
NAMING = Naming(r"[/_-](?P<subject>P\d{3})[/_-](?:.*[/_-])?(?P<frame>\d+)\.[a-z]+$")
# A sequence's first frame, in a folder with the makers' spelling.
_FIRST_FRAME = re.compile(r"(?=.*(Anger|Disgust|Fear|Happiness|Sadness|Surprise)/).*[/_-]000\.[a-z]+$")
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
    conditions = {image.name: _conditions(image.name) for image in listing.images}
    present = set().union(*conditions.values())
    unwanted = {"vl" if infrared else "ni"} | (set() if light == "all" else _LIGHTS - {light})
    listing.skip(lambda image: bool(unwanted & conditions[image.name]), "another camera or light")
    chosen = f"light: {light}, infrared: {str(infrared).lower()}"
    if not listing.images:
        held = ", ".join(sorted(present & {"vl", "ni", *_LIGHTS}))
        raise InputError(f"no sequence fits {chosen}. Set these two options to what the folder holds ({held}).")
    # The download has every frame twice: whole, and cropped by the makers.
    crops = {image.name for image in listing.images if "acropped" in conditions[image.name]}
    if len(crops) < len(listing.images):
        listing.skip(lambda image: image.name in crops, "the makers' crop of a frame that is used whole")

    listing.images = [
        image._replace(attributes={"light": " ".join(sorted(_LIGHTS & conditions[image.name]))})
        for image in listing.images
    ]
    keep_peaks(listing, _sequence, frames, neutral)
    told = f" ({chosen})" if present & _LIGHTS else ""
    listing.notes.append(f"Each sequence gives its last {frames} frames{told}. For more, set frames.")
    frame_by_size(listing, {(320, 240): False})
    if all(image.name in crops for image in listing.images):
        listing.cropped = True
    return listing


def _sequence(image: ListedImage) -> str:
    # A folder of neutral faces holds frames that the user chose, not a sequence.
    return image.name if vocabulary.expression(image.label) == "neutral" else re.sub(r"\d+\.\w+$", "", image.name)


def _conditions(name: str) -> set[str]:
    return set(re.split(r"[/_ -]", name.lower()))


def recognises(tree: Tree) -> bool:
    if not NAMING.is_common(tree):
        return False
    # P001 is anybody's first participant, so it takes more to be sure.
    named = [name for name in tree.images if NAMING.find(name)]
    return any(map(_FIRST_FRAME.match, named)) or any(
        _LIGHTS & _conditions(f"{tree.root.name}/{name}") and _names_an_expression(name) for name in even_sample(named)
    )


def _names_an_expression(name: str) -> bool:
    return any(vocabulary.expression_in_full(folder) for folder in name.split("/"))


LAYOUT = Layout("oulu_casia", read, recognises, "oulu_casia", CITATION)
