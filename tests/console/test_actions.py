"""An action does what was meant, once, and says so if it fails."""

import re
from datetime import datetime

import pytest
from playwright.sync_api import expect

from edge.console.imaging import ProposedImage
from edge.console.logins import Logins
from edge.mqtt.messages import Change
from edge.synthetic.forms import saved
from edge.synthetic.strokes import Signer
from tests.support.browser import SIZES, fits_the_screen
from tests.support.console import PASSWORD, Feeder, Visitor, any_image_will_do, enrol, png, signed_by
from tests.support.mosquitto import wait_until

at_both_sizes = pytest.mark.parametrize("size", SIZES)


def audited(server, action):
    return [entry.body for entry in server.console.store.trail.entries() if entry.type == action]


def propose(console, name, seed, by="bo"):
    console.proposals.add("north", ProposedImage(name, "signature", png(seed)), by, "an upload")


def click_twice_slowly(page, button):
    """The second click of the pair comes only when the next page is there."""
    box = button.bounding_box()
    page.mouse.move(box["x"] + 9, box["y"] + 9)
    with page.expect_navigation():
        page.mouse.down()
        page.mouse.up()
    page.wait_for_selector("#live.on", state="attached")
    if moved := page.get_by_role("button", name="Reject").first.bounding_box():
        page.evaluate("(y) => document.querySelector('main').style.marginTop = `${y}px`", box["y"] - moved["y"])
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)


@at_both_sizes
def test_a_press_that_was_meant_for_one_suspect_does_not_silence_the_next(server, enter):
    feeder = Feeder(server.console)
    first, second = feeder.judge("suspect", "c-1"), feeder.judge("suspect", "c-2")
    page = enter()
    # This officer presses A just after a colleague's press has reached the screen.
    page.evaluate("""() => new MutationObserver((_, observer) => {
        if (document.querySelectorAll('.alarm').length > 1) return;
        observer.disconnect();
        document.body.dispatchEvent(new KeyboardEvent('keydown', {key: 'a', bubbles: true}));
    }).observe(document.querySelector('#suspects'), {childList: true})""")
    server.console.queues.acknowledge(first, "bo")
    expect(page.locator(".alarm")).to_have_count(1)
    expect(page.locator(".alarm button")).to_be_enabled()
    assert server.console.cases.get(second).queue == "suspect"
    page.keyboard.press("a")
    expect(page.locator(".alarm")).to_have_count(0)


@at_both_sizes
def test_a_double_click_hits_no_second_row_and_reports_no_failure(server, enter):
    for seed in (1, 2, 3):
        propose(server.console, f"c-{seed}", seed)
    page = enter("/approvals")
    click_twice_slowly(page, page.get_by_role("button", name="Reject").first)
    page.locator("form.card").last.get_by_role("button", name="Reject").dblclick()
    expect(page.locator("form.card")).to_have_count(1)
    assert [body["name"] for body in audited(server, "reject")] == ["c-1", "c-3"]
    expect(page.locator("#refusal")).to_be_hidden()


@at_both_sizes
def test_a_decision_whose_answer_is_lost_keeps_its_note_and_is_made_once(server, enter):
    n = Feeder(server.console).judge("review")
    page = enter(f"/cases/{n}")
    page.route("**/decide", lambda route: (route.fetch(), route.abort()), times=1)
    page.keyboard.press("ArrowRight")
    page.keyboard.type("No ID")
    page.keyboard.press("Enter")
    expect(page.locator("#refusal")).to_contain_text("did not answer")
    expect(page.locator("[name=note]")).to_have_value("No ID")
    page.keyboard.press("Enter")
    expect(page.locator(".notes")).to_have_text(f"Case {n} is rejected.")
    assert [body["note"] for body in audited(server, "overrule")] == ["No ID"]


@at_both_sizes
def test_a_flag_or_another_decision_stops_a_decision_and_the_note_survives(server, enter):
    console = server.console
    n = Feeder(console).judge("review")
    page = enter(f"/cases/{n}")
    page.keyboard.press("ArrowLeft")
    page.keyboard.type("Known to me")
    console.flags.add(n, "copy", "It is a copy")
    page.keyboard.press("Enter")
    expect(page.locator("#refusal")).to_contain_text("flagged while you had it open")
    expect(page.locator(".flag")).to_contain_text("It is a copy")
    expect(page.locator("[name=note]")).to_have_value("Known to me")
    assert console.cases.get(n).decided is None

    console.decisions.decide(n, "overrule", "Forged", "bo")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Enter")
    expect(page.locator("#refusal")).to_contain_text("bo has decided this case meanwhile. Your note was: Known to me")


