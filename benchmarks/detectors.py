"""The face mesh beside the cascades: how well they place the eyes, and what aligning with them gains."""

import csv
import re
import time
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline

from benchmarks.harness import Data, readable
from fer_bench.datasets.files.images import read_image
from fer_bench.datasets.layouts import read_listing
from fer_bench.datasets.selection import select
from fer_bench.estimators import ExactPCA, KernelSVM, UnitVariance
from fer_bench.faces.detection.detectors import detector_named
from fer_bench.faces.geometry import UNPLACED, Geometry
from fer_bench.faces.loading import Faces, faces_of
from fer_bench.features import hog

DETECTORS = ("cascade", "mesh")
# Each set's folder, and a pattern in the names of the images that are used.
ALIGNED_SETS = {
    "CMU": ("cmu_faces", ""),
    "CMU, left and right": ("cmu_faces", "_(left|right)_"),
    "CMU, straight": ("cmu_faces", "_straight_"),
    "London": ("london", ""),
    "CK+ crops": ("CK+48", ""),
    "RAF-DB, training": ("rafdb", "train_"),
}
_MOST_IMAGES = 1000


def face_finding(data: Data) -> Iterator[dict[str, str]]:
    """The detectors take turns on each photo. An error is the worse eye's, in distances between the eyes."""
    with (data.path("london") / "manifest.csv").open() as file:
        rows = list(csv.DictReader(file))
    rows = data.size(rows, tiny=[row for row in rows if row["left_eye_x"]][:2])
    seconds, errors, found = defaultdict(list), defaultdict(list), defaultdict(int)
    for row in rows:
        for name in DETECTORS:
            detector = detector_named(name)
            image = read_image(data.path("london") / row["path"], detector.colour)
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


def aligning(data: Data) -> Iterator[dict[str, str]]:
    """Accuracy with every set aligned, beside the share of faces missed and whether the set would be left whole."""
    most = data.size(_MOST_IMAGES, tiny=20)
    present = [title for title, (folder, _) in ALIGNED_SETS.items() if data.has(folder)]
    for title in data.size(present, tiny=[]) or ["CMU, straight"]:
        folder, pattern = ALIGNED_SETS[title]
        listing = read_listing(data.path(folder), None, {})
        listing.images = [image for image in listing.images if re.search(pattern, image.name)]
        listing = select(listing, classes=None, task=None, subset=min(most, len(listing.images)), seed=0)
        row = {"Set": title, "Images": f"{len(listing.images):,}", "As they came": _accuracy(faces_of(listing, False))}
        for name in DETECTORS:
            faces = faces_of(listing, {"detector": name, "always": True})
            missed = np.isin(np.asarray(faces.placements), UNPLACED).mean()
            verdict = "" if faces_of(listing, {"detector": name}).framing.alignment else ", left whole"
            row[f"`{name}`"] = f"{_accuracy(faces)} ({missed:.0%} missed{verdict})"
        yield row


def _accuracy(faces: Faces) -> str:
    """In percent, for HOG, 40 PCA dimensions and an SVM, over three draws of five folds across people."""
    rows, learner = (
        hog(faces.images),
        make_pipeline(ExactPCA(min(40, len(faces) // 2)), UnitVariance(), KernelSVM(C=10, gamma=1)),
    )
    draws = (GroupKFold(5, shuffle=True, random_state=seed) for seed in range(3))
    scores = [cross_val_score(learner, rows, faces.class_numbers, groups=faces.groups, cv=folds) for folds in draws]
    return f"{100 * np.mean(scores):.1f}"
