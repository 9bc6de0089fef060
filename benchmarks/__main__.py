"""Runs benchmarks and prints Markdown tables."""

import argparse
import os
from pathlib import Path
from unittest.mock import patch

from benchmarks import (
    commands,
    copies,
    corruptions,
    detectors,
    functions,
    fusions,
    halving,
    liquid,
    masks,
    networks,
    parts,
    people,
    samplers,
    svm,
    sweeps,
    tracking,
)
from benchmarks.harness import Data, MissingData, Race, readable, scratch
from benchmarks.processes import cpu_seconds_so_far
from fer_bench.core.threads import single_threaded

SPEED = (svm.grids, sweeps.against_tune, svm.large_fit, parts.elm_path, parts.filter_banks, sweeps.two_workers)
OTHERS = (
    liquid.against_liquid_svm,
    halving.halving,
    fusions.fusions,
    networks.network_epoch,
    networks.network_halving,
    corruptions.corrupted_tests,
    commands.whole_commands,
    sweeps.more_images,
    sweeps.fusion_memory,
    sweeps.more_candidates,
    sweeps.more_jobs,
    tracking.first_sync,
    tracking.large_report,
    sweeps.loading,
    copies.planted_copies,
    copies.copy_growth,
    people.lookalike_scores,
    people.lookalike_growth,
    people.shared_people,
    people.known_again,
    sweeps.forecasts,
    samplers.optimisers,
    masks.mask_search,
    masks.mask_growth,
    functions.classical_functions,
    detectors.face_finding,
    detectors.aligning,
)
BENCHMARKS = {each.__name__: each for each in (*SPEED, *OTHERS)}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(BENCHMARKS)}; by default the table of speeds")
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("FER_BENCH_DATA"),
        help="holds fer2013, CK+48, cmu_faces, orl, london, rafdb",
    )
    parser.add_argument(
        "--tiny", action="store_true", help="run at sizes that only show that they work; by default, all of them"
    )
    arguments = parser.parse_args()
    if strays := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {min(strays)}")
    data = Data(arguments.data, arguments.tiny)
    print("At a tiny size, so the figures mean nothing." if data.is_tiny else _about(data))
    with scratch() as folder, patch.dict(os.environ):
        # Benchmarks never write to the user's MLflow. Tiny ones share a store, because making one takes seconds.
        os.environ["MLFLOW_TRACKING_URI"] = data.size("", tiny=f"sqlite:///{folder / 'mlflow.db'}")
        for name in arguments.names or data.size([each.__name__ for each in SPEED], tiny=[*BENCHMARKS]):
            try:
                _show(name, data)
            except MissingData as error:
                if arguments.names:
                    raise SystemExit(f"{name} cannot run: {error}.") from None
                print(f"Left out: {error}.")


def _about(data: Data) -> str:
    return f"On the sets in {data.folder}, and rendered faces for others." if data.folder else "On rendered faces."


def _show(name: str, data: Data) -> None:
    print(f"\n### {name}", flush=True)
    header, started = None, cpu_seconds_so_far()
    with single_threaded():
        for found in BENCHMARKS[name](data):
            row = found.row() if isinstance(found, Race) else found
            if header != list(row):
                header = list(row)
                print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
            print(f"| {' | '.join(row.values())} |", flush=True)
    if header is None:
        raise SystemExit(f"{name} measured nothing.")
    print(f"\nThat took {readable(cpu_seconds_so_far() - started)} of CPU time.")


if __name__ == "__main__":
    main()