@at_both_sizes
def test_reviewers_get_different_cases_and_skipping_holds(server, enter):
    feeder, bo = Feeder(server.console), Visitor(server, "reviewer", "bo")
    for number in range(4):
        feeder.judge("review", f"c-{number}")
    page = enter("/queue/start")
    assert page.url.endswith("/cases/1")
    assert bo.get("/queue/start").headers["location"] == "/cases/2"
    assert "open for ada" in bo.get("/queue").text
    assert bo.get("/cases/2/next").headers["location"] == "/cases/3"
    assert bo.send_form("/cases/3/decide", outcome="accepted").headers["location"] == "/cases/4"
    assert bo.get("/pulse?case=1&seen=0.0").json()["case_news"] == "This case is also open for ada."
    expect(page.locator("#case-news")).to_have_text("This case is also open for bo.")
    assert bo.send_form("/cases/4/decide", outcome="accepted").headers["location"] == "/queue"
    assert bo.get("/queue/start").headers["location"] == "/cases/2"


@pytest.mark.parametrize(("size", "more_tabs"), [("wall", 6), ("phone", 1)])
def test_acknowledge_works_in_many_tabs_and_after_a_new_login_and_says_when_it_fails(server, enter, more_tabs):
    Feeder(server.console).judge("suspect")
    page = enter()
    for _ in range(more_tabs):
        tab = page.context.new_page()
        tab.goto("/")
        tab.wait_for_selector("#live.on")
    page.route("**/acknowledge", lambda route: route.abort(), times=1)
    page.click(".alarm button")
    expect(page.locator("#refusal")).to_contain_text("Not acknowledged. The console did not answer")

    tab.goto("/login")
    tab.fill("[name=name]", "ada")
    tab.fill("[name=password]", PASSWORD)
    tab.keyboard.press("Enter")
    tab.wait_for_selector("#live.on")
    page.evaluate(
        "() => { document.body.dataset.csrf = 'of the old login'; document.querySelector('.alarm button').click() }"
    )
    expect(tab.locator(".alarm")).to_have_count(0)
    expect(page.locator("#refusal")).to_be_hidden()


@at_both_sizes
def test_accounts_are_not_overwritten_guessed_or_stranded_in_silence(server, enter):
    console = server.console
    enrol(console, "north", "c-1", 1)
    enrol(console, "north", "c-2", 2)
    console.sites.change("north", [Change(change="account", name="shop", signers=["c-1", "c-2"], required=2, by="x")])
    page = enter("/people", role="admin")
    form = page.locator("form", has_text="New account")
    form.locator("[name=name]").fill("shop")
    form.locator("[name=signers]").fill("c-1")
    form.get_by_role("button").click()
    expect(page.locator("#refusal")).to_contain_text("There is an account shop already")
    expect(form.locator("[name=signers]")).to_have_value("c-1")
    emptied = {"site": "north", "name": "shop", "change": "account", "signers": "c-1", "required": ""}
    assert "Say how many" in Visitor(server, "admin").send_form("/people/change", **emptied).text
    assert console.sites.people("north").account("shop").required == 2

    questions = []
    page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.accept()))
    page.goto("/person?site=north&name=c-2")
    page.click("text=Remove and erase")
    expect(page.locator(".notes")).to_contain_text("shop now has too few signers")
    expect(page.locator("tr", has_text="shop")).to_contain_text("too few signers")
    assert questions[0].endswith("too few signers: shop")


def test_an_upload_is_shown_before_it_counts(server, enter):
    Feeder(server.console).report()
    page = enter("/people", role="admin")
    page.locator("[name=name]").first.fill("c-1")
    page.set_input_files("[name=files]", {"name": "a.png", "mimeType": "image/png", "buffer": saved(Signer(3).sign(0))})
    page.dblclick("text=Upload")
    expect(page.locator(".questioned img")).to_have_count(1)
    assert not server.console.sites.people("north").find("c-1")
    for size in SIZES.values():
        page.set_viewport_size(size)
        assert fits_the_screen(page, "proposal")
    page.get_by_role("button", name="Approve").dblclick()
    expect(page.locator(".notes")).to_have_text("Approved.")
    assert len(server.console.sites.people("north").references("c-1")) == 1


