import csv
import io
import shutil
import subprocess
from urllib.parse import unquote

import numpy as np
import pytest
from support import browser
from support.commands import output, rows
from support.invented import invented_row, written
from support.sweeps import ODD_NAMES

from fer_bench.analysis.boards import read_boards
from fer_bench.results.store import Store

SHOWN = "section:not(.away)"
SCRIPT = "</textarea></script><img src=x onerror=alert(1)>\"'"


@pytest.fixture(scope="module")
def tab():
    with browser.page() as page:
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        page.events = []
        page.on("console", lambda message: page.events.append(message.text))
        page.on("pageerror", lambda error: page.events.append(error))
        page.on("request", lambda request: request.url.startswith("data:") or page.events.append(request.url))
        yield page


@pytest.fixture
def opened(tab):
    """Opens a report. The test fails if the page complains of anything, or requests anything but itself."""

    def open_report(path, width=1280):
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(path.as_uri())
        tab.events.remove(path.as_uri())
        return tab

    yield open_report
    events, tab.events = tab.events, []
    assert events == []


@pytest.fixture(scope="module")
def joint(tmp_path_factory):
    """Two folders, with names that try to be markup. Returns what the command printed, and the page."""
    folder, generator = tmp_path_factory.mktemp("joint"), np.random.default_rng(0)
    found = [
        invented_row(name, generator.random((2, 20, 4)) < 0.7, [0.5, 0.5], classes=[SCRIPT, "<b>x</b>"])
        for name in (*ODD_NAMES, SCRIPT, "a_very_long_name_" * 4)
    ]
    found[0] = (found[0][0].model_copy(update={"pipeline_notes": ["Trained on <b>the web</b>."]}), found[0][1])
    stores = written(folder / "one", found[:4]), written(folder / "two", found[4:])
    return output("report", *stores, "-o", folder / "a #1.html", "--format", "latex"), folder / "a #1.html"


def cells(page, table, position):
    return page.locator(f"{SHOWN} {table} tbody tr:visible td:nth-child({position})").all_text_contents()


def test_it_opens_with_the_answer_and_shows_one_board_at_a_time(opened, report, results):
    page, best = opened(report), rows("best", results)
    assert page.locator("article").first.bounding_box()["y"] < 150
    assert best[0]["answer"] in page.inner_text("article")
    assert page.locator("main > section:visible").count() == 1
    page.click(f"{SHOWN} .protocols a:has-text('holdout')")
    page.wait_for_selector(f"{SHOWN} h2 mark:has-text('leaks')")
    captions = page.locator(f"{SHOWN} figcaption").all_text_contents()
    assert captions and all(best[1]["protocol"] in each and "This protocol leaks." in each for each in captions)
    for link, words in (("Summary", "Leakage"), ("Methods", "Split seed: 0")):
        page.click(f"nav a:has-text('{link}')")
        page.wait_for_selector(f"{SHOWN}:has-text('{words}')")


def test_the_first_click_puts_the_best_row_first_and_words_filter_rows(opened, report):
    page = opened(report)
    for title, position, best_is_high in (("Search CPU s", 8, False), ("Accuracy", 4, True)):
        for descending in (best_is_high, not best_is_high):
            page.click(f"{SHOWN} .leaderboard th:has-text('{title}')")
            values = [float(each.split()[0]) for each in cells(page, ".leaderboard", position)]
            assert len(set(values)) > 1 and values == sorted(values, reverse=descending)
    page.fill(f"{SHOWN} input", "POOR ss")
    assert (cells(page, ".leaderboard", 2), cells(page, ".leaderboard", 3)) == (["poor"], ["ssa"])


