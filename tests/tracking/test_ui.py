"""MLflow's own pages, in a browser 1280 pixels wide."""

import signal

import psutil
import pytest
from support import browser
from support.commands import rows, start
from support.sweeps import run_jobs

from fer_bench.tracking.destination import Destination

WIDTH = 1280


@pytest.fixture(scope="module")
def folders(tmp_path_factory, empty_store):
    protocols = "datasets.faces.protocol=[{holdout: {repeats: 1}}, {subject_kfold: {folds: 2}}]"
    found = [empty_store(tmp_path_factory.mktemp(name)) for name in ("first", "second")]
    for folder, features in zip(found, ("[lbp, gabor]", "[hog]"), strict=True):
        run_jobs(folder, settings=[protocols, f"features={features}", "budget=8"])
    return found


def column(page, name, count):
    """From the top down, once it has `count` cells. It must be on the screen."""
    cells = page.locator(f"[role=gridcell][col-id='{name}']")
    page.wait_for_function(f"document.querySelectorAll(\"[role=gridcell][col-id='{name}']\").length == {count}")
    boxes = cells.evaluate_all("all => all.map(each => [each.getBoundingClientRect().toJSON(), each.innerText])")
    assert all(box["right"] <= WIDTH for box, _ in boxes)
    return [text for _, text in sorted(boxes, key=lambda each: each[0]["y"])]


def assert_leaderboard(page, *folders):
    expected = [row for row in rows("leaderboard", *folders) if not row["leaks"]]
    accuracies = column(page, "metrics.`accuracy`", len(expected))
    assert [float(each) for each in accuracies] == pytest.approx([row["accuracy"] for row in expected], abs=1e-4)
    assert all(len(each) <= 6 for each in accuracies)
    assert all(float(each) > 0 for each in column(page, "metrics.`search_seconds`", len(expected)))
    assert all(" to " in each for each in column(page, "tags.`interval_95`", len(expected)))
    assert "LEAKS" not in page.inner_text("[role=grid], [role=treegrid]")


def browse(page, address, folders):
    page.goto(address)
    assert_leaderboard(page, *folders)
    page.reload()
    assert_leaderboard(page, *folders)
    # This row is of the second folder.
    page.click("[role=gridcell] a:has-text('hog')")
    page.wait_for_selector("a:has-text('seed 0, fold 1 of hog')")
    page.go_back()
    assert_leaderboard(page, *folders)

    page.goto(address.replace("=leaderboard-", "=sampler_timing-"))
    column(page, "metrics.`evaluations`", 3)
    seconds = [float(each) for each in column(page, "metrics.`search_seconds`", 3)]
    assert seconds == sorted(seconds) and column(page, "metrics.`accuracy`", 3)
    page.goto(f"{address}&compareRunsMode=CHART")
    page.wait_for_function("/Results\\s*.3.[^]*best_so_far[^]*Model metrics/.test(document.body.innerText)")

    # The first folder's own experiment, as the list of experiments links to it.
    own = Destination.of(folders[0]).client().get_experiment_by_name("small").experiment_id
    page.goto(f"{address.partition('#')[0]}#/experiments/{own}/runs")
    assert_leaderboard(page, folders[0])
    page.reload()
    assert_leaderboard(page, folders[0])


def test_the_views_of_one_folder_and_of_two_outlast_reload_and_back(folders):
    with browser.page(WIDTH) as page, start("ui", *folders, "--no-browser") as server:
        try:
            address = server.stdout.readline().strip()
            family = psutil.Process(server.pid).children(recursive=True)
            sockets = [each for process in family for each in process.net_connections() if each.status == "LISTEN"]
            assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
            page.set_default_timeout(90_000)
            browse(page, address, folders)
        finally:
            server.send_signal(signal.SIGTERM)
    assert all(each.status() == "zombie" for each in psutil.wait_procs(family, timeout=10)[1])
