"""The Japanese Female Facial Expression set (JAFFE)."""

from fer_bench.datasets.files.tree import Tree
from fer_bench.datasets.listing import Listing
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._names import Naming, follow_sorting

CITATION = "Lyons, Akamatsu, Kamachi and Gyoba (1998), Coding Facial Expressions with Gabor Wavelets"
NAMING = Naming(r"(?<![a-z])(?P<subject>[a-z]{2})[._-](?P<label>AN|DI|FE|HA|NE|SA|SU)\d+[._-]\d+[^/]*$")


def read(tree: Tree) -> Listing:
    """`KA.AN1.39.tiff`, flat or in class folders."""
    listing = NAMING.listing(tree, lambda match: match["label"])
    follow_sorting(listing)
    return listing


LAYOUT = Layout("jaffe", read, NAMING.is_common, "jaffe", CITATION)
