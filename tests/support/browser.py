"""Debian's Chromium, kept off the network."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from edge.console.web.visit import SESSION_COOKIE
from tests.support.console import PASSWORD

PATIENCE_MS = 120_000
SIZES = {"wall": {"width": 1920, "height": 1080}, "phone": {"width": 390, "height": 844}}
COUNT_TONES = """() => {
    window.tones = 0;
    const start = OscillatorNode.prototype.start;
    OscillatorNode.prototype.start = function (at) { window.tones++; start.call(this, at); };
}"""
expect.set_options(timeout=PATIENCE_MS)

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
    page.set_default_timeout(PATIENCE_MS)
    page.goto(url)
    page.fill("[name=name]", name)
    page.fill("[name=password]", password)
    page.keyboard.press("Enter")
    page.wait_for_selector("#live.on")
    return page


def entered(browser, server, name, role, size):
    """A blank page with the session of a new login."""
    logins = server.console.logins
    logins.add(name, role, PASSWORD, "tester")
    context = browser.new_context(reduced_motion="reduce", viewport=size, base_url=server.url)
    context.set_default_timeout(PATIENCE_MS)
    context.add_cookies([{"name": SESSION_COOKIE, "value": logins.start_session(name, "test"), "url": server.url}])
    return context.new_page()


def fits_the_screen(page, name):
    """Whether nothing sticks out sideways. With INKGATE_SCREENSHOTS set to a folder, it saves a picture there."""
    page.wait_for_load_state()
    if folder := os.environ.get("INKGATE_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}-{page.viewport_size['width']}.png", full_page=True)
    return page.evaluate(
        "[document.documentElement, ...document.querySelectorAll('.card')].every((e) => e.scrollWidth <= e.clientWidth)"
    )
