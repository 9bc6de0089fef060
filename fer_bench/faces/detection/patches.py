"""Training windows for the learned detectors, from the images that ship inside scikit-image."""

from functools import cache

import cv2
import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.datasets.files.images import shrunk

SIDE = 24

_SCENES = ("brick", "grass", "gravel", "coffee", "coins", "page", "rocket", "moon", "chelsea")


@cache
def training_windows() -> tuple[Array, Array]:
    """Faces and non-faces, each uint8 (n, SIDE, SIDE), from the LFW subset (Huang et al., 2007) and scenes.

    A face that is far off centre or far too close counts as a non-face, so that detectors learn to frame it.
    """
    from skimage import data

    patches = (255 * data.lfw_subset()).astype(np.uint8)
    faces, others = np.r_[patches[:100], patches[:100, :, ::-1]], patches[100:]
    generator = np.random.default_rng(0)

    def view(image: Array, zoom: float, shift: float, tilt: float) -> Array:
        centre = (np.array(image.shape[::-1]) - 1) / 2
        pose = cv2.getRotationMatrix2D(tuple(centre), generator.normal(0, tilt), zoom * SIDE / len(image))
        heading = generator.uniform(0, 2 * np.pi)
        pose[:, 2] += (SIDE - 1) / 2 - centre + shift * SIDE * np.array([np.cos(heading), np.sin(heading)])
        return cv2.warpAffine(np.ascontiguousarray(image), pose, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)

    uniform = generator.uniform
    # The patches are mostly light faces on dark ground, so copies are made darker and set on light ground.
    down, across = np.mgrid[-1 : 1 : len(faces[0]) * 1j, -1 : 1 : len(faces[0]) * 1j]
    grounds = (np.clip(6 * (np.hypot(across / uniform(0.8, 1.1), (down + 0.3) / 1.45) - 1), 0, 1) for _ in faces)
    darker = [255 * (face / 255) ** uniform(1, 2) * uniform(0.35, 0.8) for face in faces]
    relit = [face + ground * (uniform(120, 240) - face) for face, ground in zip(darker, grounds, strict=True)]
    faces = np.r_[faces, np.array(relit, np.uint8)]
    framed = [view(face, uniform(0.92, 1.1), uniform(0, 0.05), 4) for face in faces for _ in range(2)]
    unframed = [view(face, uniform(1, 1.2), uniform(0.2, 0.4), 4) for face in faces]
    unframed += [view(face, uniform(1.6, 3), uniform(0, 0.6), 4) for face in faces for _ in range(2)]
    unframed += [view(face, uniform(0.45, 0.65), uniform(0, 0.2), 4) for face in faces]
    unframed += [view(other, uniform(1, 1.5), 0, 90) for other in others for _ in range(5)]
    for name in _SCENES:
        scene = getattr(data, name)()
        scene = cv2.cvtColor(scene, cv2.COLOR_RGB2GRAY) if scene.ndim == 3 else scene
        for longest in (64, 128, 256):
            small = shrunk(scene, longest)
            corners = generator.integers(0, np.array(small.shape) - SIDE + 1, (40, 2))
            unframed += [small[top : top + SIDE, left : left + SIDE] for top, left in corners]
    return np.array(framed), np.array(unframed)
