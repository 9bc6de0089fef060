"""Finding the people of one set in another, by their mean textures.

One false match marks a whole result, and one missed person flatters it. So it takes strong evidence that the sets
share anybody, and little, once they share many, to leave out one more.
"""

from typing import NamedTuple, Self

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.threads import single_threaded
from fer_bench.datasets.face_set import FaceSet
from fer_bench.people.axes import discriminant_axes, group_means, numbered
from fer_bench.people.lookalikes import lookalike_groups
from fer_bench.people.textures import textures, unit_rows

_AXES, _WHITENING = 200, 0.25
# Fewer people than this differ along few axes, which whitening would drown.
_FULL_CAST = 12
_BATCH = 256


class _Threshold(NamedTuple):
    """What a match needs: a cosine, and a lead over the likeness of strangers."""

    cosine: float
    lead: float


_SURE, _STRONG = _Threshold(0.5, 0.25), _Threshold(0.3, 0.25)
_LIKELY, _POSSIBLE = _Threshold(0.3, 0.1), _Threshold(0.25, -0.05)
# A sure match always counts. Possible ones count too if one of these shares of the smaller cast has such a match.
_SHARE_OF_STRONG, _SHARE_OF_LIKELY, _FEWEST_MATCHED = 0.02, 0.12, 2
# Up to an eighth of the shared images are missed. Above this share of matches, the rest could be mostly those.
_NEARLY_ALL = 0.8


class Cast(NamedTuple):
    """Who is in a set. Each array has an item for each image, and groups are numbered from 0 with no gaps."""

    textures: Array
    # Groups that are known to show one person: subjects or, without ids, clips or copies.
    groups: Array
    # Wider groups, outside which a face has only strangers: subjects, or groups of look-alikes.
    lookalikes: Array

    @classmethod
    def of(cls, faces: FaceSet, members: Array) -> Self:
        # In an identity set only copies are looked for, and a person's other photos are their rivals.
        groups = faces.near_groups if faces.is_identity else faces.groups
        lookalikes = groups if faces.has_ids_for(members) else lookalike_groups(faces, members)
        return cls(textures(faces.thumbnails[members]), numbered(groups[members]), numbered(lookalikes[members]))

    @property
    def is_small(self) -> bool:
        """In a small cast a group of look-alikes is about one person."""
        return bool(self.lookalikes.max() < _FULL_CAST)

    def with_their_lookalikes(self, chosen: Array) -> Array:
        """Those images, and the rest of each group of look-alikes in which they are the most."""
        return chosen | (np.bincount(self.lookalikes, chosen) / np.bincount(self.lookalikes) > 0.5)[self.lookalikes]

    def only(self, kept: Array) -> "Cast":
        return Cast(self.textures[kept], numbered(self.groups[kept]), numbered(self.lookalikes[kept]))


class Matches(NamedTuple):
    """An item for each tested image."""

    # A training image of the group that is most like this image's.
    nearest: Array
    # Whether the two are taken for one person.
    is_shared: Array
    # Whether they are alike enough to count as evidence that the sets share people.
    is_likely: Array


def match_people(train: Cast, test: Cast) -> Matches:
    """Which of the tested images show a person of the training set.

    Examples
    --------
    >>> match_people(Cast.of(faces, train), Cast.of(faces, test)).is_shared.mean()  # doctest: +SKIP
    """
    found = _matched(train, test)
    if not (train.is_small or test.is_small):
        return found
    # A person's mean tells more than any one image.
    coarse = _matched(*(each._replace(groups=each.lookalikes) if each.is_small else each for each in (train, test)))
    return Matches(
        np.where(found.is_shared, found.nearest, coarse.nearest),
        found.is_shared | coarse.is_shared,
        found.is_likely | coarse.is_likely,
    )


def _matched(train: Cast, test: Cast) -> Matches:
    with single_threaded():
        nearest, cosines, leads = _compared(train, test)
    sure, strong, likely, possible = (
        (cosines > least.cosine) & (leads > least.lead) for least in (_SURE, _STRONG, _LIKELY, _POSSIBLE)
    )
    smaller_cast = min(train.groups.max() + 1, len(nearest))
    # Many strangers may resemble one person, so it is the matched groups in training that are counted.
    are_many = any(
        len(np.unique(nearest[matched])) >= max(_FEWEST_MATCHED, share * smaller_cast)
        for matched, share in ((strong, _SHARE_OF_STRONG), (likely, _SHARE_OF_LIKELY))
    )
    shared = test.with_their_lookalikes(possible[test.groups]) if are_many else sure[test.groups]
    shared |= shared.mean() > _NEARLY_ALL
    return Matches(np.unique(train.groups, return_index=True)[1][nearest][test.groups], shared, likely[test.groups])


def _compared(train: Cast, test: Cast) -> tuple[Array, Array, Array]:
    """For each tested group: the nearest in training, their cosine, and its lead over what strangers reach."""
    count = train.groups.max() + 1
    groups, lookalikes = np.r_[train.groups, count + test.groups], np.r_[train.lookalikes, -1 - test.lookalikes]
    vectors = group_vectors(np.concatenate([train.textures, test.textures]), groups, numbered(lookalikes))
    lookalikes = lookalikes[np.unique(groups, return_index=True)[1]]
    trained, tested = np.arange(count), np.arange(count, len(vectors))

    def closest_stranger(asked: Array, among: Array, own: Array) -> Array:
        return nearest_outside(vectors[asked], lookalikes[own], vectors[among], lookalikes[among])[1]

    nearest, cosines = nearest_outside(vectors[tested], lookalikes[tested], vectors[trained], lookalikes[trained])
    within = closest_stranger(tested, tested, tested), closest_stranger(nearest, trained, nearest)
    across = closest_stranger(tested, trained, nearest), closest_stranger(nearest, tested, tested)
    return nearest, cosines, cosines - np.maximum(np.max([*within, *across], axis=0), np.median(within))


def group_vectors(rows: Array, groups: Array, lookalikes: Array) -> Array:
    """From the images' textures, a unit vector for each group. Strangers' products are near 0."""
    rows, whitening = rows - rows.mean(axis=0), _WHITENING * min(1, (lookalikes.max() + 1) / _FULL_CAST)
    return unit_rows(group_means(rows, groups) @ discriminant_axes(rows, lookalikes, _AXES, whitening))


def nearest_outside(asked: Array, barred: Array, vectors: Array, groups: Array) -> tuple[Array, Array]:
    """For each `asked` vector, the most similar of `vectors` outside its `barred` group; and their cosine, or 0."""
    nearest, cosines = np.zeros(len(asked), np.intp), np.zeros(len(asked), np.float32)
    for start in range(0, len(asked), _BATCH):
        batch = slice(start, start + _BATCH)
        table = asked[batch] @ vectors.T
        np.putmask(table, barred[batch, None] == groups, -1)
        nearest[batch], cosines[batch] = table.argmax(axis=1), table.max(axis=1).clip(0)
    return nearest, cosines
