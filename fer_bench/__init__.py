"""Hyperparameter search and benchmarking for facial-expression recognition."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fer_bench.analysis.frames import load_results
    from fer_bench.api import run_sweep
    from fer_bench.faces.loading import load_faces
    from fer_bench.models.files import load_model
    from fer_bench.search.search_cv import SearchCV

__all__ = ["SearchCV", "load_faces", "load_model", "load_results", "run_sweep"]

# Imported on first use, so that `fer-bench --help` loads nothing heavy.
_HOMES = {
    "SearchCV": "search.search_cv",
    "load_faces": "faces.loading",
    "load_model": "models.files",
    "load_results": "analysis.frames",
    "run_sweep": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
