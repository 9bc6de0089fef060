"""Sets of rendered people who are as easy to tell apart as real ones in a studio."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from fer_bench.datasets.rendered import render_face
from tests.support.sets import of_images

EXPRESSIONS = ("anger", "happiness", "neutral", "surprise")


@cache
def photo(person, expression, take):
    """A rendered face under a pattern of that person's own, which stands for their hair and skin."""
    pattern = cv2.resize(np.random.default_rng(person).normal(0, 14, (9, 9)), (48, 48), interpolation=cv2.INTER_CUBIC)
    return (render_face(person, expression, take)[0] + pattern).clip(0, 255).astype(np.uint8)


def cast(people, takes, first_take=0):
    shots = [(who, how, first_take + take) for who in people for how in EXPRESSIONS for take in range(takes)]
    subjects, labels, _ = np.array(shots).T
    names = np.array([f"{how}/{who}_{take}.png" for who, how, take in shots])
    return of_images([photo(*shot) for shot in shots], labels, names, subjects)


def without_ids(faces):
    return replace(faces, subjects=None)


def part_of(faces, positions):
    return of_images(*(each[positions] for each in (faces.thumbnails, faces.labels, faces.names, faces.subjects)))


def share_split_off(groups, people):
    """Of the pairs of images that show one person, the share that are in different groups."""
    return (groups[:, None] != groups)[people[:, None] == people].mean()
