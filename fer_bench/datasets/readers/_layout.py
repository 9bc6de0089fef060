"""What each reader's file offers."""

from collections.abc import Callable
from typing import NamedTuple

from fer_bench.datasets.files.tree import Tree
from fer_bench.datasets.listing import Listing


class Layout(NamedTuple):
    name: str
    # Takes the tree. Its other parameters are the layout's options, and its docstring's first line describes it.
    read: Callable[..., Listing]
    recognises: Callable[[Tree], bool]
    family: str | None = None
    citation: str | None = None
    # Options that choose this layout, whatever the tree looks like.
    chosen_by: tuple[str, ...] = ()
