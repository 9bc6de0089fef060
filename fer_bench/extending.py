"""What the user's own parts import. None of it reads a file, so importing it keeps a part's rows and jobs cached."""

from fer_bench.core.traits import ClassifierTraits, FeatureTraits, PrunerTraits, ReducerTraits, SamplerTraits
from fer_bench.faces.batch import FaceBatch
from fer_bench.faces.view import View
from fer_bench.features.extractor import Extractor
from fer_bench.protocols import FaceList
from fer_bench.pruners import Pruner

__all__ = [
    "ClassifierTraits",
    "Extractor",
    "FaceBatch",
    "FaceList",
    "FeatureTraits",
    "Pruner",
    "PrunerTraits",
    "ReducerTraits",
    "SamplerTraits",
    "View",
]
