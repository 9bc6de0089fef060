"""The Extended Cohn-Kanade set (CK+), as chosen frames in class folders."""

from fer_bench.datasets import vocabulary
from fer_bench.datasets.files.tree import Tree
from fer_bench.datasets.listing import Listing
from fer_bench.datasets.readers._folders import label_by_folder
from fer_bench.datasets.readers._framing import frame_by_size
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._names import Naming, without_contempt

CITATION = "Lucey et al. (2010), The Extended Cohn-Kanade Dataset (CK+)"
NAMING = Naming(r"(?<![a-z])(?P<subject>S\d{3})_(?P<sequence>\d{3})_(?P<frame>\d{8})[^/]*$")


def read(tree: Tree, contempt: bool = True, codes: vocabulary.Codes | None = None) -> Listing:
    """CK+ frames in class folders: `anger/S010_004_00000017.png`."""
    listing = NAMING.listing(tree)
    label_by_folder(tree, listing, codes)
    frame_by_size(listing, {(48, 48): True, (640, 480): False, (640, 490): False})
    return listing if contempt else without_contempt(listing)


LAYOUT = Layout("ckplus48", read, NAMING.is_common, "ckplus", CITATION)
