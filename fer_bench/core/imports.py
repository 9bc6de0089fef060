"""Importing large libraries quickly, in processes that are our own."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_imports() -> Iterator[None]:
    """Hide what is made in the block from the garbage collector, now and for good.

    Modules never become garbage, and going through them again and again is a quarter of a short command's time.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
