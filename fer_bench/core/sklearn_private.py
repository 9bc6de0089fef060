"""Every use of scikit-learn's private names. tests/test_private_names.py fails when one moves."""

from collections.abc import Callable
from typing import Any


def needs_null(component: Callable[..., Any], name: str, text: str) -> bool:
    """Whether it is an estimator that declares, as scikit-learn's do, that the option takes None and not this text."""
    allowed = getattr(component, "_parameter_constraints", {}).get(name, ())
    return any(each is None for each in allowed) and not any(
        each is str or text in getattr(each, "options", ()) for each in allowed
    )


def rows_at(X: Any, positions: Any) -> Any:
    """Of an array, a sparse matrix, a list or any library's frame."""
    from sklearn.utils import _safe_indexing

    return _safe_indexing(X, positions)