def test_a_new_name_needs_an_admin_and_a_sample_needs_its_case_accepted(server, monkeypatch):
    console, ada, root = server.console, Visitor(server, "reviewer", "ada"), Visitor(server, "admin", "root")
    any_image_will_do(monkeypatch)

    def approve(visitor, proposal):
        return visitor.send_form("/approvals", site="north", approve="true", ids=[proposal])

    feeder = Feeder(console)
    feeder.report()
    propose(console, "c-1", 1)
    assert "An admin must approve a new name" in approve(ada, 1).text
    assert approve(root, 1).is_redirect

    rejected, flagged = (feeder.judge("review", **signed_by("c-1", png(seed))) for seed in (2, 3))
    for n in (rejected, flagged):
        ada.send_form(f"/cases/{n}/decide", outcome="accepted", reference="true")
    root.send_form(f"/cases/{rejected}/decide", outcome="rejected", note="Forged", seen="1.0")
    console.flags.add(flagged, "copy", "It is a copy")
    assert "dealt with" in approve(root, 2).text
    assert "no longer accepted" in approve(root, 3).text
    assert len(console.sites.people("north").references("c-1")) == 1


@at_both_sizes
def test_removing_a_login_asks_and_a_new_password_lifts_a_lockout(server, enter):
    server.console.logins.add("bo", "reviewer", PASSWORD, "tester")
    bo = Visitor(server, None)
    assert [bo.log_in("bo", "wrong").status_code for _ in range(6)][-1] == 429
    page, questions = enter("/logins", role="admin"), []
    page.on(
        "dialog",
        lambda ask: (questions.append(ask.message), ask.accept() if "password" in ask.message else ask.dismiss()),
    )
    row = page.locator("form", has=page.locator("[name=name][value=bo]"))
    row.get_by_role("button", name="Remove").click()
    row.get_by_role("button", name="New password").click()
    password = re.search(r"once: (\S+)", page.locator(".notes").inner_text())[1]
    assert questions[0] == "Remove the login bo?"
    assert bo.log_in("bo", password).status_code == 303

    assert [bo.log_in("bo", "wrong").status_code for _ in range(6)][-1] == 429
    Logins(server.console.store).set_password("bo", PASSWORD, "the shell")
    assert bo.log_in("bo", PASSWORD).status_code == 303


@at_both_sizes
def test_accepted_signatures_are_proposed_by_default_and_approved_in_bulk(server, enter, monkeypatch):
    any_image_will_do(monkeypatch)
    console, feeder, bo = server.console, Feeder(server.console), Visitor(server, "reviewer", "bo")
    for n in range(1, 7):
        enrol(console, "north", f"c-{n}", n)
        feeder.judge("review", **signed_by(f"c-{n}", png(10 + n)), hours_ago=100 - n)
    for n in range(2, 7):
        bo.send_form(f"/cases/{n}/decide", outcome="accepted", reference="true")
    page = enter("/cases/1")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Enter")
    expect(page.locator(".notes")).to_contain_text("A reference is proposed for c-1")

    wait_until(lambda: not console.store.value("SELECT 1 FROM samples WHERE NOT checked"), "the search for copies")
    page.goto("/approvals")
    expect(page.locator(".exhibit", has_text="c-1")).to_contain_text("A second login must approve")
    expect(page.locator(".exhibit img")).to_have_count(12)
    assert fits_the_screen(page, "bulk")
    page.get_by_label("c-6").uncheck()
    console.decisions.decide(4, "overrule", "Forged", "root")
    console.flags.add(5, "copy", "The signature is a copy of another")
    console.decisions.decide(5, "confirm", "", "root")
    page.get_by_role("button", name="Approve").dblclick()
    expect(page.locator(".notes")).to_contain_text("Approved 2 of 4.")
    expect(page.locator(".notes")).to_contain_text("c-5, from case 5. Its signature is a copy")
    expect(page.locator("#refusal")).to_be_hidden()
    people = console.sites.people("north")
    assert [person.name for person in people.all() if person.references["signature"] == 2] == ["c-2", "c-3"]
    assert datetime.fromisoformat(people.references("c-2")[1].signed).timestamp() == console.cases.get(2).at

    assert ">propose" in bo.get("/audit?case=2").text

    Visitor(server, "admin").send_form("/cases/2/decide", outcome="rejected", note="Forged", seen="1.0")
    assert [reference.image for reference in people.references("c-2")] == [png(2)]
