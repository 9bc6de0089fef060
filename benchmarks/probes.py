"""Steps that a benchmark times in a process of their own. Each prints its seconds, which leave out the imports."""

import sys
import time

from fer_bench.core.imports import lasting_imports


def loading(path: str) -> float:
    """Wall time of reading a set and searching it for copies."""
    from fer_bench import load_faces

    started = time.perf_counter()
    load_faces(path).near_groups  # noqa: B018
    return time.perf_counter() - started


def running(sweep: str, out: str, workers: str) -> float:
    """The driver's CPU time in `run`, with MLflow following. `first_sync` measures the last sync, which is left out."""
    with lasting_imports():
        from fer_bench.api import begun, execute
        from fer_bench.execution.pool import Pool

    started = time.process_time()
    with begun(sweep, {}, [], out) as (plan, store, progress):
        execute(plan, store, Pool(int(workers), None), progress)
    return time.process_time() - started


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*sys.argv[2:]))
