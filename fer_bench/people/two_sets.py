"""The people whom the two sides of a given split share, whatever their ids say."""

from dataclasses import replace

import numpy as np
from scipy.stats import binom

from fer_bench.core.arrays import Array
from fer_bench.core.progress import step
from fer_bench.datasets.face_set import FaceSet
from fer_bench.people.matching import Cast, match_people

# How seldom two sets' ids may agree with their pixels by chance.
_CHANCE = 1e-3
# A person who matters to a split has several images, so a sample of each side shows them.
_TRAIN_SAMPLE, _TEST_SAMPLE = 3000, 500


def with_shared_people(both: FaceSet) -> FaceSet:
    """Two joined sets, with `met_in_training` filled in. A person with an id in each gets the training set's."""
    train, test = both.in_split("train"), both.in_split("test")
    if both.is_identity:
        return both
    have_ids = both.has_ids_for(np.arange(len(both)))
    met = np.full(len(both), -1)
    if have_ids:
        met[test] = _first_with_id(both.subjects, train, test)
    # Forms of one data set share their ids, which then say it all.
    if met.max() < 0 and len(fresh := test[~both.seen_in(train, test) & ~both.blank[test]]):
        with step("Looking for people in both sets"):
            found = match_people(Cast.of(both, train), Cast.of(both, fresh))
        met[fresh] = np.where(found.is_shared, train[found.nearest], -1)
        if have_ids and both.subjects is not None:
            own_ids = np.char.partition(both.subjects, " ")[:, 2]
            if _ids_agree(own_ids[train], own_ids[fresh], own_ids[train[found.nearest]]):
                met[test] = _first_with_id(own_ids, train, test)
            else:
                like = _first_with_id(both.subjects, fresh, test)
                met[test] = np.where(like < 0, -1, met[like])
            both = replace(both, subjects=np.where(met < 0, both.subjects, both.subjects[met]))
    return replace(both, met_in_training=met)


def share_of_lookalikes(faces: FaceSet, train: Array, test: Array) -> float:
    """Of the test images that are no copies, the share whose face is likely to be in training."""
    test = test[~faces.seen_in(train, test) & ~faces.blank[test]]
    if not len(test):
        return 0.0
    sides = (
        side[np.argsort(faces.pixel_digests[side], kind="stable")[:most]]
        for side, most in ((train, _TRAIN_SAMPLE), (test, _TEST_SAMPLE))
    )
    found = match_people(*(Cast.of(faces, side) for side in sides))
    return float(np.mean(found.is_shared & found.is_likely))


def _first_with_id(ids: Array | None, among: Array, asked: Array) -> Array:
    """For each `asked` position, one of `among` with the same id, or -1."""
    first = {} if ids is None else dict(zip(ids[among[::-1]].tolist(), among[::-1].tolist(), strict=True))
    return np.array([first.get(each, -1) for each in ([] if ids is None else ids[asked].tolist())], int)


def _ids_agree(trained: Array, tested: Array, nearest: Array) -> bool:
    """Whether most tested people whose id the training set has too look most like the person of that id."""
    firsts = np.unique(tested, return_index=True)[1]
    common, hits = np.isin(tested[firsts], trained).sum(), (tested == nearest)[firsts].sum()
    return bool(2 * hits > common and binom.sf(hits - 1, common, 1 / len(np.unique(trained))) < _CHANCE)
