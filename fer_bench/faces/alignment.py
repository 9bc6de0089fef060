"""Levelling the eyes, cropping by their distance, and normalising the intensity."""

from collections.abc import Callable
from typing import Annotated, Literal, NamedTuple

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from fer_bench.core.arrays import Array
from fer_bench.datasets.images import fitted
from fer_bench.datasets.listing import Eyes
from fer_bench.faces.cascades import Box, find_eyes, find_face, warped
from fer_bench.faces.detectors import gabor_bp_detector, hog_detector

# How a face was placed, from best to worst.
PLACEMENTS = ("given eyes", "detected eyes", "face box", "whole image")

DETECTORS: dict[str, Callable[[Array], Box | None]] = {
    "cascade": find_face,
    "hog": lambda image: hog_detector()(image),
    "gabor_bp": lambda image: gabor_bp_detector()(image),
}

# The crop, in eye distances.
_WIDTH, _ABOVE, _BELOW = 1.8, 0.6, 1.6


class Alignment(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    detector: Literal["cascade", "hog", "gabor_bp"] = "cascade"
    size: Annotated[int, Field(ge=16, le=512)] = 128
    intensity: Literal["equalize", "standardize", "none"] = "equalize"


class Aligned(NamedTuple):
    face: Array
    placement: str
    eyes: Eyes | None


def align(image: Array, settings: Alignment, given_eyes: Eyes | None = None, detect_first: bool = False) -> Aligned:
    """Without eyes the face box places the crop, and without a face the whole image is kept."""
    box = DETECTORS[settings.detector](image) if detect_first or given_eyes is None else None
    if eyes := find_eyes(image, box) if box else None:
        placement = "detected eyes"
    elif eyes := given_eyes:
        placement = "given eyes"
    else:
        placement, eyes = ("face box", box.usual_eyes()) if box else ("whole image", None)
    face = fitted(image, (settings.size, settings.size)) if eyes is None else crop(image, eyes, settings.size)
    return Aligned(_normalised(face, settings.intensity), placement, eyes)


def crop(image: Array, eyes: Eyes, size: int) -> Array:
    left, right = np.reshape(eyes, (2, 2))
    across, down = (right - left) / np.sum((right - left) ** 2)
    linear = np.array([[across, down], [-down, across]]) * size / np.array([[_WIDTH], [_ABOVE + _BELOW]])
    midpoint = np.array([size / 2, size * _ABOVE / (_ABOVE + _BELOW)]) - 0.5
    return warped(image, np.column_stack([linear, midpoint - linear @ (left + right) / 2]), (size, size))


def _normalised(face: Array, intensity: str) -> Array:
    if intensity == "equalize":
        return cv2.equalizeHist(face)
    if intensity == "standardize":
        return np.rint(128 + 40 * (face - face.mean()) / max(float(face.std()), 1.0)).clip(0, 255).astype(np.uint8)
    return face
