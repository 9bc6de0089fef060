"""The built-in features. Each is an `Extractor`, or a function of a stack of grey faces."""

from collections.abc import Mapping
from typing import Any

from fer_bench import features
from fer_bench.catalog.entry import CatalogEntry, Structure, by_name
from fer_bench.core.windows import SIDE
from fer_bench.features.embedding import Embedding
from fer_bench.features.landmarks import Landmarks
from fer_bench.features.precomputed import Precomputed


def _structure_of_pixels(options: Mapping[str, Any]) -> Structure:
    return "face image" if options["size"] in (SIDE, f"{SIDE}x{SIDE}") and options["region"] == "face" else "vector"


FEATURES = {
    **by_name(features, "gabor lbp hog sift lpq"),
    "pixels": CatalogEntry(features.pixels, gives=_structure_of_pixels),
    **by_name(features, "region_gabor narrow_gabor lgbp"),
    "adaptive_gabor": CatalogEntry(features.adaptive_gabor, revision=1, gives=lambda options: "windows"),
    "window_lbp": CatalogEntry(features.window_lbp, gives=lambda options: "windows"),
    "nsct": CatalogEntry(features.contourlets),
    "landmarks": CatalogEntry(Landmarks),
    "embedding": CatalogEntry(
        Embedding,
        added_options=("channels", "revision", "gpu", "processor"),
        path_options=("model",),
        libraries=("torch", "transformers", "timm"),
    ),
    "precomputed": CatalogEntry(
        Precomputed, gives=lambda options: "unknown", is_computed=False, file_options=("path", "manifest")
    ),
}
