import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def page(width=1500, height=900):
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("needs Chromium")
    with sync_playwright() as driver, driver.chromium.launch(executable_path=path, args=QUIET) as browser:
        yield browser.new_page(viewport={"width": width, "height": height})
