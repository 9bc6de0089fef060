"""FER2013, as images in class folders."""

from fer_bench.datasets import vocabulary
from fer_bench.datasets.files.tree import Tree
from fer_bench.datasets.listing import Listing
from fer_bench.datasets.readers._folders import label_by_folder
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._names import Naming

CITATION = (
    "Goodfellow et al. (2013), Challenges in Representation Learning: A Report on Three Machine Learning Contests"
)
NAMING = Naming(r"/(?P<split>Training|PublicTest|PrivateTest)_\d+[^/]*$")


def read(tree: Tree, codes: vocabulary.Codes = "fer2013") -> Listing:
    """`train/angry/Training_1.jpg`. The name's prefix is the official split."""
    listing = NAMING.listing(tree)
    label_by_folder(tree, listing, codes)
    listing.cropped = True
    return listing


LAYOUT = Layout("fer2013", read, NAMING.is_common, "fer2013", CITATION)
