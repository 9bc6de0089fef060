"""The Radboud Faces Database (RaFD)."""

from fer_bench.datasets.files.tree import Tree
from fer_bench.datasets.listing import Listing
from fer_bench.datasets.readers._framing import frame_by_size
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._names import Naming, follow_sorting, keep_view

CITATION = "Langner et al. (2010), Presentation and Validation of the Radboud Faces Database"
NAMING = Naming(
    r"Rafd(?P<pose>\d{3})_(?P<subject>\d+)_(?P<cast>[a-z]+)_(?P<sex>(?:fe)?male)_(?P<label>[a-z]+)_"
    r"(?P<gaze>frontal|left|right)[^/]*$",
    pose={},
    sex={},
    gaze={},
    cast={},
)


def read(tree: Tree, frontal: bool = False) -> Listing:
    """`Rafd090_01_Caucasian_female_angry_frontal.jpg`, flat or in class folders. `frontal` keeps camera 090."""
    listing = NAMING.listing(tree, lambda match: match["label"])
    follow_sorting(listing)
    keep_view(listing, lambda name: NAMING.part(name, "pose") == "090", frontal)
    frame_by_size(listing, {(681, 1024): False})
    return listing


LAYOUT = Layout("rafd", read, NAMING.is_common, "rafd", CITATION)