def test_any_row_shows_its_matrix_classes_people_and_differences(opened, report, results):
    page, board = opened(report), read_boards([Store(results)])[0]
    row = board.ranked[-1]
    page.locator(f"{SHOWN} .leaderboard tbody tr").last.click()
    page.wait_for_selector(f"{SHOWN} table[aria-label^='Confusion matrix of {row.name}']")
    found = row.predictions()
    right = np.bincount(found.truth, found.truth == found.predicted)
    assert [int(each) for each in page.locator(f"{SHOWN} .diagonal").all_text_contents()] == list(right)
    recalls = [float(each) for each in cells(page, "table[aria-label^=Classes]", 3)]
    assert recalls == pytest.approx(100 * right / np.bincount(found.truth), abs=0.06)
    assert len(set(cells(page, "table[aria-label^=People]", 1))) == row.data.subjects
    gaps = [float(each.split()[0]) for each in cells(page, ".panel table[aria-label^=Paired]", 3)]
    assert gaps == pytest.approx([100 * board.difference(row, each).value for each in board.ranked[:-1]], abs=0.06)


def test_every_table_can_be_copied_and_every_figure_has_its_files(opened, report, results):
    page = opened(report)
    assert page.locator("table").count() == page.locator("[data-copy=latex]").count() > 10

    def copied(form):
        page.click(f"{SHOWN} .leaderboard [data-copy={form}]")
        page.wait_for_selector(f"{SHOWN} .leaderboard [data-copy={form}].done")
        return page.evaluate("navigator.clipboard.readText()")

    assert output("leaderboard", results, "--format", "latex").startswith(copied("latex"))
    accuracies = [float(row["accuracy"]) for row in csv.DictReader(io.StringIO(copied("csv")))]
    assert accuracies == [row["accuracy"] for row in rows("leaderboard", results)[:6]]
    assert page.evaluate("document.images.length > 10 && [...document.images].every(each => each.naturalWidth)")
    links = page.evaluate("[...document.querySelectorAll('figure a')].map(each => each.getAttribute('href'))")
    assert len(set(links)) == 3 * page.locator("figure").count()
    assert all((report.parent / unquote(link)).stat().st_size for link in links)


def test_two_folders_share_a_board_and_names_stay_text(opened, joint):
    latex, path = joint
    page = opened(path)
    assert set(cells(page, ".leaderboard", 2)) > {*ODD_NAMES[1:], SCRIPT, "CK+ (1)"}
    assert "Trained on <b>the web</b>." in page.inner_text("article")
    page.select_option("select", label=f"{SCRIPT} / grid (invented)")
    page.wait_for_selector(".panel:has-text('Points of accuracy by which </textarea>')")
    assert cells(page, ".matrix", 1) == [SCRIPT, "<b>x</b>"]
    assert page.locator("b, img[src=x]").count() == 0 and page.locator("script").count() == 1
    assert (path.parent / unquote(page.locator("figure a").first.get_attribute("href"))).exists()
    assert "Macro-F1" in latex and "Best pipelines" in latex


def test_a_phone_shows_the_accuracy_and_the_whole_menu(opened, report, joint):
    for path in (report, joint[1]):
        page = opened(path, 390)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        for part in page.locator(f"nav a, {SHOWN} .leaderboard td:nth-child(4)").all():
            box = part.bounding_box()
            assert box["x"] + box["width"] <= 390


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler")
def test_a_printed_page_holds_every_column(opened, report, joint, tmp_path):
    for path in (report, joint[1]):
        # A4 less its margins.
        page = opened(path, 703)
        page.emulate_media(media="print")
        widths = page.evaluate(
            "[...document.querySelectorAll('table')].map(each => each.getBoundingClientRect().right)"
        )
        assert 0 < min(widths) <= max(widths) <= 703
        page.pdf(path=tmp_path / "page.pdf", format="A4")
        page.emulate_media(media="screen")
        words = subprocess.check_output(["pdftotext", tmp_path / "page.pdf", "-"], text=True).split()
        assert {"Balanced", "Evals", "Fit", "parameters", "Holm", "Estimate"} <= set(words)
