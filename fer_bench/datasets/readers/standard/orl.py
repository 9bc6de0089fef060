"""The ORL (AT&T) faces."""

from fer_bench.datasets.files.tree import Tree, basename, folder_of
from fer_bench.datasets.listing import Listing
from fer_bench.datasets.readers._folder_kinds import split_folders
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._names import Naming, in_expression_folders

CITATION = "Samaria and Harter (1994), Parameterisation of a Stochastic Model for Human Face Identification"
NAMING = Naming(r"/(?P<subject>s\d+)/\d+\.[^/]+$")


def read(tree: Tree) -> Listing:
    """`s1/1.pgm`; identity."""
    listing = NAMING.listing(tree, lambda match: match["subject"])
    listing.cropped = True
    return listing


def recognises(tree: Tree) -> bool:
    if not NAMING.is_common(tree) or in_expression_folders(tree):
        return False
    # In `pain/s1/1.png` beside `calm/s1/1.png`, the people are inside classes.
    names = [name for name in tree.sample() if NAMING.find(name)]
    above = {basename(folder_of(folder_of(name))) for name in names}
    return len(above - split_folders(above).keys()) < 2 or all(name.endswith(".pgm") for name in names)


LAYOUT = Layout("orl", read, recognises, "orl", CITATION)
