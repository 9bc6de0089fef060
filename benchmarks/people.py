"""How well people are told apart by their pixels, and how the time of it grows."""

import json
import math
import shutil
import time
import tracemalloc
from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.copies import unrelated
from benchmarks.harness import Data, readable
from benchmarks.processes import Workspace, workspace
from fer_bench import load_faces
from fer_bench.core.arrays import Array
from fer_bench.datasets.face_set import FaceSet
from fer_bench.datasets.rendered import render_face
from fer_bench.faces.loading import Faces
from fer_bench.people.altered_copies import are_copies
from fer_bench.people.axes import numbered
from fer_bench.people.lookalikes import find_lookalikes, lookalike_groups
from fer_bench.people.matching import Cast, match_people
from tests.support.alterations import ALTERATIONS, altered

POSED = {"CK+": "CK+48", "London": "london", "CMU": "cmu_faces"}
_RAF_DB, _WILD_IMAGES = "rafdb", 3000
_TINY_IMAGES = 100
_HOG_SVM = {
    "name": "hog_svm",
    "features": "hog",
    "classifier": {"svm": {"C": [1, 10, 100], "gamma": [0.25, 1]}},
}


def lookalike_scores(data: Data) -> Iterator[dict[str, str]]:
    """Whole sweeps on each set as it came, and on a copy in class folders whose file names tell nothing."""
    folds = data.size({}, tiny={"folds": 3, "inner_folds": 2})
    for name in data.size([*POSED, "RAF-DB"], tiny=["CMU"]):
        faces = _load(data, POSED[name]) if name in POSED else _load(data, _RAF_DB, _WILD_IMAGES)
        with workspace(data) as space:
            renamed = {"path": str(_renamed(faces, space.folder / "faces"))}
            known = {"path": str(data.path(POSED[name]))} if name in POSED else renamed
            known = known | data.size({}, tiny={"subset": _TINY_IMAGES})
            protocol = "subject_kfold" if name in POSED else "duplicate_kfold"
            hog_svm = _HOG_SVM | {"reduce": {"pca": {"n_components": data.size(60, tiny=10)}}}
            pipelines = {"hog_svm": hog_svm, **({"fusion": "fusion"} if name in POSED and not data.is_tiny else {})}
            datasets = {
                "known": known | {"protocol": {protocol: folds}},
                "renamed": renamed | {"protocol": {"lookalike_kfold": folds}},
            }
            scores = _scores(space, {"datasets": datasets, "pipelines": list(pipelines.values())})
        groups = lookalike_groups(replace(faces, subjects=None))
        for pipeline in pipelines:
            yield {
                "Set": name,
                "Pipeline": pipeline,
                "By subjects, or by copies": scores["known", pipeline],
                "By look-alikes": scores["renamed", pipeline],
                "Groups": f"{groups.max() + 1}",
                "Images whose person is in two groups": ""
                if faces.subjects is None
                else _split(groups, faces.subjects),
            }


def lookalike_growth(data: Data) -> Iterator[dict[str, str]]:
    """Rendered faces, each bent and shaded in a way of its own. Memory is numpy's peak, beyond the thumbnails."""
    drawn = np.stack([render_face(person, "neutral")[0] for person in range(data.size(1000, tiny=50))])
    for count in data.size([3_000, 30_000, 300_000], tiny=[300]):
        images = unrelated(drawn, count)
        tracemalloc.start()
        started = time.process_time()
        find_lookalikes(images, np.arange(count) % 7, np.arange(count))
        seconds, memory = time.process_time() - started, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield {
            "Images": f"{count:,}",
            "Processor time": readable(seconds),
            "Over n log2 n": f"{1e6 * seconds / (count * math.log2(count)):.0f} µs",
            "Memory": f"{memory / 1e9:.2f} GB",
        }


