import os

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support.commands import output, refusal, rows

from fer_bench.core.cache import fingerprint
from fer_bench.core.cache_size import cache_in_use, cached_files, prune
from fer_bench.core.row_cache import RowCache


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FER_BENCH_CACHE", str(tmp_path))
    return tmp_path


def table(name, keys=range(10)):
    """Each row is 1,000 copies of its key. Also returns the keys that had to be computed."""
    keys = np.array(keys)
    cache = RowCache("features", fingerprint(name), keys)
    if len(missing := cache.missing):
        cache.add(missing, np.repeat(keys[missing, None], 1000, axis=1), 1)
    return cache.rows(), keys[missing].tolist()


def fill(*names):
    """As if used a day apart, in that order, long ago."""
    for day, name in enumerate(names):
        os.utime(table(name)[0].packs[0], (0, 86_400 * day))


@given(st.lists(st.lists(st.integers(0, 30), min_size=1), min_size=1, max_size=5))
def test_each_row_is_computed_once_whatever_sets_it_is_asked_for_in(tmp_path_factory, sets):
    name, known = str(tmp_path_factory.mktemp("recipe")), set()
    for keys in sets:
        found, computed = table(name, keys)
        assert (found[:][:, 0].tolist(), sorted(computed)) == (keys, sorted(set(keys) - known))
        known |= set(keys)


@given(st.integers(0, 400), st.binary(min_size=1, max_size=8) | st.none())
@example(64, None)
def test_a_damaged_file_is_computed_again(tmp_path_factory, start, noise):
    """Without noise, the file is zeroed from there on."""
    name = str(tmp_path_factory.mktemp("recipe"))
    (path,) = table(name)[0].packs
    content = path.read_bytes()
    noise = noise or bytes(len(content) - start)
    path.write_bytes(content[:start] + noise + content[start + len(noise) :])
    assert (table(name)[0][:] == np.arange(10)[:, None]).all()
    assert table(name)[1] == []


def test_what_was_used_least_recently_goes_first_and_others_files_stay(folder):
    fill("a", "b", "c")
    (folder / "features" / "mine.npy").write_bytes(bytes(10**6))
    table("a")
    assert rows("cache") == [
        {"kind": "features", "files": 3, "bytes": pytest.approx(240_000, rel=0.05), "folder": str(folder / "features")}
    ]
    assert "holds 0.2 MB of at most 0.2 MB" in output("cache", "--prune", "--size", "200 kB")
    assert [bool(table(name)[1]) for name in "abc"] == [False, True, False]
    assert (folder / "features" / "mine.npy").exists()
    assert "such as 500MB" in refusal("cache", "--prune", "--size", "plenty")


def test_nothing_that_a_running_sweep_uses_is_dropped(folder):
    fill("a", "b")
    with cache_in_use():
        old, new = table("a")[0], table("new")[0]
        assert [len(prune(0)) for _ in range(2)] == [1, 0]
        assert (old[:] == new[:]).all()
    assert len(prune(0)) == 2


def test_a_sweep_leaves_the_cache_within_its_size(folder, monkeypatch):
    monkeypatch.setenv("FER_BENCH_CACHE_SIZE", "100kB")
    with cache_in_use():
        for name in "abc":
            table(name)
    assert len(cached_files()) == 1
