"""The ELM path and the filter banks, against the plain way to compute each."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from scipy.linalg import cho_factor, cho_solve

from benchmarks.harness import Data, Race, agreement, closeness, timed
from benchmarks.plain import plain_gabor, plain_nsct
from benchmarks.svm import our_pipeline
from fer_bench.core.arrays import Array
from fer_bench.estimators import ELM
from fer_bench.features import gabor, nsct
from fer_bench.features._images import resized


def elm_path(data: Data) -> Iterator[Race]:
    X, y, ((train, test), *_) = data.small
    X, sizes = our_pipeline()[:-1].fit(X[train]).transform(X), range(10, data.size(1001, tiny=101), 10)
    machine = ELM(hidden=sizes[-1], random_state=0).fit(X[train], y[train])
    targets = np.eye(len(machine.classes_))[y[train]]

    def plain() -> list[Array]:
        """It shares the hidden layer between the sizes, and nothing else."""
        layer = 1 / (1 + np.exp(-(X @ machine.neurons_[:, :-1].T + machine.neurons_[:, -1])))
        fitted, held, answers = layer[train], layer[test], []
        for size in sizes:
            hidden = fitted[:, :size]
            factor = cho_factor(hidden.T @ hidden + np.eye(size), check_finite=False)
            answers.append((held[:, :size] @ cho_solve(factor, hidden.T @ targets, check_finite=False)).argmax(axis=1))
        return answers

    seconds, answers = timed(lambda: machine.predict_path(X[train], y[train], X[test], sizes), 7)
    plain_seconds, expected = timed(plain)
    yield Race(
        "100 ELM sizes up to 1,000",
        "a Cholesky solve for each",
        seconds,
        plain_seconds,
        20,
        agreement(answers, expected),
    )


def filter_banks(data: Data) -> Iterator[Race]:
    images = data.faces(200).images
    for size, count, target in ((48, 192, 5), (128, 32, 6)):
        faces = np.stack([cv2.resize(each, (size, size)) for each in images[: data.size(count, tiny=2)]])
        seconds, answers = timed(partial(gabor, faces, size=size), 7)
        plain_seconds, expected = timed(partial(plain_gabor, faces))
        check = closeness(answers / expected.max(), expected / expected.max(), 1e-4, "features")
        yield Race(
            f"40 Gabor filters at {size} x {size}, an image",
            "`cv2.filter2D`",
            seconds / len(faces),
            plain_seconds / len(faces),
            target,
            check,
        )

    face = resized(images[:1], 130)[0].astype(np.float64)
    seconds, (_, bands) = timed(lambda: nsct(face), 21)
    plain_seconds, (_, expected_bands) = timed(lambda: plain_nsct(face, (1, 2, 1), "maxflat"))
    check = closeness(np.concatenate(bands), np.concatenate(expected_bands), 1e-10, "bands")
    yield Race("NSCT at 130 x 130, an image", "direct convolution", seconds, plain_seconds, None, check)
