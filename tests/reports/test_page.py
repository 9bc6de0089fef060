import pytest
from support import browser
from support.commands import output
from support.sweeps import ODD_NAMES, run_jobs


def opened(page, path):
    """Whatever the page requests or complains of."""
    events = []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", events.append)
    page.on("request", lambda request: events.append(request.url))
    page.goto(path.as_uri())
    return [each for each in events if each != path.as_uri() and not str(each).startswith("data:")]


def test_the_report_works_offline_sorts_and_has_its_figures(results, tmp_path):
    output("report", results, "-o", tmp_path / "report.html")
    for name in ("accuracy_time", "confusion", "roc", "convergence_poor", "surface_hog_pca_svm", "sizes"):
        assert all(
            (tmp_path / "report_figures" / f"01_a_synthetic_{name}.{form}").stat().st_size for form in ("png", "pdf")
        )
    with browser.page() as page:
        assert opened(page, tmp_path / "report.html") == []
        assert page.evaluate("document.images.length > 15 && [...document.images].every(each => each.naturalWidth)")
        table = page.locator("table").first
        table.get_by_text("Search s").click()
        seconds = [float(cell.get_attribute("data-value")) for cell in table.locator("td:nth-child(8)").all()]
        assert seconds == sorted(seconds) and len(seconds) == 6
        assert all(words in page.inner_text("body") for words in ("Leakage", "Split seed: 0", "scikit-learn 1."))


def test_names_stay_text_in_the_page(odd_results, tmp_path):
    output("report", odd_results, "-o", tmp_path / "report.html")
    with browser.page() as page:
        assert opened(page, tmp_path / "report.html") == []
        assert page.locator("b").count() == 0
        assert all(name in page.inner_text("body") for name in ODD_NAMES)


@pytest.mark.parametrize("asked", [False, True])
def test_faces_are_shown_only_when_asked_for(tmp_path, asked):
    run_jobs(tmp_path, settings=["samplers=default"])
    output("report", tmp_path, *["--faces"] * asked)
    assert any((tmp_path / "report_figures").glob("*mistakes*")) == asked
