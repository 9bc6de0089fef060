"""The user's extractor, protocol and pruner of docs/extending.md: as written, edited, and breaking their contracts."""

import json

import pytest
from support.commands import finish, output, start
from support.examples import DOCS, write_examples
from support.sweeps import answers, records, run_jobs

from fer_bench import catalog, extending
from fer_bench.analysis.frames import load_results
from fer_bench.core.errors import InputError
from fer_bench.features.own import OwnExtractor
from fer_bench.reports.page import methods_text

SMALL = ["datasets.faces.synthetic.takes=1", "classifiers=knn", "features={'edges:Edges': {cells: 4}}"]


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    write_examples(tmp_path, monkeypatch)
    return tmp_path / "open.yaml"


def edit(sweep, name, old, new):
    text = (path := sweep.with_name(name)).read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def run(sweep, *settings, out="out"):
    return run_jobs(sweep.parent / out, sweep, settings=[*SMALL, *settings])


def test_every_public_name_is_in_the_reference():
    assert [name for name in extending.__all__ if f"`{name}`" not in (DOCS / "api.md").read_text()] == []


def test_the_examples_run_here_and_on_ray_workers(sweep, tmp_path):
    assert run_jobs(tmp_path / "here", sweep) == (2, 0, [])
    assert any(each.outcome.history.stopped for each in records(tmp_path / "here"))
    assert finish(start("run", sweep, "--workers", 1, "--out", tmp_path / "ray")).status == 0
    assert answers(tmp_path / "ray") == answers(tmp_path / "here")
    ((protocol, leaks),) = load_results(tmp_path / "here").leaderboard[["protocol", "leaks"]].values
    assert (protocol, leaks) == ("blocks:in_order (folds 2, 2 splits)", False)
    job = records(tmp_path / "here")[0].job
    assert "first_fold:FirstFold (share 0.95)" in methods_text._effort(job)


def test_a_replay_prunes_as_a_live_search(sweep, tmp_path):
    run(sweep), run(sweep, "replay=true", out="replayed")
    assert list(answers(tmp_path / "replayed").values()) == list(answers(tmp_path / "out").values())


def test_an_edit_reruns_its_jobs(sweep):
    assert (run(sweep).ran, run(sweep).ran) == (2, 0)
    for change in (
        ("edges.py", "mean(", "max("),
        ("first_fold.py", " < ", " <= "),
        ("blocks.py", "~tested, tested", "tested, ~tested"),
    ):
        edit(sweep, *change)
        assert run(sweep).ran == 2


def test_a_pruner_is_watched(sweep):
    (share := sweep.with_name("share")).write_text("0.9")
    edit(sweep, "first_fold.py", "self.share = share", f"self.share = float(open({str(share)!r}).read())")
    assert (run(sweep).ran, run(sweep).ran) == (2, 0)
    share.write_text("0.5")
    assert run(sweep).ran == 2


@pytest.mark.parametrize("has_digest", [False, True])
def test_an_extractor_that_reads_is_cached_by_its_digest_alone(sweep, monkeypatch, has_digest):
    (power := sweep.with_name("power")).write_text("1")
    read = f"open({str(power)!r}).read()"
    edit(sweep, "edges.py", "return strength", f"return (strength ** int({read}))")
    edit(
        sweep, "edges.py", "self.cells = cells", f"self.cells, self.digest = cells, {read if has_digest else repr('')}"
    )
    assert run(sweep).ran == 2
    calls, call = [], OwnExtractor.__call__
    monkeypatch.setattr(OwnExtractor, "__call__", lambda self, batch: calls.append(1) or call(self, batch))
    assert (run(sweep).ran, bool(calls)) == (0, not has_digest)
    power.write_text("2")
    assert run(sweep).ran == 2


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("edges.py", "View(size=64)", "{'size': 64}", "must be a View"),
        ("edges.py", "def __call__", "def rows", "abstract"),
        ("edges.py", "self.cells = cells", "self.cells = 1 / 0", r"ZeroDivisionError.*edges.py, line"),
        ("edges.py", "self.cells = cells", "self.cells = (each for each in ())", "cannot be sent to workers"),
        ("first_fold.py", "(Pruner)", "", "is no pruner"),
        ("first_fold.py", "def stages", "def steps", "needs `stages` too"),
    ],
)
def test_a_part_that_cannot_work_is_refused_before_any_job(sweep, name, old, new, message):
    edit(sweep, name, old, new)
    with pytest.raises(InputError, match=message):
        run(sweep)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("edges.py", "(2, 4))", "(2, 4))[1:]", "a row for each"),
        ("edges.py", "(2, 4))", "(2, 4)) * np.nan", "finite numbers"),
        ("edges.py", "return strength", "return (strength - strength.mean(axis=0))", "another row alone"),
        ("first_fold.py", "list(range(1, folds))", "[0, 1]", "each of the folds 0 to 2 once"),
        ("first_fold.py", "scores[0] if scores[0] < bar else None", "scores[0] < bar", "review gave"),
        ("first_fold.py", "else 0", "else 2", "was stopped by first_fold:FirstFold"),
        (
            "first_fold.py",
            "    def review",
            "    subsamples = lambda self, y: [[-1]]\n    def review",
            "positions from",
        ),
    ],
)
def test_a_broken_contract_fails_its_jobs(sweep, name, old, new, message):
    edit(sweep, name, old, new)
    reasons = [each.reason for each in run(sweep).failures]
    assert len(reasons) == 2
    assert all(message in each for each in reasons), reasons


def test_a_package_offers_them_by_short_names(sweep, tmp_path, monkeypatch, request):
    (about := tmp_path / "extra-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Name: extra\nVersion: 1.0")
    (about / "entry_points.txt").write_text(
        "[fer_bench.features]\nedgy = edges:Edges\n[fer_bench.pruners]\nhasty = first_fold:FirstFold\n"
        "[fer_bench.protocols]\nblocky = blocks:in_order"
    )
    monkeypatch.syspath_prepend(tmp_path)
    catalog.registered.cache_clear()
    request.addfinalizer(catalog.registered.cache_clear)
    assert run(sweep, "features=edgy", "pruner=hasty", "datasets.faces.protocol=blocky") == (3, 0, [])
    listed, schema = output("list"), json.dumps(json.loads(output("schema")))
    assert all(name in listed and name in schema for name in ("edgy", "hasty", "blocky"))
