"""Using a page in headless Chromium."""

from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import expect

PATIENCE_MS = 120_000
PHONE = {"width": 360, "height": 740}


@contextmanager
def opened(browser, url):
    """The page must throw no error, break no policy and ask nothing of another server."""
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on(
            "request", lambda r: urlsplit(r.url)[:2] == urlsplit(url)[:2] or faults.append(r.url)
        )
        page.goto(url)
        yield page
    assert faults == []


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def fill(page, **fields):
    for name, text in fields.items():
        page.locator(f"#job [name={name}]").fill(text)


def choose_dataset(page, label):
    page.get_by_role("radio", name="Data set").check()
    page.locator("[name=dataset]").select_option(label=label)


def rows(page, section):
    expect(page.locator(section)).to_be_visible()
    return page.locator(f"{section} tbody tr").all_inner_texts()


def fits_a_phone(page):
    """Whether nothing reaches past the screen's edge."""
    page.set_viewport_size(PHONE)
    edges = page.locator("body *:not(svg *)").evaluate_all(
        "all => all.map(each => each.getBoundingClientRect().right)"
    )
    return max(edges) <= PHONE["width"]
