"""The Extended Yale Face Database B."""

import math

from fer_bench.datasets.files.tree import Tree
from fer_bench.datasets.listing import Listing
from fer_bench.datasets.readers._framing import frame_by_size
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._names import Naming

CITATION = (
    "Georghiades, Belhumeur and Kriegman (2001), From Few to Many; "
    "Lee, Ho and Kriegman (2005), Acquiring Linear Subspaces for Face Recognition under Variable Lighting"
)
NAMING = Naming(
    r"/(?P<subject>yaleB\d+)_P(?P<pose>\d\d)(?:A(?P<azimuth>[+-]\d+)E(?P<elevation>[+-]\d+)|(?P<ambient>_Ambient))[^/]*$",
    pose={},
)
# The makers' subsets, by the most degrees between the light and the camera's axis.
_SUBSETS = (12, 25, 50, 77)


def read(tree: Tree) -> Listing:
    """Extended Yale B, cropped or full: `yaleB01_P00A+000E+20.pgm`; identity."""
    listing = NAMING.listing(tree, lambda match: match["subject"])
    listing.skip(lambda image: bool(NAMING.part(image.name, "ambient")), "ambient light only, not a face")
    listing.images = [
        each._replace(attributes={**each.attributes, "light": _light(each.name)}) for each in listing.images
    ]
    frame_by_size(listing, {(168, 192): True, (640, 480): False})
    return listing


def _light(name: str) -> str:
    azimuth, elevation = (math.radians(int(NAMING.part(name, angle))) for angle in ("azimuth", "elevation"))
    degrees = round(math.degrees(math.acos(math.cos(azimuth) * math.cos(elevation))))
    return f"subset {1 + sum(degrees > most for most in _SUBSETS)}"


LAYOUT = Layout("yale_b", read, NAMING.is_common, "yale_b", CITATION)
