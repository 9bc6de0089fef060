"""One thread per job, so that times are comparable and sums are rounded the same way everywhere."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import cv2
from threadpoolctl import ThreadpoolController

# For torch, which reads it on import. Its threads would spin while they wait for each other, which on a busy machine
# makes two many times slower than one.
PATIENT_THREADS = {"OMP_WAIT_POLICY": os.environ.get("OMP_WAIT_POLICY", "PASSIVE")}


@contextmanager
def single_threaded() -> Iterator[None]:
    """Limit BLAS, OpenMP and OpenCV. Our numba code is serial."""
    opencv_threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with _controller(len(sys.modules)).limit(limits=1):
            yield
    finally:
        cv2.setNumThreads(opencv_threads)


@lru_cache(maxsize=1)
def _controller(imported_modules: int) -> ThreadpoolController:
    """Finding the libraries is slow, so it is done again only after an import that may have loaded one."""
    return ThreadpoolController()


@contextmanager
def as_a_job() -> Iterator[None]:
    """One thread, and none of the warnings that thousands of candidates would repeat."""
    with single_threaded(), warnings.catch_warnings(action="ignore"):
        yield
