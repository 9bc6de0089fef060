"""The ways in which copies of an image come about. Each takes a Pillow image and a random generator."""

from io import BytesIO

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from fer_bench.datasets.copies.duplicates import thumbnail


def mirrored(image, generator):
    return ImageOps.mirror(image)


def recoded(image, generator):
    file = BytesIO()
    image.save(file, "JPEG", quality=int(generator.integers(40, 95)))
    return Image.open(file)


def resized(image, generator):
    factor = generator.choice([2 / 3, 0.8, 1.5, 4])
    return image.resize((round(factor * image.width), round(factor * image.height)), Image.Resampling.BILINEAR)


def brightened(image, generator):
    return ImageEnhance.Brightness(image).enhance(generator.uniform(0.6, 1.4))


def rotated(image, generator):
    return image.rotate(generator.uniform(-15, 15), Image.Resampling.BILINEAR)


def shifted(image, generator):
    return image.rotate(0, translate=tuple(np.rint(generator.uniform(-0.1, 0.1, 2) * image.size).tolist()))


def zoomed(image, generator):
    near, far = generator.uniform(0, 0.1, (2, 1)) * image.size
    return image.resize(image.size, Image.Resampling.BILINEAR, box=(*near, *(image.size - far)))


def combined(image, generator):
    for alter in (mirrored, rotated, shifted, brightened, recoded):
        image = alter(image, generator)
    return image


ALTERATIONS = (mirrored, recoded, resized, brightened, rotated, shifted, zoomed, combined)


def altered(images, alter, seed=0):
    """The thumbnail of a copy of each image."""
    generator = np.random.default_rng(seed)
    return np.stack([thumbnail(np.asarray(alter(Image.fromarray(image), generator))) for image in images])
