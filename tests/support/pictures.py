"""Rendered faces, saved as users keep theirs."""

from functools import cache

import numpy as np
from PIL import Image

from fer_bench.datasets.rendered import render_face


@cache
def face(person=0, expression="neutral", take=0, size=48, field=2.3):
    return render_face(person, expression, take, size, field)[0]


def save(path, image=None, form=None, **options):
    """By default, noise that differs from name to name."""
    if image is None:
        image = np.random.default_rng(list(str(path.parts[-3:]).encode())).integers(0, 256, (48, 48), np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(path, form, **options)
    return path


def class_folders(root, people=6, expressions=("anger", "happiness", "surprise"), **rendering):
    for person in range(people):
        for expression in expressions:
            save(root / expression / f"s{person:02}_{expression}.png", face(person, expression, **rendering))
    return root


def pixel_text(image):
    return " ".join(map(str, image.ravel().tolist()))
