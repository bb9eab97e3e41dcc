"""From the console to a running desk: a form that is drawn with the mouse, and a person who is scanned there."""

import pytest
from PIL import Image
from playwright.sync_api import expect

from edge.console.sites.drafts import fields_as_json
from edge.page.forms.form import Field
from edge.synthetic.forms import saved
from edge.synthetic.order import APPLICANT, WITNESS, filled_order, scanned
from edge.synthetic.strokes import Signer
from edge.synthetic.writing import Writer
from tests.support.browser import SIZES, fits_the_screen
from tests.support.console import Feeder, Visitor, png
from tests.support.desk import QUICK, judged, running
from tests.support.mosquitto import wait_until
from tests.support.orders import blank_file


def upload(content):
    return {"name": "scan.png", "mimeType": "image/png", "buffer": content}


def order(signer, attempt, writer=1):
    signatures = {APPLICANT: Signer(signer).sign(attempt), WITNESS: Signer(signer + 10).sign(0)}
    return saved(scanned(filled_order(signatures, Writer(writer))), compress_level=1)


def drag(page, start, end):
    """Between two points, given as shares of the blank."""
    page.evaluate("() => scrollTo(0, 600)")
    blank = page.locator(".blank").bounding_box()
    for (across, down), press in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(blank["x"] + across * blank["width"], blank["y"] + down * blank["height"], steps=2)
        press()


def test_a_person_is_scanned_and_a_form_drawn_and_both_give_a_match_at_the_desk(server, broker, enter, tmp_path):
    inbox, glass = tmp_path / "inbox", tmp_path / "glass.pgm"
    inbox.mkdir()
    tables = {"folder": {"path": inbox, **QUICK}, "scanner": {"device": "pnm:0", "options": {"filename": str(glass)}}}
    with running(tmp_path / "desk", mqtt=broker.settings(fleet=True), **tables) as desk:
        wait_until(lambda: any(view.status and view.status.people for view in server.console.desks.all()), "the desk")
        page, second = enter("/people", role="admin"), enter("/approvals", "bo")
        for attempt in range(3):
            Image.fromarray(Signer(2).sign(attempt)).save(glass)
            page.goto("/people")
            page.locator("[name=name]").first.fill("c-2")
            page.press("text=Scan there", "Enter")  # clicks on one spot in quick succession would count as one
            page.wait_for_url("**/approvals")
            wait_until(
                lambda: not server.console.store.value("SELECT 1 FROM requests WHERE answer IS NULL"), "the scan"
            )
        expect(page.locator(".questioned img")).to_have_count(3)
        second.reload()
        second.get_by_role("button", name="Approve").click()
        expect(second.locator(".notes")).to_have_text("Approved.")

        page.goto("/forms")
        page.fill("[name=name]", "order")
        page.set_input_files("[name=files]", upload(blank_file("order")))
        page.click("text=Upload")
        page.wait_for_url("**/drafts/1")
        drag(page, (0.12, 0.62), (0.52, 0.68))
        page.keyboard.type("applicant")
        drag(page, (0.9, 0.6), (0.9, 0.6))  # a click draws nothing
        drag(page, (0.5, 0.77), (0.2, 0.71))
        page.keyboard.type("witness")
        drag(page, (0.3, 0.74), (0.22, 0.76))  # move it
        drag(page, (0.42, 0.79), (0.52, 0.79))  # and widen it
        page.locator("[data-is=rule]").last.select_option("anybody")
        page.reload()
        expect(page.locator(".frame")).to_have_text(["applicant", "witness"])

        page.fill("[name=forgeries_per_thousand]", "20")
        page.set_input_files("[name=files]", upload(order(2, 9)))
        page.fill("[name=claim]", "c-2")
        page.click("text=Try it")
        expect(page.locator("#trial .exhibit .badge")).to_have_text(["match", "match"])
        page.wait_for_function("() => document.querySelector('#trial .page img').naturalWidth === 1240")
        for size in SIZES.values():
            page.set_viewport_size(size)
            assert fits_the_screen(page, "editor")
        assert server.console.sites.forms("main").all() == []
        assert server.console.store.value("SELECT count(*) FROM pictures") == 0

        page.click("text=Send to the desks")
        expect(page.locator("#delivery")).to_contain_text("Up to date: desk-1")
        [form] = server.console.sites.forms("main").all()
        assert [field.box for field in form.fields] == [pytest.approx(f.box, abs=0.003) for f in (APPLICANT, WITNESS)]
        [verdict] = judged(desk, inbox, "c-2/order.png", order(2, 10))
        assert (verdict["verdict"], verdict["form"]) == ("match", "order")
        assert verdict["strictness"]["forgeries_per_thousand"] == 20
    page.goto("/audit?q=add form")
    expect(page.locator("tbody tr")).to_contain_text(["ada"])


def test_filled_in_copies_give_a_draft_with_proposed_fields(server):
    Feeder(server.console).report()
    admin = Visitor(server, "admin")
    copies = [("files", (f"{seed}.png", order(seed, 0, seed))) for seed in range(1, 6)]
    assert "5 or more" in admin.send_form("/forms/upload", copies[:1], site="north", name="order", filled_in=True).text
    answer = admin.send_form("/forms/upload", copies, site="north", name="order", filled_in=True)
    assert "The fields are proposals" in admin.get(answer.headers["location"]).text
    assert len(server.console.drafts.get(1).form.fields) == 2


def test_a_draft_overwrites_nothing_unseen_and_its_faults_are_named(server):
    admin, forms = Visitor(server, "admin"), server.console.sites.forms("north")
    drafts = server.console.drafts
    drafts.send(drafts.get(drafts.begin("north", "order", [png(1)], [APPLICANT], "ada")), "ada")
    assert "order already" in admin.send_form("/forms/upload", site="north", name="order").text
    first, second = (admin.send_form("/forms/edit", site="north", name="order").headers["location"] for _ in range(2))

    def send(draft, *fields):
        return admin.send_form(draft, step="send", fields=fields_as_json(fields))

    assert "at least one field" in send(first).text
    assert "Two fields have the label" in send(first, WITNESS, WITNESS).text
    assert "runs off the page" in send(first, Field("x", (0.9, 0.9, 0.5, 0.5))).text
    assert "four numbers" in admin.send_form(first, step="save", fields="[{}]").text
    assert send(first, WITNESS).is_redirect
    assert "Somebody has changed the form" in send(second, APPLICANT).text
    assert forms.require("order").fields == (WITNESS,)
    admin.send_form(second, step="discard")
    admin.send_form("/forms/remove", site="north", name="order")
    assert (forms.all(), drafts.of_site("north")) == ([], [])
    trail = [entry.type for entry in server.console.store.trail.entries() if entry.body["by"] == "admin"]
    assert trail[-3:] == ["edit form", "discard draft", "remove form"]
