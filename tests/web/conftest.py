import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import program
from tests.web.browsing import PATIENCE_MS, opened
from tests.web.server import serving


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    (folder / "data").mkdir()
    return folder


@pytest.fixture(scope="module")
def server(home):
    limits = ["--upload-limit=1M", "--output-limit=20M", "--memory-limit=400M"]
    with serving(home, "--data", "data", *limits) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session, as Playwright keeps an event loop running in this thread."""
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program("chromium"), args=["--disable-gpu"]
        )


@pytest.fixture
def page(browser, server):
    """Logged in."""
    with opened(browser, server.login_url) as page:
        yield page
