"""The built-in features. Each is an `Extractor`, or a function of a stack of grey faces."""

from fer_bench import features
from fer_bench.catalog.entry import CatalogEntry, by_name
from fer_bench.features.embedding import Embedding
from fer_bench.features.landmarks import Landmarks
from fer_bench.features.precomputed import Precomputed

FEATURES = {
    **by_name(features, "gabor lbp hog sift lpq pixels region_gabor narrow_gabor lgbp"),
    "adaptive_gabor": CatalogEntry(features.adaptive_gabor, revision=1),
    "window_lbp": CatalogEntry(features.window_lbp),
    "nsct": CatalogEntry(features.contourlets),
    "landmarks": CatalogEntry(Landmarks),
    "embedding": CatalogEntry(Embedding, added_options=("channels", "revision", "gpu", "processor")),
    "precomputed": CatalogEntry(Precomputed),
}
