from dataclasses import replace

import numpy as np
import pytest
from support.pictures import face, save
from support.sweeps import SMALL, accuracy, records, run_jobs

from fer_bench.core.errors import InputError
from fer_bench.faces.variants import TRAINING_VARIANTS, Mirrored, Variant


class UpsideDown(Variant):
    """All that a new variant takes, beside its line in `TRAINING_VARIANTS`."""

    def __call__(self, batch, view):
        return replace(batch, images=batch.images[:, ::-1], landmarks=None)


def sweep(datasets=SMALL["datasets"], **keys):
    pipeline = {"features": {"pixels": {"size": 8}}, "classifier": "lda", **keys}
    return {"name": "variants", "datasets": datasets, "pipelines": [pipeline], "samplers": "default"}


def test_a_new_variant_joins_the_training_side(tmp_path, monkeypatch):
    """Light from above and from below differ only by that turn, so training on it must destroy the accuracy."""
    monkeypatch.setitem(TRAINING_VARIANTS, "upside_down", UpsideDown())
    for person in range(8):
        lit = face(person) // 4 + np.linspace(0, 180, 48).astype(np.uint8)[:, None]
        for label, image in (("below", lit), ("above", lit[::-1])):
            save(tmp_path / "faces" / label / f"s{person}_{label}.png", np.ascontiguousarray(image))
    found = []
    # In one folder, where neither the first sweep's jobs nor its rows may pass for the second's.
    for variants in ([], ["upside_down"]):
        run_jobs(tmp_path / "out", sweep(variants=variants), {"faces": tmp_path / "faces"})
        found.append(accuracy(records(tmp_path / "out")))
    assert found[1] < 0.8 < found[0]


def test_a_variant_that_has_changed_runs_its_jobs_again(tmp_path, monkeypatch):
    class Darker(Variant):
        by: int

        def __call__(self, batch, view):
            return replace(batch, images=batch.images // self.by)

    def ran(variant):
        monkeypatch.setitem(TRAINING_VARIANTS, "darker", variant)
        return run_jobs(tmp_path, sweep(variants="darker")).ran

    assert [ran(Darker(by=by)) for by in (2, 2, 3)] == [2, 0, 2]
    monkeypatch.setattr(Darker, "revision", 1)
    assert ran(Darker(by=3)) == 2


def test_mirror_is_short_for_the_variant(tmp_path):
    assert run_jobs(tmp_path, sweep(mirror=True))[:2] == (2, 0)
    assert run_jobs(tmp_path, sweep(variants="mirrored"))[:2] == (0, 2)


def test_an_unknown_variant_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"variant 'mirored'.*mirrored"):
        run_jobs(tmp_path, sweep(variants=["mirored"]))


def test_no_test_face_of_an_official_split_is_mirrored(tmp_path, monkeypatch):
    monkeypatch.setenv("FER_BENCH_CACHE", str(tmp_path / "cache"))
    for person in range(8):
        for number, label in enumerate(("happy", "sad")):
            path = tmp_path / "faces" / ("train" if person < 6 else "test") / label / f"s{person}_{label}.png"
            save(path, face(2 * person + number))
    mirrored, mirror = [], Mirrored.__call__

    def noting(self, batch, view):
        mirrored.extend(batch.positions)
        return mirror(self, batch, view)

    monkeypatch.setattr(Mirrored, "__call__", noting)
    run_jobs(tmp_path / "out", sweep({"faces": {"path": str(tmp_path / "faces"), "protocol": "official"}}, mirror=True))
    (record,) = records(tmp_path / "out")
    assert sorted(mirrored) == sorted(set(range(16)) - set(record.outcome.test.faces.unpacked()))
    assert len(mirrored) == 12
