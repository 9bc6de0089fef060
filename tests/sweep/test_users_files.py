"""Only what we wrote is deleted or replaced, and none of it is read as data."""

import gzip
import shutil

import pytest
from support.commands import output, refusal
from support.pictures import class_folders, save
from support.sweeps import SMALL, run_jobs, saved

from fer_bench.analysis.boards import read_boards
from fer_bench.core.cache import fingerprint
from fer_bench.core.errors import InputError
from fer_bench.datasets.files.tree import scan
from fer_bench.models.model import Prediction
from fer_bench.reports.figures.row_figures import plot_row
from fer_bench.reports.formats import as_csv
from fer_bench.results.store import Store

QUICK = SMALL | {"samplers": "default"}
# As a database names its photos, and as we name jobs.
HASH = fingerprint("the user's")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def seen(root):
    tree = scan(root)
    return tree.images, tree.tables, tree.unused(), sorted(tree.folders)


def test_a_run_into_the_users_project_keeps_every_file(tmp_path):
    for folder in ("running", "running/deeper", "jobs", "journals", "failures", "surfaces", "artifacts"):
        (tmp_path / folder).mkdir()
        for name in ("notes.txt", "mine.json.gz", ".hidden", HASH):
            (tmp_path / folder / name).write_text("mine")
    (tmp_path / "running" / "empty").touch()
    before = contents(tmp_path)
    assert [run_jobs(tmp_path, QUICK)[:2] for _ in range(2)] == [(2, 0), (0, 2)]
    assert before.items() <= contents(tmp_path).items()
    assert Store(tmp_path).finished_ids() == set(Store(tmp_path).sweep().job_ids)


@pytest.mark.parametrize("name", ["run.lock", "sync.lock", "sweep.json.gz"])
def test_a_file_with_the_name_of_one_of_ours_is_left_alone(tmp_path, name):
    (tmp_path / name).write_bytes(gzip.compress(b'{"mine": 1}'))
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{name} exists and was not written by fer_bench"):
        run_jobs(tmp_path, QUICK)
    assert contents(tmp_path) == before


def test_our_own_damaged_manifest_is_replaced(tmp_path):
    run_jobs(tmp_path, QUICK)
    (tmp_path / "sweep.json.gz").write_bytes(b"damaged")
    assert run_jobs(tmp_path, QUICK)[:2] == (0, 2)


def test_a_refused_sweep_leaves_no_folder(tmp_path):
    assert "unknown feature" in refusal("run", saved(tmp_path, features="nothing"), "--out", tmp_path / "new" / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["sweep.yaml"]


def test_a_report_or_a_sheet_replaces_only_its_like(tmp_path):
    data = class_folders(tmp_path / "data")
    run_jobs(tmp_path, QUICK)
    (tmp_path / "report.html").write_text("<!doctype html><p>My thesis")
    before = contents(tmp_path)
    assert "was not written by fer_bench" in refusal("report", tmp_path)
    assert "was not written by fer_bench" in refusal("data", "check", data, "--sheet", data / "anger/s00_anger.png")
    assert contents(tmp_path) == before


def test_pruning_a_cache_among_photos_keeps_them(tmp_path, monkeypatch):
    monkeypatch.setenv("FER_BENCH_CACHE", str(tmp_path))
    photo = save(tmp_path / "happy" / f"{HASH}.png")
    run_jobs(tmp_path / "out", QUICK)
    output("cache", "--prune", "--size", "1")
    assert photo.exists() and not list(tmp_path.rglob("*.npy"))


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    """A folder with all that the commands write. MLflow's part is made by hand, as its store takes seconds."""

    folder, data = tmp_path_factory.mktemp("written"), class_folders(tmp_path_factory.mktemp("data"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FER_BENCH_CACHE", str(folder))
        run_jobs(folder, QUICK, {"faces": data})
        output("data", "check", data)
        for _ in range(2):
            output("data", "check", data, "--sheet", folder / "look.png")
    (folder / "report.html").touch()
    output("report", folder)
    (artifacts := folder / "artifacts" / ("0a" * 16) / "artifacts").mkdir(parents=True)
    plot_row(read_boards([Store(folder)])[0].rows[0], artifacts)
    (folder / "mlflow.db").touch()
    return folder


@pytest.mark.parametrize("place", [".", "results/study", "anger", "anger/deep/down"])
def test_nothing_that_we_wrote_is_data_wherever_it_lies(tmp_path, everything, place):
    class_folders(tmp_path, expressions=("anger", "happiness"))
    # The user's classes and photos may be named as our folders and files are.
    for name in (f"running/{HASH}.png", "artifacts/a.png", "stick_figures/a.png"):
        save(tmp_path / name)
    before = seen(tmp_path)
    assert len(before[0]) == 15
    shutil.copytree(everything, tmp_path / place, dirs_exist_ok=True)
    assert seen(tmp_path) == before


def test_figures_are_known_when_renamed_or_without_their_ledger(tmp_path, everything):
    shutil.copytree(everything / "report_figures", tmp_path / "for the paper")
    shutil.copytree(everything, tmp_path / "old")
    (tmp_path / "old" / "report_figures" / ".written.json").unlink()
    shutil.copy(next((everything / "report_figures").glob("*.png")), tmp_path / "figure 1.png")
    assert seen(tmp_path) == ([], [], [], [])


def test_a_run_inside_the_data_folder_resumes(tmp_path):
    data = {"faces": class_folders(tmp_path)}
    assert run_jobs(tmp_path, QUICK, data)[:2] == (2, 0)
    (tmp_path / "guesses.csv").write_text(output("show", "predictions", tmp_path, "--format", "csv"))
    assert scan(tmp_path).tables == []
    assert run_jobs(tmp_path, QUICK, data)[:2] == (0, 2)


def test_printed_predictions_are_labels_only_as_a_manifest(tmp_path):

    for name in ("guesses.csv", "manifest.csv"):
        (tmp_path / name).write_text(as_csv([Prediction("a.png", "whole", "anger")._asdict()]))
    assert scan(tmp_path).tables == ["manifest.csv"]
