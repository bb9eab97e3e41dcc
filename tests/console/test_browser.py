"""A duty officer's day in Chromium, with a real broker and a real uplink."""

from playwright.sync_api import expect

from edge.console.server import Server
from edge.console.settings import ConsoleSettings
from tests.support.browser import COUNT_TONES, logged_in
from tests.support.console import PASSWORD, LedgerDesk, enrol, png
from tests.support.mosquitto import wait_until

NAME = '=1+1 <img src=x onerror="document.title=1">'


def test_a_suspect_arrives_sounds_and_is_overruled_by_keyboard(browser, server, broker, tmp_path):
    server.console.logins.add("ada", "reviewer", PASSWORD, "tester")
    enrol(server.console, "main", NAME, 1)
    page, faults = logged_in(browser, server.url, "ada", PASSWORD), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
    page.evaluate(COUNT_TONES)
    page.keyboard.press("x")  # a browser keeps quiet until a key or a click
    expect(page.locator("#suspects")).to_contain_text("No suspects waiting")

    with LedgerDesk(tmp_path / "desk", broker.settings(fleet=True)) as desk:
        desk.judge("suspect", NAME, pictures=[png(2)])
        expect(page.locator(".alarm .name")).to_have_text(NAME)
        expect(page.locator("#suspects img")).to_have_count(0)
        wait_until(lambda: page.evaluate("window.tones") >= 8, "the alarm to repeat")
        desk.uplink.set_state("jammed", "Clear the feeder")
        expect(page.locator("#desks")).to_contain_text("jammed")

        page.keyboard.press("a")
        expect(page.locator(".alarm")).to_have_count(0)
        desk.wait_receipted()
        page.click("#queue a.line")
        expect(page.locator("h1")).to_contain_text(NAME)
        expect(page.locator("main")).to_contain_text("about 130 times as likely from a skilled forger")
        page.wait_for_load_state()
        assert page.evaluate("[...document.querySelectorAll('main figure img')].map((i) => i.naturalWidth)") == [8, 8]
        page.keyboard.press("ArrowRight")
        page.keyboard.press("ArrowLeft")  # a change of mind types nothing
        page.keyboard.type("Showed a passport <b>")
        page.keyboard.press("Enter")
        expect(page.locator(".notes")).to_have_text("Case 1 is accepted.")
        [entry] = wait_until(lambda: desk.ledger.newest(1, "decision"), "the decision at the desk")
        assert (entry.body["action"], entry.body["note"]) == ("overrule", "Showed a passport <b>")

    page.goto(f"{server.url}/audit")
    expect(page.locator("tr", has_text="overrule")).to_contain_text("Showed a passport <b>")
    page.goto(f"{server.url}/search")
    with page.expect_download() as export:
        page.click("text=Export CSV")
    assert "\"'=1+1 <img" in export.value.path().read_text(encoding="utf-8")
    assert faults == []
    page.close()


def test_the_dashboard_says_when_it_is_cut_off(browser, broker, tmp_path):
    with Server(tmp_path / "console", ConsoleSettings(port=0, mqtt=broker.settings())) as server:
        server.console.logins.add("wall", "viewer", PASSWORD, "tester")
        page = logged_in(browser, server.url, "wall", PASSWORD)
        broker.kill()
        expect(page.locator("#lost")).to_contain_text("not receiving verdicts")
        broker.start()
        expect(page.locator("#lost")).to_be_hidden()
    expect(page.locator("#lost")).to_contain_text("No connection to the console")
    with Server(tmp_path / "console", ConsoleSettings(port=int(server.url.rpartition(":")[2]), mqtt=broker.settings())):
        expect(page.locator("#lost")).to_be_hidden()
    page.close()