def shared_people(data: Data) -> Iterator[dict[str, str]]:
    """Each set is cut in two that share none, a third or all of their people, and no picture. Ids are not compared."""
    paths = data.size(POSED, tiny={"CMU": POSED["CMU"]}) | {"ORL": "orl"}
    sets = {name: _load(data, path) for name, path in paths.items()}
    # ORL's classes are its people, so it gets classes that mean nothing.
    sets["ORL"] = replace(sets["ORL"], labels=(np.arange(len(sets["ORL"])) % 2).astype(str))
    for name, faces in sets.items():
        for ids, seen in (("yes", faces), ("no", replace(faces, subjects=None))):
            row = {"Set": name, "Ids": ids}
            for words, share in (("none", 0), ("a third", 0.2), ("all", 1)):
                draws = [_found(seen, faces, share, seed) for seed in range(data.size(5, tiny=1))]
                found, truth = (np.concatenate(each) for each in zip(*draws, strict=True))
                row[f"Sharing {words}: marked"] = f"{sum(each.any() for each, _ in draws)} of {len(draws)}"
                if share:
                    row[f"Sharing {words}: found"] = f"{found[truth].mean():.0%}"
                if 0 < share < 1:
                    row["Others left out"] = f"{found[~truth].mean():.0%}"
            yield row
    sets |= {name: _load(data, name, _WILD_IMAGES) for name in data.size(["fer2013", _RAF_DB], tiny=[])}
    casts = {name: Cast.of(faces, np.arange(len(faces))) for name, faces in sets.items()}
    marked = [f"{a} to {b}" for a, b in permutations(casts, 2) if match_people(casts[a], casts[b]).is_shared.any()]
    yield {"Pairs of different sets": f"{math.perm(len(casts), 2)}", "Marked": ", ".join(marked) or "none"}


def known_again(data: Data) -> Iterator[dict[str, str]]:
    """The altered training images that a model of 3,000 of RAF-DB knows again, and the others that it mistakes."""
    names = data.size((_RAF_DB, "fer2013"), tiny=("orl", "cmu_faces"))
    faces, others = (_load(data, name, _WILD_IMAGES) for name in names)
    cast = Cast.of(faces, np.arange(len(faces)))

    def noisy(image: Image.Image, generator: np.random.Generator) -> Array:
        return (np.asarray(image) + generator.normal(0, 10, np.shape(image))).clip(0, 255).astype(np.uint8)

    originals = faces.images[:: len(faces) // data.size(100, tiny=5)]
    row = {
        alter.__name__.capitalize(): f"{are_copies(cast, altered(originals, alter)).mean():.0%}"
        for alter in (*ALTERATIONS, noisy)
    }
    yield row | {"Of FER2013": f"{are_copies(cast, others.thumbnails).sum()} of {len(others):,}"}


def _load(data: Data, name: str, images: int | None = None) -> Faces:
    return load_faces(data.path(name), subset=data.size(images, tiny=_TINY_IMAGES))


def _renamed(faces: Faces, root: Path) -> Path:
    for photo, label in zip(faces.photos, faces.labels, strict=True):
        source = Path(str(photo.source))
        (root / label).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, root / label / f"{sha256(photo.name.encode()).hexdigest()[:12]}{source.suffix}")
    return root


def _scores(space: Workspace, sweep: dict[str, Any]) -> dict[tuple[str, str], str]:
    """By data set and pipeline."""
    space.run(sweep)
    return {
        (row["dataset"], row["pipeline"]): "{:.1f} [{:.1f}, {:.1f}]".format(
            *(100 * row[f"accuracy{end}"] for end in ("", "_low", "_high"))
        )
        for row in json.loads(space.command("leaderboard", space.folder / "out", "--format", "json").output)
    }


def _split(groups: Array, people: Array) -> str:
    divided = [person for person in np.unique(people) if np.ptp(groups[people == person])]
    return f"{np.isin(people, divided).mean():.0%}"


def _found(seen: FaceSet, faces: FaceSet, share: float, seed: int) -> tuple[Array, Array]:
    """For each test image, whether it is taken for somebody in training, and whether it is."""
    generator, people = np.random.default_rng(seed), numbered(np.asarray(faces.subjects))
    ranks = (generator.permutation(people.max() + 1) / (people.max() + 1))[people]
    # A shared person's pictures go to the two sides in turn, each with its copies.
    shots = generator.permutation(len(faces))[faces.near_groups]
    turns = np.zeros(len(faces), int)
    for person in np.unique(people):
        turns[people == person] = np.unique(shots[people == person], return_inverse=True)[1]
    is_train = np.where(ranks < share, turns % 2 == 0, ranks < (1 + share) / 2)
    train, test = np.flatnonzero(is_train), np.flatnonzero(~is_train)
    return match_people(Cast.of(seen, train), Cast.of(seen, test)).is_shared, np.isin(people[test], people[train])
