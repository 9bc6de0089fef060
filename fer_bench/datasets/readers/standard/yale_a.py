"""The Yale Face Database (Yale A)."""

import re

from fer_bench.datasets.files.tree import Tree
from fer_bench.datasets.listing import Listing
from fer_bench.datasets.readers._framing import frame_by_size
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._names import Naming, in_expression_folders

CITATION = "Belhumeur, Hespanha and Kriegman (1997), Eigenfaces vs. Fisherfaces"
NAMING = Naming(r"/(?P<subject>subject\d\d)\.(?P<condition>[a-z]+)[^/]*$", condition={})
_CONDITION = re.compile(r"\.(centerlight|(no)?glasses|happy|(left|right)light|normal|sad|sleepy|surprised|wink)\b")


def read(tree: Tree) -> Listing:
    """`subject01.happy`; identity."""
    listing = NAMING.listing(tree, lambda match: match["subject"])
    frame_by_size(listing, {(320, 243): False})
    return listing


def recognises(tree: Tree) -> bool:
    if not NAMING.is_common(tree) or in_expression_folders(tree):
        return False
    # `pain/subject01.jpg` is anybody's.
    return len(tree.image_folders()) == 1 or any(map(_CONDITION.search, tree.sample()))


LAYOUT = Layout("yale_a", read, recognises, "yale_a", CITATION)
