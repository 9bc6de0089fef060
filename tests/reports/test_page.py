import csv
import io
import re
import shutil
import subprocess
from urllib.parse import unquote

import numpy as np
import pytest
from playwright.sync_api import expect
from support import browser
from support.commands import output, rows
from support.invented import invented_row, written
from support.latex import compiled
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
        # Going to the address that it has would be a reload, which keeps the reader's choices.
        tab.goto("about:blank")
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
    found += [
        invented_row("gabor_ssa_svm", np.ones((2, 20, 4), bool), [0.4, 0.4], classes=[SCRIPT, "<b>x</b>"], sampler=name)
        for name in ("ssa", "ssa_recentred", "ga")
    ]
    stores = written(folder / "one", found[:4]), written(folder / "two", found[4:])
    return output("report", *stores, "-o", folder / "a #1.html", "--format", "latex"), folder / "a #1.html"


def cells(page, table, position):
    return page.locator(f"{SHOWN} {table} tbody tr:visible td:nth-child({position})").all_text_contents()


def copied(page, form, table=".leaderboard"):
    page.eval_on_selector_all(".done", "found => found.forEach(each => each.classList.remove('done'))")
    page.click(f"{SHOWN} {table} [data-copy={form}]")
    page.wait_for_selector(f"{SHOWN} {table} [data-copy={form}].done")
    return page.evaluate("navigator.clipboard.readText()")


def test_it_opens_with_the_answer_and_shows_one_board_at_a_time(opened, report, results):
    page, best = opened(report), rows("best", results)
    assert page.locator("article").first.bounding_box()["y"] < 150
    # The sweep repeats its searches, so it is about the samplers, whose tables come first too.
    compared = [row for row in rows("compare", results) if row["protocol"] == best[0]["protocol"]]
    verdict = next(row["verdict"] for row in compared if row["pipeline"] == best[0]["pipeline"])
    assert " ".join(page.locator("article .answer, article .answer + p").all_inner_texts()) == verdict
    assert page.locator(f"{SHOWN} .part").first.get_attribute("id").endswith("-samplers")
    assert best[0]["answer"] in page.inner_text(f"{SHOWN} .leaderboard .verdict")
    assert f"Expect {best[0]['estimate']:.1%}" in page.inner_text("article .further")
    page.click("article .further a")
    page.wait_for_function(f"document.querySelector('{SHOWN} .leaderboard').getBoundingClientRect().top < 100")
    assert page.evaluate("[...document.querySelectorAll('article a')].every(each => document.querySelector(each.hash))")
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


def test_a_samplers_name_finds_that_sampler_though_other_cells_hold_it(opened, joint):
    page = opened(joint[1])
    expected = {"ssa": ["ssa", "ssa_recentred"], "GA": ["ga"], "gabor": ["ssa", "ssa_recentred", "ga"], "nothing": []}
    for words, samplers in expected.items():
        page.fill("input", words)
        assert cells(page, ".leaderboard", 3) == samplers
        assert f"{len(samplers)} of 11 rows" in page.inner_text(".leaderboard .filtered")


def test_back_from_a_figure_finds_the_row_the_filter_and_the_order(opened, report):
    page = opened(report)
    page.fill(f"{SHOWN} input", "poor")
    page.click(f"{SHOWN} .leaderboard th:has-text('Sampler')")
    page.locator(f"{SHOWN} .leaderboard tbody tr:visible").first.click()
    chosen = f"{SHOWN} table[aria-label^='Confusion matrix of poor / grid']"
    page.wait_for_selector(chosen)
    # Without the browser's cache of whole pages, which Playwright turns off.
    page.locator(f"{SHOWN} figure a:text('PNG')").first.click()
    page.wait_for_url("**/*.png")
    page.go_back()
    page.wait_for_selector(chosen)
    assert cells(page, ".leaderboard", 3) == ["grid", "random", "ssa"]
    assert page.locator(f"{SHOWN} .chosen td").all_text_contents()[1:3] == ["poor", "grid"]
    page.events[:] = [each for each in page.events if not str(each).startswith(report.parent.as_uri())]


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
    wrong = rows("show", "mistakes", results, "--pipeline", row.plan.pipeline, "--sampler", row.plan.sampler)
    known = {(each["image"], each["subject"], each["label"], each["predicted"]) for each in wrong}
    listed = list(zip(*(cells(page, "table[aria-label^=Mistakes]", at) for at in range(1, 5)), strict=True))
    assert len(set(listed)) == min(60, len(set(found.positions[found.truth != found.predicted]))) > 0
    assert set(listed) <= known
    gaps = [float(each.split()[0]) for each in cells(page, ".panel table[aria-label^=Paired]", 5)]
    assert gaps == pytest.approx([100 * board.difference(row, each).value for each in board.ranked[:-1]], abs=0.06)


