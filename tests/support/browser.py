"""Debian's Chromium, kept off the network."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-gpu",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    program = shutil.which("chromium")
    assert program, "Chromium is not installed: run tests/install-tools.sh"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=OFFLINE, timeout=180_000)
        try:
            yield browser
        finally:
            browser.close()


def logged_in(browser, url, name, password, **context):
    page = browser.new_context(reduced_motion="reduce", **context).new_page()
    page.set_default_timeout(120_000)
    page.goto(url)
    page.fill("[name=name]", name)
    page.fill("[name=password]", password)
    page.keyboard.press("Enter")
    page.wait_for_selector("#live.on")
    return page
