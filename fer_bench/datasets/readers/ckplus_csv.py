"""CK+, as a table of pixels."""

from fer_bench.datasets.listing import Listing
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._names import without_contempt
from fer_bench.datasets.readers._tables import describing_table, pixel_rows, table_with
from fer_bench.datasets.readers.ckplus48 import CITATION
from fer_bench.datasets.tree import Tree


def read(tree: Tree, contempt: bool = True) -> Listing:
    """CK+ in FER2013's columns, with 7 for contempt. Its Usage column shares people, so it is not used."""
    table = table_with(tree, "pixels")
    listing = Listing([image._replace(split=None) for image in pixel_rows(table, "ckplus_csv")], cropped=True)
    listing.leave_out(list(map(str, tree.images)), f"not listed in {table.path.name}")
    if table.has("split"):
        listing.notes.append(f"The split in {table.path.name} has the same people on both sides, so it is not used.")
    return listing if contempt else without_contempt(listing)


def owns(tree: Tree) -> bool:
    table = describing_table(tree)
    if table is None or not table.has("pixels"):
        return False
    # Contempt is 2% of CK+ or more. A lone 7 among FER2013's codes is a mistake, and is reported as one.
    sevens = [row["label"].lower() in ("7", "7.0", "contempt") for _, row in table.rows()]
    return table.path.name.lower().startswith("ck") or sum(sevens) >= max(2, len(sevens) / 100)


LAYOUT = Layout("ckplus_csv", read, owns, "ckplus", CITATION)
