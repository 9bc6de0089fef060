"""A protocol with fewer training people and the same test faces, for a learning curve."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError, some
from fer_bench.datasets.face_set import FaceSet
from fer_bench.protocols._folds import Fold, Protocol, Split, k_fold
from fer_bench.protocols._given import kept_together, with_inner_folds


def with_train_size(faces: FaceSet, protocol: Protocol, share: float, seed: int) -> Protocol:
    """Each fold trains and tunes on that share of its training people, who include those of any smaller share.

    Without subject ids, what the protocol keeps whole stands for a person: look-alikes, or an image with its copies.

    Parameters
    ----------
    faces, seed : the set, and the seed of the people's order and of the inner folds.
    protocol : the set's folds.
    share : above 0 and below 1.

    Examples
    --------
    >>> with_train_size(faces, subject_kfold(faces, 0), 0.25, 0).name  # doctest: +SKIP
    'subject_kfold (10 folds), train size 0.25'
    """
    by_lookalikes = protocol.kind == "lookalike_kfold"
    people = protocol.groups_in(faces) if by_lookalikes else kept_together(faces)

    def smaller(number: int, fold: Fold) -> Fold:
        generator = np.random.default_rng([seed, number])
        train = _first_people(fold.train, people, faces.class_numbers, share, generator)
        count = len(np.unique(people[train]))
        if (lost := set(faces.labels[fold.train].tolist()) - set(faces.labels[train].tolist())) or count < 2:
            lack = f"no image of {some(sorted(lost))}" if lost else "one person, and tuning needs two"
            raise InputError(f"{share:g} leaves the training side of fold {number} with {lack}. Raise it.")
        if len(validation := np.setdiff1d(fold.inner[0].test, fold.train)):
            held_out = _first_people(validation, people, faces.class_numbers, share, generator)
            return Fold(train, fold.test, [Split(train, held_out)])
        splits = max(2, len(fold.inner))
        if by_lookalikes:
            return Fold(train, fold.test, k_fold(faces, train, people, splits, seed))
        return with_inner_folds(faces, Split(train, fold.test), splits, seed)[0]

    folds = [smaller(number, fold) for number, fold in enumerate(protocol.folds)]
    return replace(protocol, name=f"{protocol.name}, train size {share:g}", folds=folds, train_size=share)


def _first_people(members: Array, people: Array, classes: Array, share: float, generator: Generator) -> Array:
    """The members that show the first of their people, in an order that keeps the classes' shares at every length."""
    _, person = np.unique(people[members], return_inverse=True)
    # A person stands for the rarest of their classes.
    rarity = np.argsort(np.argsort(np.bincount(classes[members]), kind="stable"))[classes[members]]
    strata = np.full(person.max() + 1, rarity.max())
    np.minimum.at(strata, person, rarity)
    turns = np.empty(len(strata))
    for stratum in np.unique(strata):
        own = generator.permutation(np.flatnonzero(strata == stratum))
        turns[own] = (np.arange(len(own)) + generator.random()) / len(own)
        # So that even a small share has every class.
        turns[own[0]] -= 1
    first = np.argsort(turns, kind="stable")[: max(1, round(share * len(turns)))]
    return members[np.isin(person, first)]
