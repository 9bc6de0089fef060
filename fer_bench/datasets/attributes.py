"""What a set says of its faces besides their labels, such as pose or sex. Results are broken down by these."""

from collections.abc import Mapping, Sequence

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.datasets import ids, vocabulary
from fer_bench.datasets.listing import ListedImage

# More make no table, and are more likely a measurement or an id.
MAX_VALUES = 50


def attribute_columns(images: Sequence[ListedImage]) -> dict[str, Array]:
    """By name, a value for each image, which is empty if it is not known. One that tells no images apart is dropped."""
    names = dict.fromkeys(name for image in images for name in image.attributes)
    columns = {name: tidy_values([image.attributes.get(name, "") for image in images]) for name in names}
    return {name: np.array(values) for name, values in columns.items() if 1 < len(set(values) - {""}) <= MAX_VALUES}


def tidy_values(cells: Sequence[str]) -> list[str]:
    """`Left` and `left`, or `2` and `2.0`, are one value. What programs write for a missing one is none."""
    missing = {cell for cell in set(cells) if cell == "NA" or ids.is_written_for_missing(cell)}
    return ids.one_number_format(vocabulary.one_spelling(["" if cell in missing else cell for cell in cells]), "")[0]


def spelled_out(found: Mapping[str, str | None], spellings: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    """The attributes in `spellings`, from the parts of a file's name. A code that they do not list stays as it is."""
    codes = {name: (found[name] or "").lower() for name in spellings}
    return {name: spellings[name].get(code, code) for name, code in codes.items()}
