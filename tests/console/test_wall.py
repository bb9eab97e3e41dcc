"""The dashboard tells the truth, on a wall and on a phone, with 30 desks and long names."""

import pytest
from playwright.sync_api import expect

from edge.console.logins import LONGEST_SESSION_S
from edge.mqtt.messages import Change
from tests.support.browser import COUNT_TONES, SIZES, fits_the_screen
from tests.support.console import PASSWORD, Feeder, Visitor, enrol

LONG_NAME = "Hans-Joachim Freiherr von Münchhausen-Bodenwerder 王小明"
PAGES = ("queue", "alerts", "search", "people", "forms", "reports", "approvals", "desks", "audit", "logins")
OUT_OF_VIEW = """(elements) => elements.filter((element) => {
    const box = element.getBoundingClientRect(), part = element.closest('section').getBoundingClientRect();
    return box.bottom > Math.min(part.bottom, innerHeight) + 1 || box.right > part.right + 1
        || (element.clientWidth && element.scrollWidth > element.clientWidth);
}).map((element) => element.textContent)"""


@pytest.fixture
def crowd(server):
    """30 desks of which 20 have stopped, 8 suspects and 9 alerts."""
    console = server.console
    console.store.rows("PRAGMA synchronous=OFF")
    desks = [Feeder(console, "head-office", f"counter-ground-floor-east-{number}") for number in range(1, 31)]
    for number, desk in enumerate(desks):
        desk.report(
            **({"online": False, "state": "stopped"} if number < 20 else {"alarm": "Full"} if number > 20 else {})
        )
    for number, desk in enumerate(desks[:8]):
        desk.judge("suspect", f"{LONG_NAME} {number}", hours_ago=number)
        desk.judge("review", f"{number} {LONG_NAME}")
    enrol(console, "head-office", LONG_NAME, 1, 2)
    console.sites.change("head-office", [Change(change="account", name="shop", signers=[LONG_NAME], by="tester")])
    return desks


def test_the_counts_the_oldest_suspects_and_every_troubled_desk_stay_in_view(crowd, enter):
    page = enter()
    expect(page.locator(".desk.troubled")).to_have_count(29)
    expect(page.locator("#counts")).to_have_text("8 Suspects 9 Alerts 8 To review 29 Desks in trouble")
    expect(page.locator(".alarm .name")).to_have_text([f"{LONG_NAME} {number}" for number in (7, 6, 5, 4)])
    assert fits_the_screen(page, "board")
    assert page.locator("#counts a, .alarm, .alarm .name, .alert, .desk, .desk .grow").evaluate_all(OUT_OF_VIEW) == []
    assert page.evaluate("document.documentElement.scrollHeight") == 1080
    assert page.locator(".desk").first.evaluate("(desk) => parseFloat(getComputedStyle(desk).fontSize)") >= 15
    numbers = [int(text.split()[0].rpartition("-")[2]) for text in page.locator(".desk").all_inner_texts()]
    assert numbers == [*range(1, 21), *range(22, 31), 21]

    page.click("text=See all 9 alerts")
    expect(page.locator(".alert")).to_have_count(9)
    page.click("text=Acknowledge these 9")
    expect(page.locator(".alert")).to_have_count(0)


def test_every_page_fits_both_screens(crowd, enter):
    page = enter(role="admin", name="administrator-of-the-night-shift@head-office")
    for name, path in [
        ("board", "/"),
        ("person", f"/person?site=head-office&name={LONG_NAME}"),
        *((n, f"/{n}") for n in PAGES),
    ]:
        page.goto(path)
        page.wait_for_selector("#live.on")
        for size in SIZES.values():
            page.set_viewport_size(size)
            assert fits_the_screen(page, name), (path, size)
        assert page.locator(".top").bounding_box()["height"] < 60
    page.click("text=Menu")
    expect(page.locator("#menu")).to_be_in_viewport(ratio=1, timeout=5000)


def test_on_a_phone_a_new_suspect_is_in_view_and_the_desks_page_is_live(server, enter):
    desks = [Feeder(server.console, desk=f"d-{number}") for number in range(12)]
    for desk in desks:
        desk.report()
    page = enter(size="phone")
    page.click("text=Menu")
    page.click("nav >> text=Desks")
    page.wait_for_url("**/desks")
    page.evaluate("() => scrollTo(0, 1000)")
    page.evaluate(COUNT_TONES)
    page.keyboard.press("x")
    expect(page.locator("#sound")).to_be_hidden()
    page.wait_for_selector("#live.on")

    desks[3].report(online=False, state="stopped")
    expect(page.locator("tbody tr").first).to_contain_text("north/d-3 stopped", use_inner_text=True, ignore_case=True)
    page.wait_for_function("() => window.tones > 0")
    desks[0].judge("suspect")
    expect(page.locator("#waiting")).to_have_text("1 suspect")
    expect(page.locator("#waiting")).to_be_in_viewport()


def test_a_login_warns_before_it_ends_is_loud_after_and_comes_back_to_its_page(server, enter):
    page = enter("/search?q=c-1")
    page.evaluate(COUNT_TONES)
    page.keyboard.press("Escape")
    page.keyboard.press("x")
    server.console.store.rows("UPDATE sessions SET started = started - ?", LONGEST_SESSION_S - 3.5 * 3600)
    expect(page.locator("#login-end")).to_contain_text("This login ends in 3 h")
    server.console.store.rows("UPDATE sessions SET started = 0")
    expect(page.locator("#login-end")).to_contain_text("You are logged out")
    page.wait_for_function("() => window.tones >= 4")
    assert fits_the_screen(page, "logged-out")

    page.set_viewport_size(SIZES["phone"])
    assert fits_the_screen(page, "logged-out")
    page.reload()
    assert fits_the_screen(page, "login")
    page.fill("[name=name]", "ada")
    page.fill("[name=password]", PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url("**/search?q=c-1")


def test_a_login_leads_only_to_the_consoles_own_pages(server):
    visitor = Visitor(server, "viewer", "ada")
    visitor.log_in("ada", "wrong")
    for wanted in ("//other.example", "/\\other.example", "http://other.example", "/\t/other.example"):
        assert visitor.send_form("/login", name="ada", password=PASSWORD, next=wanted).headers["location"] == "/"
