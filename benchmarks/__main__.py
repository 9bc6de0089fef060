"""Runs benchmarks and prints Markdown tables."""

import argparse
import os
from pathlib import Path

from benchmarks import (
    commands,
    copies,
    corruptions,
    detectors,
    functions,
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
from benchmarks.harness import Data, Race
from fer_bench.core.threads import single_threaded

SPEED = (svm.grids, sweeps.against_tune, svm.large_fit, parts.elm_path, parts.filter_banks, sweeps.two_workers)
OTHERS = (
    liquid.against_liquid_svm,
    halving.halving,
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
    arguments = parser.parse_args()
    if strays := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {min(strays)}")
    data, header = Data(arguments.data), None
    print("On real faces." if data.folder else "On rendered faces.")
    for benchmark in [BENCHMARKS[name] for name in arguments.names] or SPEED:
        with single_threaded():
            for found in benchmark(data):
                row = found.row() if isinstance(found, Race) else found
                if header != list(row):
                    header = list(row)
                    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
                print(f"| {' | '.join(row.values())} |", flush=True)


if __name__ == "__main__":
    main()
