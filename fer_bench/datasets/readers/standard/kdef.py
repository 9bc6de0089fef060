"""The Karolinska Directed Emotional Faces (KDEF)."""

import re

from fer_bench.datasets.files.tree import Tree
from fer_bench.datasets.listing import Listing
from fer_bench.datasets.readers._framing import frame_by_size
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._names import Naming, follow_sorting, keep_view

CITATION = "Lundqvist, Flykt and Öhman (1998), The Karolinska Directed Emotional Faces"
# The first letter is the session, so AF01 and BF01 are one person.
NAMING = Naming(
    r"(?<![a-z])(?P<session>[AB])(?P<subject>(?P<sex>[FM])\d\d)(?P<label>AF|AN|DI|HA|NE|SA|SU)"
    r"(?P<pose>FL|HL|S|HR|FR)(?![a-z])[^/]*$",
    pose={"fl": "full left", "hl": "half left", "s": "straight", "hr": "half right", "fr": "full right"},
    sex={"f": "female", "m": "male"},
    session={"a": "A", "b": "B"},
)
_EXTRAS = re.compile(r"(^|/)(AKDEF|KDEFmap)/", re.IGNORECASE)


def read(tree: Tree, frontal: bool = False) -> Listing:
    """`AF01/AF01ANS.JPG`, or in class folders. `frontal` keeps only the straight view of the five."""
    tree.set_aside(lambda name: _EXTRAS.search(name) and not NAMING.find(name), "an averaged face or an overview")
    listing = NAMING.listing(tree, lambda match: "fear" if match["label"].upper() == "AF" else match["label"])
    follow_sorting(listing)
    keep_view(listing, lambda name: NAMING.part(name, "pose").upper() == "S", frontal)
    frame_by_size(listing, {(562, 762): False})
    return listing


LAYOUT = Layout("kdef", read, NAMING.is_common, "kdef", CITATION)
