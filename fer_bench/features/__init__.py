"""Per-image, label-free steps: uint8 faces (n, height, width) in, float32 (n, features) out."""

from fer_bench.features.contourlets import contourlets, nsct
from fer_bench.features.gabor import gabor
from fer_bench.features.gabor_variants import lgbp, narrow_gabor, region_gabor
from fer_bench.features.hog import hog
from fer_bench.features.lbp import lbp
from fer_bench.features.lpq import lpq
from fer_bench.features.pixels import pixels
from fer_bench.features.sift import sift
from fer_bench.features.window_features import adaptive_gabor, window_lbp

__all__ = [
    "adaptive_gabor",
    "contourlets",
    "gabor",
    "hog",
    "lbp",
    "lgbp",
    "lpq",
    "narrow_gabor",
    "nsct",
    "pixels",
    "region_gabor",
    "sift",
    "window_lbp",
]
