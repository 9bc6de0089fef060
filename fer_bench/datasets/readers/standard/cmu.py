"""The CMU Face Images."""

from fer_bench.datasets.files.tree import Tree
from fer_bench.datasets.listing import Listing
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._names import Naming, follow_sorting

CITATION = "Mitchell (1997), CMU Face Images, UCI Machine Learning Repository"
NAMING = Naming(
    r"/(?P<photo>(?P<subject>[a-z0-9]+)_(?P<pose>left|right|straight|up)_(?P<label>[a-z]+)_"
    r"(?P<eyes>open|sunglasses))(?:_(?P<scale>[24]))?\.[^/]+$",
    pose={},
    eyes={},
)


def read(tree: Tree) -> Listing:
    """`an2i_left_happy_open.pgm`. Of each photo's three sizes, the largest is used."""
    listing = NAMING.listing(tree, lambda match: match["label"])
    names = [image.name for image in listing.images]
    smallest_first = sorted(names, key=lambda name: NAMING.part(name, "scale") or "1", reverse=True)
    largest = set({NAMING.part(name, "photo"): name for name in smallest_first}.values())
    listing.skip(lambda image: image.name not in largest, "another size of the same photo")
    listing.images.sort(key=lambda image: NAMING.part(image.name, "photo"))
    follow_sorting(listing)
    listing.cropped = True
    return listing


LAYOUT = Layout("cmu", read, NAMING.is_common, "cmu", CITATION)
