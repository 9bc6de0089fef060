"""A grid of C and gamma against liquidSVM, the fastest other search found.

It is AGPL, so it is never a dependency: `pip install --no-build-isolation liquidSVM==1.0.1`. It has no offset term
and draws its own folds, so the best scores are compared, and not the predictions.
"""

import sys
import sysconfig
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

from benchmarks.harness import Data, Race, closeness, readable, timed
from benchmarks.svm import our_pipeline
from fer_bench import SearchCV
from fer_bench.estimators import KernelSVM
from fer_bench.estimators.svm import warm_up
from fer_bench.features import gabor

_AXIS = (2 ** np.linspace(-8, 8, 33)).tolist()


def against_liquid_svm(data: Data) -> Iterator[Race | dict[str, str]]:
    """Both tune with 5 folds on 35 reduced dimensions and refit. A fifth of the images is held out to compare them."""
    warm_up()
    axis = data.size(_AXIS, tiny=_AXIS[::8])
    # The peer needs minutes for the large set, which is therefore timed once.
    sets = ("CK+", "CK+48", None, 5, 6), ("5,000 FER2013 images", "fer2013", 6250, 1, 3)
    for title, name, images, repeats, target in sets:
        faces = data.faces(images, name)
        X, y = gabor(faces.images), faces.class_numbers
        train, test = next(StratifiedKFold(5, shuffle=True, random_state=0).split(y, y))
        X = our_pipeline()[:-1].fit(X[train]).transform(X)
        folds = StratifiedKFold(5, shuffle=True, random_state=0)
        search = SearchCV(KernelSVM(), {"C": axis, "gamma": axis}, cv=folds)
        seconds, _ = timed(partial(search.fit, X[train], y[train]), repeats)
        work = f"{len(axis)} x {len(axis)} grid on {title}"
        if find_spec("liquidSVM") is None:
            yield {"Work": work, "Peer": "liquidSVM is not installed", "Ours": readable(seconds)}
            continue
        peer_seconds, peer = timed(partial(_liquid_search, X[train], y[train], axis), repeats)
        peer_accuracy = np.mean(np.reshape(peer.predict(X[test]), (len(test), -1))[:, 0] == y[test])
        most = data.size(0.04, tiny=0.2)
        check = closeness(np.array(search.score(X[test], y[test])), peer_accuracy, most, "held-out accuracies")
        yield Race(work, "liquidSVM 1.0.1", seconds, peer_seconds, target, check)


def _liquid_search(X: Any, y: Any, axis: list[float]) -> Any:
    # It was written for Python 3.6.
    sysconfig.get_config_vars()["SO"] = sysconfig.get_config_var("EXT_SUFFIX")
    sys.modules.setdefault("pkg_resources", ModuleType("pkg_resources"))
    from liquidSVM import mcSVM

    widths = sorted(gamma**-0.5 for gamma in axis)
    return mcSVM(X, y, mcType="AvA_hinge", threads=1, folds=5, scale=False, gammas=widths, c_values=axis)
