"""Synthetic faces, drawn from a seed: distinct people, seven expressions, lighting and pose noise."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, NamedTuple

import cv2
import numpy as np
from pydantic import Field

from fer_bench.core.arrays import Array
from fer_bench.datasets.listing import Eyes, ListedImage, Listing


class _Muscles(NamedTuple):
    brow_lift: float = 0
    brow_slant: float = 0
    eye_opening: float = 0
    smile: float = 0
    jaw_drop: float = 0
    lip_stretch: float = 0
    nose_wrinkle: float = 0


_EXPRESSIONS = {
    "anger": _Muscles(brow_lift=-0.8, brow_slant=-1, eye_opening=-0.3, smile=-0.2, lip_stretch=-0.6),
    "disgust": _Muscles(brow_lift=-0.6, brow_slant=-0.4, eye_opening=-0.7, smile=-0.5, jaw_drop=0.2, nose_wrinkle=1),
    "fear": _Muscles(brow_lift=0.6, brow_slant=0.8, eye_opening=0.7, smile=-0.3, jaw_drop=0.45, lip_stretch=0.7),
    "happiness": _Muscles(eye_opening=-0.3, smile=1, jaw_drop=0.3, lip_stretch=0.8),
    "neutral": _Muscles(),
    "sadness": _Muscles(brow_slant=1, eye_opening=-0.4, smile=-0.8),
    "surprise": _Muscles(brow_lift=1, eye_opening=1, jaw_drop=1, lip_stretch=-0.5),
}
_CANVAS = 256
# Pixels per unit on the canvas. A unit is the distance between an average person's eyes.
_UNIT = 60
_CENTRE = np.array([_CANVAS / 2, _CANVAS / 2 - 0.3 * _UNIT])


@dataclass(frozen=True)
class _Person:
    build: Array
    resting: Array
    blotches: Array

    @classmethod
    @lru_cache(maxsize=1)
    def numbered(cls, number: int, seed: int) -> "_Person":
        generator = np.random.default_rng([seed, number])
        blotches = cv2.resize(generator.normal(0, 5, (28, 28)), (_CANVAS, _CANVAS), interpolation=cv2.INTER_CUBIC)
        return cls(generator.uniform(-1, 1, 10), generator.normal(0, 0.17, len(_Muscles._fields)), blotches)


def synthetic(
    people: Annotated[int, Field(ge=2, le=10_000)] = 20,
    takes: Annotated[int, Field(ge=1, le=100)] = 2,
    seed: Annotated[int, Field(ge=0)] = 0,
) -> Listing:
    """Cropped 48 x 48 faces: `takes` of each expression of each person."""
    shots = [(person, name, take) for person in range(people) for name in _EXPRESSIONS for take in range(takes)]
    images = [
        ListedImage(
            f"synthetic/{name}/p{person:03}_{take}",
            render_face(person, name, take, seed=seed)[0],
            name,
            f"p{person:03}",
        )
        for person, name, take in shots
    ]
    return Listing(images, cropped=True, layout="synthetic")


def render_face(
    person: int, expression: str, take: int = 0, size: int = 48, field: float = 2.3, seed: int = 0
) -> tuple[Array, Eyes]:
    """A square uint8 image and its eye positions. `field` is its width in eye distances: 4 shows the head."""
    who = _Person.numbered(person, seed)
    generator = np.random.default_rng([seed, person, list(_EXPRESSIONS).index(expression), take])
    strength = generator.uniform(0.55, 1.1)
    muscles = who.resting + strength * np.array(_EXPRESSIONS[expression]) + generator.normal(0, 0.1, len(who.resting))
    canvas, eyes = _draw(who, _Muscles(*muscles))

    zoom = size / (field * _UNIT) * generator.uniform(0.95, 1.05)
    pose = cv2.getRotationMatrix2D((_CANVAS / 2, _CANVAS / 2 + 4), generator.normal(0, 4), zoom)
    pose[:, 2] += (size - _CANVAS) / 2 - np.array([0, 4]) + generator.normal(0, 0.04 * size / field, 2)
    smooth = cv2.GaussianBlur(canvas, (0, 0), max(1.3, 0.45 / zoom))
    image = cv2.warpAffine(smooth, pose, (size, size), borderMode=cv2.BORDER_REPLICATE)

    down, across = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    light = generator.uniform(0.8, 1.1) + generator.normal(0, 0.13) * across + generator.normal(0, 0.07) * down
    lit = image * light + generator.normal(0, 4, image.shape)
    left_x, left_y, right_x, right_y = (eyes @ pose[:, :2].T + pose[:, 2]).ravel().tolist()
    return lit.clip(0, 255).astype(np.uint8), (left_x, left_y, right_x, right_y)


def _draw(who: _Person, muscles: _Muscles) -> tuple[Array, Array]:
    """The upright face, and its eyes' (2, 2) positions. Shapes are in units from between the eyes."""
    tone, breadth, hairline, hair, eye_gap, eye_size, brow, nose, lips, mouth_level = who.build
    skin = 175 + 30 * tone
    canvas = np.full((_CANVAS, _CANVAS), 105, np.float32)
    sweep = np.linspace(-1, 1, 25)
    cosines, sines = np.cos(np.pi * sweep), np.sin(np.pi * sweep)

    def pixels(x: Array, y: Array) -> list[Array]:
        return [np.rint((_CENTRE + _UNIT * np.column_stack([x, y])) * 16).astype(np.int32)]

    def oval(x: float, y: float, width: float, height: float, shade: float) -> None:
        outline = pixels(x + width * cosines, y + height * sines)
        cv2.fillPoly(canvas, outline, shade, shift=4)

    def stroke(x: Array, y: Array, thickness: float, shade: float) -> None:
        cv2.polylines(canvas, pixels(x, y), False, shade, max(1, round(thickness * _UNIT)), shift=4)

    oval(0, 1.9, 0.7, 1.0, 0.75 * skin)
    oval(0, -0.15, 1.25 + 0.08 * breadth, 1.45, 55 + 30 * hair)
    oval(0, 0.35 + 0.04 * hairline, 1.08 + 0.08 * breadth, 1.45 - 0.04 * hairline + 0.06 * muscles.jaw_drop, skin)
    eye_x, nose_y = 0.5 + 0.04 * eye_gap, 0.66 + 0.06 * nose - 0.05 * muscles.nose_wrinkle
    for side in (-1, 1):
        oval(side * eye_x, -0.04, 0.34, 0.21, 0.72 * skin)
    canvas[:] = cv2.GaussianBlur(canvas, (0, 0), 4) + who.blotches

    for side in (-1, 1):
        opening = max(0.02, 0.075 + 0.01 * eye_size + 0.04 * muscles.eye_opening)
        oval(side * eye_x, 0, 0.23 + 0.02 * eye_size, opening + 0.025, 0.3 * skin)
        oval(side * eye_x, 0.005, 0.2 + 0.02 * eye_size, opening, 0.95 * skin)
        oval(side * eye_x, 0, 0.095, min(0.095, opening + 0.01), 25)
        brow_y = -0.3 - 0.1 * muscles.brow_lift + 0.05 * sweep**2 + 0.07 * muscles.brow_slant * (sweep - 0.3)
        stroke(side * (eye_x + 0.02 + 0.27 * sweep), brow_y, 0.07 + 0.025 * brow, 60 + 25 * hair)
        oval(side * 0.12, nose_y, 0.085, 0.045, 0.45 * skin)
        crease = np.clip(0.08 + 0.25 * max(muscles.smile, muscles.nose_wrinkle), 0.05, 0.4)
        stroke(side * (0.42 + 0.14 * sweep - 0.04 * sweep**2), nose_y + 0.17 + 0.2 * sweep, 0.03, (1 - crease) * skin)
    for level in (0.08, 0.2):
        stroke(0.13 * sweep, level + 0.03 * sweep**2, 0.025, (1 - 0.35 * max(0, muscles.nose_wrinkle)) * skin)

    mouth_x = (0.39 + 0.04 * lips + 0.1 * muscles.lip_stretch) * sweep
    line = 1.1 + 0.05 * mouth_level - 0.13 * muscles.smile * (sweep**2 - 0.4)
    gap = max(0.01, 0.16 * muscles.jaw_drop) * np.sqrt(1 - sweep**2)
    around = np.r_[mouth_x, mouth_x[::-1]], np.r_[line - 0.6 * gap, (line + 1.4 * gap)[::-1]]
    stroke(*around, 0.1 + 0.025 * lips, 0.66 * skin)
    cv2.fillPoly(canvas, pixels(*around), 40, shift=4)
    return canvas, _CENTRE + _UNIT * np.array([[-eye_x, 0], [eye_x, 0]])
