"""FER2013 and CK+ as tables of pixels. Other sets come in this form too, with other meanings for the same numbers."""

import math
from collections import Counter

from fer_bench.datasets import vocabulary
from fer_bench.datasets.files.tree import Tree, stem_of
from fer_bench.datasets.listing import Listing
from fer_bench.datasets.readers import manifest
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._names import without_contempt
from fer_bench.datasets.readers._tables import describing_tables
from fer_bench.datasets.readers.standard import ckplus, fer2013

_CKPLUS_CODES: vocabulary.Codes = dict(enumerate((*vocabulary.CODES["fer2013"], "contempt")))
_CKPLUS_MOST_ROWS = 1000
_FER2013_SHARES = {"0": 0.138, "1": 0.015, "2": 0.143, "3": 0.25, "4": 0.169, "5": 0.112, "6": 0.173}


def read_fer2013(tree: Tree, codes: vocabulary.Codes = "fer2013") -> Listing:
    """Columns emotion and pixels, and Usage for the official split."""
    return manifest.read(tree, codes)


def read_ckplus(tree: Tree, contempt: bool = True, codes: vocabulary.Codes | None = None) -> Listing:
    """CK+ in FER2013's columns, with 7 for contempt. Its Usage column shares people, so it is not used."""
    listing = manifest.read(tree, codes or _CKPLUS_CODES)
    if any(image.split for image in listing.images):
        listing.images = [image._replace(split=None) for image in listing.images]
        listing.notes.append("The table's split has the same people on both sides, so it is not used.")
    return listing if contempt else without_contempt(listing)


def _set_in(tree: Tree) -> str | None:
    """Which of the two the tables hold. It takes their header, and either their file name or their numbers."""
    tables = describing_tables(tree)
    header = {name.lower() for table in tables.values() for name in table.header}
    if not header >= {"emotion", "pixels"} or any(each.has("path") or each.has("subject") for each in tables.values()):
        return None
    if named := {stem_of(name).lower() for name in tables} & {"fer2013", "ckextended"}:
        return named.pop()
    counts = Counter(row["label"].removesuffix(".0") for table in tables.values() for _, row in table.rows())
    # A lone 7 among FER2013's codes is a mistake, which the reader reports with its row.
    strays = {code for code in counts if counts[code] < max(2, counts.total() / 100)}
    # Both sets count from 0.
    if "0" not in counts and ("1" in counts or "7" in counts):
        return None
    if counts.keys() - strays <= _FER2013_SHARES.keys():
        fits = _is_spread_like(counts, commonest="3", rarest="1") if "usage" in header else _has_fer2013s_shares(counts)
        return "fer2013" if fits else None
    if max(counts.keys() - strays, default="") == "7" and counts.total() <= _CKPLUS_MOST_ROWS:
        return "ckextended" if any(_is_spread_like(counts, commonest, rarest="7") for commonest in "56") else None
    return None


def _is_spread_like(counts: Counter[str], commonest: str, rarest: str) -> bool:
    """Whether the two codes could be those that they are in the set, but for the luck of a sample."""
    most, least = max(counts.values(), default=0), min(counts.values(), default=0)
    luck = 2 * math.sqrt(most)
    return counts[commonest] >= most - luck and counts[rarest] <= least + luck


def _has_fer2013s_shares(counts: Counter[str]) -> bool:
    """Two columns are anybody's, so without Usage every class must be there in about its share."""
    due = {code: share * counts.total() for code, share in _FER2013_SHARES.items()}
    return all(counts[code] and abs(counts[code] - due[code]) <= 2 + 3 * math.sqrt(due[code]) for code in due)


FER2013 = Layout("fer2013_csv", read_fer2013, lambda tree: _set_in(tree) == "fer2013", "fer2013", fer2013.CITATION)
CKPLUS = Layout("ckplus_csv", read_ckplus, lambda tree: _set_in(tree) == "ckextended", "ckplus", ckplus.CITATION)
