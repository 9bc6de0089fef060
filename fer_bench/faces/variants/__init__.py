"""The forms in which a face can be trained on or tested. A new one is a file here and an entry in the table."""

from fer_bench.faces.variants.mirrored import Mirrored
from fer_bench.faces.variants.variant import Original, Variant

__all__ = ["MIRRORED", "ORIGINAL", "TRAINING_VARIANTS", "Mirrored", "Variant"]

ORIGINAL, MIRRORED = Original(), Mirrored()

# What a pipeline's `variants` can name. A name completes "training images were also ...".
TRAINING_VARIANTS: dict[str, Variant] = {"mirrored": MIRRORED}
