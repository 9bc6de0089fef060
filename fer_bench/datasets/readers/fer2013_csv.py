"""FER2013, as its table of pixels."""

from fer_bench.datasets.listing import Listing
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._tables import describing_table, pixel_rows, table_with
from fer_bench.datasets.readers.fer2013 import CITATION
from fer_bench.datasets.tree import Tree


def read(tree: Tree) -> Listing:
    """Columns emotion and pixels, and Usage for the official split."""
    table = table_with(tree, "pixels")
    listing = Listing(list(pixel_rows(table, "fer2013")), cropped=True)
    listing.leave_out(list(map(str, tree.images)), f"not listed in {table.path.name}")
    return listing


def owns(tree: Tree) -> bool:
    table = describing_table(tree)
    return table is not None and table.has("pixels")


LAYOUT = Layout("fer2013_csv", read, owns, "fer2013", CITATION)
