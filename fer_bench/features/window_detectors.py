"""Face detectors that are trained on first use, in a few seconds: a HOG one, and Xu and Li's Gabor + BP one.

Both correlate the image with the mean training face at every scale, and classify the windows that match best.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import cv2
import numpy as np
from sklearn.pipeline import make_pipeline

from fer_bench.core.arrays import Array
from fer_bench.core.threads import single_threaded
from fer_bench.datasets.files.images import shrunk
from fer_bench.estimators import BPNetwork, ExactPCA, KernelSVM, UnitVariance
from fer_bench.faces.detection.patches import SIDE, training_windows
from fer_bench.faces.shapes import FaceBox
from fer_bench.features import hog, narrow_gabor

_SCALE_STEP = 1.1
# The smallest face, as a share of the image's shorter side.
_LEAST_SHARE = 1 / 8
_CANDIDATES_PER_SCALE = 20
_LEAST_CONTRAST = 6
# The template leaves out its rim, where a bright background would outweigh a dark face.
_RIM = np.s_[3:-3, 3:-3]


@dataclass(frozen=True)
class WindowDetector:
    template: Array
    describe: Callable[[Array], Array]
    classifier: Any

    @classmethod
    def trained(
        cls, describe: Callable[[Array], Array], classifier: Any, faces: Array, others: Array
    ) -> "WindowDetector":
        """`faces` and `others` are uint8 windows (n, SIDE, SIDE). `classifier` needs a `decision_function`."""
        is_face = np.arange(len(faces) + len(others)) < len(faces)
        with single_threaded():
            classifier.fit(describe(np.r_[faces, others]), is_face)
        return cls(faces.mean(axis=0).astype(np.uint8), describe, classifier)

    def __call__(self, image: Array) -> FaceBox | None:
        boxes, windows = self._candidates(image)
        if not boxes:
            return None
        scores = self.classifier.decision_function(self.describe(np.array(windows)))
        accepted = [(box, score) for box, score in zip(boxes, scores, strict=True) if score > 0]
        if not accepted:
            return None
        # A real face is found at neighbouring scales too, and a chance match is not.
        support = np.array([[score * (box.overlap(other) > 0.5) for other, score in accepted] for box, _ in accepted])
        weights = support[support.sum(axis=1).argmax()]
        return FaceBox(*np.average([box for box, _ in accepted], axis=0, weights=weights).tolist())

    def _candidates(self, image: Array) -> tuple[list[FaceBox], list[Array]]:
        found = []
        # A long strip would otherwise have too many scales' worth of pixels.
        shorter = max(min(image.shape), max(image.shape) / 8)
        longest = min(max(image.shape), SIDE / _LEAST_SHARE * max(image.shape) / shorter)
        base = shrunk(image, round(longest))
        while min((level := shrunk(base, round(longest))).shape) >= SIDE:
            match = cv2.matchTemplate(level[_RIM], self.template[_RIM], cv2.TM_CCOEFF_NORMED)
            scale = image.shape[1] / level.shape[1]
            peaks = np.argwhere((match == cv2.dilate(match, np.ones((3, 3)))) & (match > 0))
            for top, left in peaks[np.argsort(-match[*peaks.T], kind="stable")[:_CANDIDATES_PER_SCALE]]:
                window = level[top : top + SIDE, left : left + SIDE]
                if window.std() > _LEAST_CONTRAST:
                    found.append((FaceBox(left, top, SIDE).scaled(scale), window))
            longest /= _SCALE_STEP
        return [box for box, _ in found], [window for _, window in found]


@cache
def gabor_bp_detector() -> WindowDetector:
    network = make_pipeline(ExactPCA(120), UnitVariance(), BPNetwork(max_iter=200, random_state=0))
    return WindowDetector.trained(partial(narrow_gabor, size=SIDE, power=1), network, *training_windows())


@cache
def hog_detector() -> WindowDetector:
    machine = make_pipeline(UnitVariance(), KernelSVM(C=4, gamma=1))
    return WindowDetector.trained(partial(hog, size=SIDE, grid=6), machine, *training_windows())
