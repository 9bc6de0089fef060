import pickle
from dataclasses import replace

import numpy as np
import pytest

from fer_bench.core.mapping import WorkerLostError, map_here
from fer_bench.core.scores import Failure
from fer_bench.faces.variants import MIRRORED, ORIGINAL, Variant
from fer_bench.faces.view import View
from fer_bench.features.extraction import extract
from fer_bench.features.extractor import Extractor
from fer_bench.features.tables import TableKey, TableRequest


class TopRow(Extractor):
    def __init__(self):
        self.seen = []

    def __call__(self, batch):
        self.seen += batch.positions.tolist()
        return batch.images[:, 0].astype(np.float32)


class Noisy(Variant):
    level: int

    def __call__(self, batch, view):
        noise = [np.random.default_rng(list(key)).integers(self.level, size=view.shape) for key in batch.keys]
        return replace(batch, images=batch.images ^ np.array(noise, np.uint8))


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FER_BENCH_CACHE", str(tmp_path))


def request(faces, which, variant=ORIGINAL, extractor=None, name="top row"):
    return TableRequest(TableKey(name, variant), extractor or TopRow(), faces.framing.resolve(View()), np.array(which))


def test_only_the_rows_that_are_asked_for_are_computed_and_each_once(faces):
    extractor = TopRow()
    (table,) = extract(faces, [request(faces, which, MIRRORED, extractor) for which in ([9, 3], [3, 70])]).values()
    for each in (table, pickle.loads(pickle.dumps(table.in_memory()))):
        assert (each[np.array([70, 3, 9])] == faces.images[[70, 3, 9], 0, ::-1]).all()
        with pytest.raises(LookupError):
            each[np.array([3, 4])]
    extract(faces, [request(faces, [3, 4], MIRRORED, extractor)])
    assert extractor.seen == [3, 9, 70, 4]


def test_a_random_variant_has_rows_for_each_level_that_depend_on_the_face_alone(faces):
    requests = [request(faces, [2, 5], Noisy(level=level)) for level in (1, 64)]
    untouched, noisy, alone = extract(faces, [*requests, request(faces, [5], Noisy(level=64), name="other")]).values()
    assert (untouched[5:6] == faces.images[5, 0]).all()
    assert (noisy[5:6] != untouched[5:6]).any()
    assert (noisy[5:6] == alone[5:6]).all()


def test_a_feature_that_takes_its_worker_down_fails_alone(faces):
    def mapper(function, recipe, tasks, gpus=0):
        if TableKey("deadly", ORIGINAL) in recipe.extractors:
            raise WorkerLostError("its worker died")
        return map_here(function, recipe, tasks)

    found = extract(faces, [request(faces, [1], name=name) for name in ("deadly", "sound")], mapper=mapper)
    assert found[TableKey("deadly", ORIGINAL)] == Failure("its worker died")
    assert (found[TableKey("sound", ORIGINAL)][1:2] == faces.images[1, 0]).all()