def test_every_table_can_be_copied_and_every_figure_has_its_files(opened, report, results):
    page = opened(report)
    assert page.locator("table").count() == page.locator("[data-copy=latex]").count() > 10
    latex = copied(page, "latex")
    assert output("leaderboard", results, "--format", "latex").startswith(latex)
    accuracies = [float(row["accuracy"]) for row in csv.DictReader(io.StringIO(copied(page, "csv")))]
    assert accuracies == [row["accuracy"] for row in rows("leaderboard", results)[:6]]
    page.fill(f"{SHOWN} input", "poor")
    for _ in range(2):
        page.click(f"{SHOWN} .leaderboard th:has-text('Sampler')")
    shown = [(row["pipeline"], row["sampler"]) for row in csv.DictReader(io.StringIO(copied(page, "csv")))]
    assert shown == [("poor", name) for name in ("ssa", "random", "grid")]
    lines = copied(page, "latex").splitlines()
    assert set(lines) < set(latex.splitlines()) and len(lines) == len(latex.splitlines()) - 3
    assert re.findall(r"poor & (\w+)", "\n".join(lines)) == ["ssa", "random", "grid"]
    assert page.evaluate("document.images.length > 10 && [...document.images].every(each => each.naturalWidth)")
    links = page.evaluate("[...document.querySelectorAll('figure a')].map(each => each.getAttribute('href'))")
    assert len(set(links)) == 3 * page.locator("figure").count()
    assert all((report.parent / unquote(link)).stat().st_size for link in links)


def test_a_copy_too_long_for_one_float_compiles_with_each_row_once(opened, report, tmp_path):
    page, table = opened(report), ".table:has([aria-label^=Mistakes])"
    page.locator(f"{SHOWN} .leaderboard tbody tr").last.click()
    page.wait_for_selector(f"{SHOWN} [aria-label^='Mistakes of poor']")
    # These 60 rows would fit one.
    page.locator(f"{SHOWN} {table}").evaluate(
        """table => table.dataset.copies = table.dataset.copies.replace(/"most_rows": \\d+/, '"most_rows": 25')"""
    )
    latex, images = copied(page, "latex", table), cells(page, table, 1)
    assert (latex.count(r"\caption"), latex.count(r"\label")) == (3, 1)
    printed = "".join(compiled(tmp_path, latex).split()).replace("_", "")
    assert [printed.count(each.replace("_", "")) for each in images] == [1] * 60


def test_two_folders_share_a_board_and_names_stay_text(opened, joint):
    latex, path = joint
    page = opened(path)
    assert set(cells(page, ".leaderboard", 2)) > {*ODD_NAMES[1:], SCRIPT, "CK+ (1)"}
    assert "Trained on <b>the web</b>." in page.inner_text("article")
    assert page.inner_text("body").count("Best by tuning score") == 1
    page.select_option("select", label=f"{SCRIPT} / grid (invented)")
    page.wait_for_selector(".panel [aria-label^=Paired] td:first-child:has-text('</textarea>')")
    assert cells(page, ".matrix", 1) == [SCRIPT, "<b>x</b>"]
    assert page.locator("b, img[src=x]").count() == 0 and page.locator("script").count() == 1
    assert (path.parent / unquote(page.locator("figure a").first.get_attribute("href"))).exists()
    assert "Macro-F1" in latex and "The pipeline chosen by its tuning score" in latex


def test_a_phone_shows_the_accuracy_and_the_whole_menu(opened, report, joint):
    for path in (report, joint[1]):
        page = opened(path, 390)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        for part in page.locator(f"nav a, {SHOWN} .leaderboard tbody td:nth-child(4)").all():
            box = part.bounding_box()
            assert box["x"] + box["width"] <= 390


def test_a_table_that_is_too_wide_says_so_and_keeps_its_names_in_sight(opened, report):
    page = opened(report)
    cue, name = page.locator(f"{SHOWN} .leaderboard .cue"), page.locator(f"{SHOWN} .leaderboard tbody .name").first
    assert cue.inner_text() == ""
    page.set_viewport_size({"width": 390, "height": 800})
    expect(cue).to_contain_text("more columns")
    page.eval_on_selector(f"{SHOWN} .leaderboard .scroll", "box => box.scrollLeft = box.scrollWidth")
    assert 0 <= name.bounding_box()["x"] < 20
    sampler = page.locator(f"{SHOWN} .leaderboard tbody .also").first.text_content()
    assert name.evaluate("cell => getComputedStyle(cell, '::after').content") == f'"{sampler}"'


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler")
def test_a_printed_page_holds_every_column(opened, report, joint, tmp_path):
    for path in (report, joint[1]):
        # A4 less its margins.
        page = opened(path, 703)
        page.locator("input").first.fill("grid")
        page.emulate_media(media="print")
        widths = page.evaluate(
            "[...document.querySelectorAll('table')].map(each => each.getBoundingClientRect().right)"
        )
        assert 0 < min(widths) <= max(widths) <= 703
        page.pdf(path=tmp_path / "page.pdf", format="A4")
        page.emulate_media(media="screen")
        words = subprocess.check_output(["pdftotext", tmp_path / "page.pdf", "-"], text=True).split()
        assert {"Balanced", "Evals", "Fit", "parameters", "Holm", "Estimate", "Filtered"} <= set(words)
