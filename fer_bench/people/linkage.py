"""Joining groups of unit vectors by their mean cosine (average linkage), in about n log n time.

Each round joins the groups that are each other's nearest. Few groups are all compared with one another. Many are
compared within blocks of similar ones, which are drawn anew in each round.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.people.axes import group_means, numbered

MOST_COMPARED_AT_ONCE = 4096
_BLOCK = 1024
# A group's true nearest may lie in another block. So the likeness that a join needs starts high and falls by
# this factor a round, and close pairs have many rounds in which to meet.
_FIRST_LEAST_COSINE, _FALL = 0.8, 0.92


class Groups(NamedTuple):
    # The product of two means is the mean cosine between the two groups' members.
    means: Array
    sizes: Array


# From some groups and the square table of their mean cosines, to which pairs may be joined.
Rule: TypeAlias = Callable[[Groups, Array], Array]


def average_linkage(vectors: Array, groups: Array, may_join: Rule, most_at_once: int = MOST_COMPARED_AT_ONCE) -> Array:
    """A group number for each of `vectors`, once `groups` have been joined for as long as the rule allows."""
    groups = numbered(groups)
    left = Groups(group_means(vectors, groups), np.bincount(groups))
    generator, least_cosine = np.random.default_rng(0), _FIRST_LEAST_COSINE
    while True:
        everyone = np.arange(len(left.sizes))
        if len(everyone) <= most_at_once:
            nearest, least_cosine = _nearest(left, may_join, -np.inf), 0
        else:
            nearest, least_cosine = everyone.copy(), least_cosine * _FALL
            for block in _blocks(left.means, everyone, min(_BLOCK, most_at_once), generator):
                nearest[block] = block[_nearest(Groups(left.means[block], left.sizes[block]), may_join, least_cosine)]
        joins = numbered(np.where(nearest[nearest] == everyone, np.minimum(everyone, nearest), everyone))
        if joins.max() == everyone[-1] and least_cosine < 1 - _FALL:
            return groups
        groups, left = joins[groups], Groups(group_means(left.means, joins, left.sizes), np.bincount(joins, left.sizes))


def _nearest(groups: Groups, may_join: Rule, least_cosine: float) -> Array:
    """For each group, the most similar one that it may join, or else itself."""
    cosines = groups.means @ groups.means.T
    np.putmask(cosines, ~may_join(groups, cosines), -np.inf)
    np.fill_diagonal(cosines, -np.inf)
    everyone, nearest = np.arange(len(cosines)), cosines.argmax(axis=1)
    return np.where(cosines[everyone, nearest] > least_cosine, nearest, everyone)


def _blocks(means: Array, members: Array, size: int, generator: np.random.Generator) -> Iterator[Array]:
    """Halve the members until the parts are small, each time across a direction in which they spread widely."""
    if len(members) <= size:
        yield members
        return
    sample = means[generator.choice(members, 256)]
    sample -= sample.mean(axis=0)
    direction = sample[0] @ sample.T @ sample @ sample.T @ sample
    for half in np.array_split(members[np.argsort(means[members] @ direction, kind="stable")], 2):
        yield from _blocks(means, half, size, generator)
