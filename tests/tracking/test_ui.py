"""MLflow's own pages, in a browser 1280 pixels wide."""

import signal

import psutil
import pytest
from support import browser
from support.commands import rows, start
from support.sweeps import run_jobs

from fer_bench.results.store import Store
from fer_bench.tracking.destination import Destination
from fer_bench.tracking.sync import sync

WIDTH = 1280
SAMPLERS = ["grid", "ssa", "ssa_recentred", "random", "ga"]
# One more than MLflow draws unless it is told otherwise.
ROWS = 11
BOARD_COLUMNS = ["accuracy", "interval_95", "search_seconds"]
TIMING_COLUMNS = ["search_seconds", "speed_up", "accuracy", "evaluations"]

# Of the metrics and tags, from the left.
HEADINGS = """() => [...document.querySelectorAll("[role=columnheader]")]
    .filter(each => /^(metrics|tags)[.]/.test(each.getAttribute("col-id")))
    .sort((a, b) => a.getBoundingClientRect().x - b.getBoundingClientRect().x)
    .map(each => each.getAttribute("col-id").split("`")[1])"""
FORGET_BOARDS = r"""() => Object.entries(localStorage).forEach(([key, text]) => {
    localStorage[key] = text.replace(/tags.board = '\w+'/, "tags.board = 'gone'");
})"""


@pytest.fixture(scope="module")
def folders(tmp_path_factory, empty_store):
    first, second = (empty_store(tmp_path_factory.mktemp(name)) for name in ("first", "second"))
    protocols = "datasets.faces.protocol=[{holdout: {repeats: 1}}, {subject_kfold: {folds: 2}}]"
    run_jobs(first, settings=[protocols, "features=gabor", "budget=8"])
    run_jobs(second, settings=["features=[hog, lbp]", f"samplers={SAMPLERS}", "budget=8"])
    # So that `ui` need not draw the rows' pictures.
    sync([Store(first), Store(second)], lambda row, folder: None)
    return first, second


def column(page, name, count):
    """From the top down, once it has `count` cells. It must be on the screen."""
    cells = page.locator(f"[role=gridcell][col-id='{name}']")
    page.wait_for_function(f"document.querySelectorAll(\"[role=gridcell][col-id='{name}']\").length == {count}")
    boxes = cells.evaluate_all("all => all.map(each => [each.getBoundingClientRect().toJSON(), each.innerText])")
    assert all(box["right"] <= WIDTH for box, _ in boxes)
    return [text for _, text in sorted(boxes, key=lambda each: each[0]["y"])]


def wait_for_columns(page, first):
    page.wait_for_function(f"first => first.every((name, at) => ({HEADINGS})()[at] == name)", arg=first)


def choose_view(page, name):
    page.click("button:has-text('Views'), button:has-text('Leaderboard:')")
    page.get_by_role("menu").get_by_text(name).click()


def assert_leaderboard(page, expected):
    wait_for_columns(page, BOARD_COLUMNS)
    accuracies = column(page, "metrics.`accuracy`", len(expected))
    assert [float(each) for each in accuracies] == pytest.approx([row["accuracy"] for row in expected], abs=1e-4)
    assert all(len(each) <= 6 for each in accuracies)
    assert all(float(each) > 0 for each in column(page, "metrics.`search_seconds`", len(expected)))
    assert all(" to " in each for each in column(page, "tags.`interval_95`", len(expected)))
    assert "LEAKS" not in page.inner_text("[role=grid], [role=treegrid]")


def check_a_view_outlasts_back(page, board):
    # This row is of the second folder.
    page.click("[role=gridcell] a:has-text('ssa: hog')")
    page.wait_for_selector("a:has-text('ssa, seed 0, fold 1: hog')")
    page.go_back()
    assert_leaderboard(page, board)

    choose_view(page, "Sampler timing, in CPU seconds: faces")
    wait_for_columns(page, TIMING_COLUMNS)
    page.go_back()
    assert_leaderboard(page, board)
    page.go_forward()
    wait_for_columns(page, TIMING_COLUMNS)
    seconds = [float(each) for each in column(page, "metrics.`search_seconds`", ROWS)]
    assert seconds == sorted(seconds) and column(page, "metrics.`evaluations`", ROWS)


def check_a_saved_layout_outlasts_our_address(page, address, board):
    """The layout that is saved is the timing view's, which must be open."""
    page.get_by_role("button", name="Override saved view").click()
    page.wait_for_url(lambda url: "viewStateShareKey" not in url)
    page.goto(address)
    assert_leaderboard(page, board)
    page.reload()
    assert_leaderboard(page, board)
    page.go_back()
    wait_for_columns(page, TIMING_COLUMNS)


def check_a_users_filter_ranks_rows_and_outlasts_reload(page, address, board):
    page.goto(address)
    wait_for_columns(page, BOARD_COLUMNS)
    page.get_by_test_id("search-box").fill("params.sampler = 'grid'")
    page.keyboard.press("Enter")
    grids = [f"{row['accuracy']:.4g}" for row in board if row["sampler"] == "grid"]
    assert column(page, "metrics.`accuracy`", 6) == [*grids, *"----"]
    page.reload()
    assert column(page, "metrics.`accuracy`", 6) == [*grids, *"----"]


def check_the_charts(page, address, board, client):
    page.goto(f"{address.replace('=leaderboard-', '=sampler_timing-')}&compareRunsMode=CHART")
    page.wait_for_function("/Results\\s*.3.[^]*best_so_far[^]*Model metrics/.test(document.body.innerText)")
    charts = f"""() => {{
        const drawn = [...document.querySelectorAll(".js-plotly-plot")].slice(0, 3).map(each => each.data);
        return drawn[2]?.filter(line => line.y?.length).length >= {ROWS} && drawn;
    }}"""
    (bars,), _, lines = page.wait_for_function(charts).json_value()
    assert sorted(bars["x"]) == pytest.approx(sorted(row["search_seconds"] for row in board), rel=1e-3)
    assert len(set(bars["marker"]["color"])) == ROWS
    # That is about what the list beside the charts shows of a name.
    assert {name[:18] for name in bars["names"]} == {f"{row['sampler']}: {row['pipeline']} on "[:18] for row in board}
    assert {line["uuid"] for line in lines} == set(bars["y"])
    for line in lines:
        assert line["y"] == [each.value for each in client.get_metric_history(line["uuid"], "best_so_far")]


def browse(page, address, folders):
    board, own_board = ([row for row in rows("leaderboard", *of) if not row["leaks"]] for of in (folders, folders[:1]))
    client = Destination.of(folders[0]).client()
    assert len(board) == ROWS
    page.goto(address)
    assert_leaderboard(page, board)
    assert page.get_by_text("Leaderboard rows of fer_bench on faces").is_visible()
    check_a_view_outlasts_back(page, board)
    check_a_saved_layout_outlasts_our_address(page, address, board)
    # As if the stored layouts were from another results folder, served at this address before.
    page.evaluate(FORGET_BOARDS)
    check_a_users_filter_ranks_rows_and_outlasts_reload(page, address, board)
    check_the_charts(page, address, board, client)

    # The first folder's own experiment, as the list of experiments links to it.
    own = client.get_experiment_by_name("small").experiment_id
    page.goto(f"{address.partition('#')[0]}#/experiments/{own}/runs")
    assert_leaderboard(page, own_board)


def test_the_views_of_one_folder_and_of_two(folders):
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
