from contextlib import contextmanager

import pytest

from tests.support import program

FITS = "document.documentElement.scrollWidth <= innerWidth"


@contextmanager
def open_report(path):
    """The page in headless Chromium with no network. It may ask for nothing, and raise nothing."""
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page(offline=True, viewport={"width": 1160, "height": 900})
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(path.as_uri())
        yield page
        assert (len(requests), complaints) == (1, [])
        assert page.evaluate(FITS)
