"""One sweep has the same headline figures in the terminal, the frames, the page and MLflow."""

import pytest
from support import browser
from support.commands import output
from support.sweeps import SMALL, mlflow_runs, run_jobs

from fer_bench import load_results
from fer_bench.analysis.wording import factor
from fer_bench.results.store import Store
from fer_bench.tracking.destination import Destination
from fer_bench.tracking.sync import sync

SAMPLERS = ["grid", "ssa", "random"]
STEPS = {key: SMALL[key] for key in ("features", "reduce")}
SWEEP = {
    "name": "same",
    "datasets": {"faces": {"synthetic": {"people": 9, "takes": 1}, "protocol": {"subject_kfold": {"folds": 3}}}},
    "pipelines": [
        {"name": "tuned", **STEPS, "classifier": SMALL["classifiers"]},
        {"name": "fixed", **STEPS, "classifier": {"knn": {"n_neighbors": 1}}},
    ],
    "samplers": SAMPLERS,
    "budget": 8,
}
PAGE_LINES = "all => all.map(row => [...row.cells].map(cell => cell.textContent).join(' '))"


@pytest.fixture(scope="module")
def folder(tmp_path_factory, empty_store):
    folder = empty_store(tmp_path_factory.mktemp("same"))
    run_jobs(folder, SWEEP)
    return folder


@pytest.fixture(scope="module")
def frames(folder):
    """What the others are held to. Its figures differ, so that one in another's place would be noticed."""
    frames = load_results(folder)
    assert len({score(row) for row in lines(frames.leaderboard)}) >= 4
    assert sorted(frames.comparison.sampler) == sorted(SAMPLERS) and frames.comparison.speed_up.is_unique
    (best,) = lines(frames.best)
    assert with_interval(best, "estimate") not in [with_interval(row, "accuracy") for row in lines(frames.leaderboard)]
    return frames


def lines(frame):
    return frame.to_dict("records")


def with_interval(row, name):
    return row[name], row[f"{name}_low"], row[f"{name}_high"]


def score(row, name="accuracy", unit=""):
    value, low, high = (f"{100 * share:.1f}" for share in with_interval(row, name))
    return f"{value}{unit} [{low}, {high}]"


def speed_up(row):
    return "{}x [{}, {}]".format(*map(factor, with_interval(row, "speed_up")))


def in_one_line(text):
    return " ".join(text.split())


def assert_tables(frames, leaderboard, comparison):
    """Each is given as lines of text. A figure must stand in the line that names its row."""

    def stands_in(table, figure, *names):
        return any(f" {figure} " in f" {in_one_line(line)} " for line in table if set(names) <= set(line.split()))

    for row in lines(frames.leaderboard):
        assert stands_in(leaderboard, score(row), row["pipeline"], row["sampler"]), leaderboard
    for row in lines(frames.comparison):
        assert row["sampler"] == "grid" or stands_in(comparison, speed_up(row), row["sampler"]), comparison


def assert_answers(frames, text):
    (best,) = lines(frames.best)
    (focus,) = (row for row in lines(frames.comparison) if row["sampler"] == "ssa")
    assert f"Expect {score(best, 'estimate', '%')}" in in_one_line(text)
    assert focus["verdict"].partition(". ")[0] in in_one_line(text)


def test_the_terminal(folder, frames):
    leaderboard, comparison = output("leaderboard", folder), output("compare", folder)
    assert_tables(frames, leaderboard.splitlines(), comparison.splitlines())
    assert_answers(frames, leaderboard + comparison)


def test_the_page(folder, frames):
    output("report", folder)
    with browser.page() as page:
        page.goto((folder / "report.html").as_uri())
        tables = page.locator(".leaderboard"), page.locator("table", has_text="Speed-up")
        assert_tables(frames, *(table.locator("tr").evaluate_all(PAGE_LINES) for table in tables))
        assert_answers(frames, page.inner_text("header"))


def test_mlflow(folder, frames):
    sync([Store(folder)], lambda row, folder: None)
    rows = (run.data for run in mlflow_runs(folder) if "board" in run.data.tags)
    metrics = {(row.params["pipeline"], row.params["sampler"]): row.metrics for row in rows}
    for frame, name in ((frames.leaderboard, "accuracy"), (frames.comparison, "speed_up")):
        for row in lines(frame):
            to_four_digits = tuple(float(f"{value:.4g}") for value in with_interval(row, name))
            assert with_interval(metrics[row["pipeline"], row["sampler"]], name) == to_four_digits
    markdown = Destination.of(folder).client().get_experiment_by_name("same").tags["mlflow.note.content"]
    assert_answers(frames, markdown.replace("\\", ""))
