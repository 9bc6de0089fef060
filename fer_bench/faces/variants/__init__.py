"""The forms in which a face can be trained on or tested."""

from fer_bench.faces.variants.mirrored import Mirrored
from fer_bench.faces.variants.variant import Original, Variant

__all__ = ["MIRRORED", "ORIGINAL", "Variant"]

ORIGINAL, MIRRORED = Original(), Mirrored()
