"""What the search for copies finds, and how its time grows."""

import math
import time
from collections.abc import Iterator

import cv2
import numpy as np

from benchmarks.harness import Data, readable
from fer_bench.core.arrays import Array
from fer_bench.datasets.copies.copy_search import find_copies
from fer_bench.datasets.copies.thumbnails import SIDE
from fer_bench.datasets.rendered import render_face
from tests.support.alterations import ALTERATIONS, altered, combined


def planted_copies(data: Data) -> Iterator[dict[str, str]]:
    """The whole set, with 200 copies of each kind added."""
    originals = data.faces().thumbnails
    planted = len(ALTERATIONS), data.size(200, tiny=5)
    sources = np.random.default_rng(0).choice(len(originals), planted, replace=False)
    copies = [altered(originals[chosen], alter) for chosen, alter in zip(sources, ALTERATIONS, strict=True)]
    groups = find_copies(np.concatenate([originals, *copies]))
    found = groups[sources] == groups[len(originals) :].reshape(sources.shape)
    yield {alter.__name__.capitalize(): f"{each.mean():.1%}" for alter, each in zip(ALTERATIONS, found, strict=True)}


def copy_growth(data: Data) -> Iterator[dict[str, str]]:
    """Rendered faces, of which one in a hundred is a copy altered in five ways at once."""
    drawn = np.stack([render_face(person, "neutral")[0] for person in range(data.size(1000, tiny=50))])
    for count in data.size([3_600, 36_000, 360_000], tiny=[300]):
        copies = count // 100
        images = unrelated(drawn, count)
        images[-copies:] = altered(images[:copies], combined)
        started = time.process_time()
        groups = find_copies(images)
        seconds = time.process_time() - started
        yield {
            "Images": f"{count:,}",
            "Processor time": readable(seconds),
            "Over n log2 n": f"{1e6 * seconds / (count * math.log2(count)):.0f} µs",
            "Copies found": f"{np.mean(groups[:copies] == groups[-copies:]):.1%}",
            "Unrelated images joined": f"{count - copies - len(np.unique(groups[:-copies])):,}",
        }


def unrelated(drawn: Array, count: int) -> Array:
    """Each is a drawn face with a shape and a texture of its own, which is far quicker than drawing it."""
    generator, images = np.random.default_rng(0), np.empty((count, SIDE, SIDE), np.uint8)
    grid = np.indices((SIDE, SIDE), np.float32)[::-1].transpose(1, 2, 0)

    def smooth_noise(*shape: int) -> Array:
        return cv2.resize(generator.standard_normal(shape, np.float32), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)

    for at in range(count):
        x, y = cv2.split(grid + 1.5 * smooth_noise(5, 5, 2))
        bent = cv2.remap(drawn[at % len(drawn)], x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        images[at] = (bent + 15 * smooth_noise(10, 10)).clip(0, 255)
    return images
