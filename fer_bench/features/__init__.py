"""Per-image, label-free steps: uint8 faces (n, height, width) in, float32 (n, features) out."""

from fer_bench.features.gabor import gabor
from fer_bench.features.hog import hog
from fer_bench.features.lbp import lbp
from fer_bench.features.pixels import pixels

__all__ = ["gabor", "hog", "lbp", "pixels"]
