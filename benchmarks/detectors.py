"""The face mesh beside the cascades, on the London Set."""

import csv
import time
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Data, readable
from fer_bench.datasets.files.images import read_image
from fer_bench.faces.detection.detectors import detector_named
from fer_bench.faces.geometry import Geometry

DETECTORS = ("cascade", "mesh")


def face_finding(data: Data) -> Iterator[dict[str, str]]:
    """The detectors take turns on each photo. An error is the worse eye's, in distances between the eyes."""
    if data.folder is None:
        raise SystemExit("face_finding needs a data folder that holds london.")
    with (data.folder / "london" / "manifest.csv").open() as file:
        rows = list(csv.DictReader(file))
    seconds, errors, found = defaultdict(list), defaultdict(list), defaultdict(int)
    for row in rows:
        for name in DETECTORS:
            detector = detector_named(name)
            image = read_image(data.folder / "london" / row["path"], detector.colour)
            started = time.process_time()
            face = next(iter(detector(image)), None)
            seconds[name].append(time.process_time() - started)
            found[name] += face is not None
            if face and row["left_eye_x"]:
                eyes = np.array([[float(row[f"{side}_eye_{axis}"]) for axis in "xy"] for side in ("left", "right")])
                misses = np.linalg.norm(np.reshape(Geometry.of(face).eyes, (2, 2)) - eyes, axis=1)
                errors[name].append(misses.max() / np.linalg.norm(eyes[1] - eyes[0]))
    for name in DETECTORS:
        yield {
            "Detector": f"`{name}`",
            "Faces found": f"{found[name]} of {len(rows)}",
            "Mean eye error": f"{np.mean(errors[name]):.1%}",
            "Worst": f"{max(errors[name]):.1%}",
            "CPU time a photo": readable(float(np.mean(seconds[name]))),
        }
