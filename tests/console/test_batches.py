"""A batch is one item with one alarm."""

import csv
import io

import pytest
from playwright.sync_api import expect

from edge.store.documents import BatchEnd, BatchPlace
from tests.support.browser import SIZES, fits_the_screen
from tests.support.console import Feeder, LedgerDesk, Visitor, alert_types

NAME = "<b>Monday</b>/tray 7"


def place(number, documents=100, batch="one", name=NAME):
    return BatchPlace(id=batch, name=name, number=number, documents=documents, first_page=2 * number - 1)


def feed(desk, outcomes, first=1, **batch):
    desk.store.rows("PRAGMA synchronous=OFF")
    return [
        desk.judge(outcome, f"c-{1000 + number}", file=f"{NAME}/scan.tif", batch=place(number, **batch))
        for number, outcome in enumerate(outcomes, first)
    ]


def queues(console):
    return dict(map(tuple, console.store.rows("SELECT queue, count(*) FROM open_cases GROUP BY queue")))


def test_one_acknowledgement_covers_a_batchs_suspects_also_those_still_to_come(console):
    desk = Feeder(console)
    match, first, _ = feed(desk, ["match", "suspect", "suspect"])
    feed(desk, ["suspect"], first=11, batch="another")
    feed(Feeder(console, desk="b"), ["suspect"], first=12)
    console.queues.acknowledge(match, "ada")
    assert (queues(console), console.batches.count_items("suspect")) == ({"suspect": 4}, 3)
    console.queues.acknowledge(first, "ada")
    [later] = feed(desk, ["suspect"], first=4)
    assert queues(console) == {"suspect": 2, "review": 3}
    assert console.cases.get(later).acknowledged_by == "ada"


def test_a_batch_raises_one_alert_of_a_kind_and_another_if_its_first_suspect_is_settled_alone(console):
    desk = Feeder(console)
    first, *_ = feed(desk, ["suspect"] * 5)
    for _ in range(2):
        console.queues.escalate(after_s=-1)
    [stored] = console.alerts.unpublished()
    assert stored.alert.text.startswith(f"Nobody has acknowledged the suspects in the batch {NAME} in")
    console.decisions.decide(first, "confirm", "", "ada")
    console.queues.escalate(after_s=-1)
    matches = feed(desk, ["match"] * 5, first=1, batch="scanned again")
    assert alert_types(console) == ["unacknowledged", "unacknowledged", "match after suspect"]
    assert all(console.cases.get(n).flag for n in matches)


def test_a_batch_goes_with_its_last_case_and_one_document_is_no_batch(console):
    desk = Feeder(console)
    cases = feed(desk, ["match", "match"])
    feed(desk, ["match"], batch="alone", documents=1)
    for n in cases:
        assert console.batches.count() == 1
        console.store.rows("DELETE FROM verdicts WHERE n = ?", n)
    assert console.batches.count() == 0


def test_the_end_of_a_batch_comes_through_the_ledger_and_the_export_names_it(server, broker, tmp_path):
    with LedgerDesk(tmp_path / "desk", broker.settings()) as desk:
        desk.judge("match", batch=place(3, documents=3))
        desk.wait_receipted()
        viewer = Visitor(server, "viewer")
        assert "1 of 3 documents so far" in viewer.get("/batches/1").text
        end = BatchEnd(id="one", name=NAME, documents=3, pages=6, totals={"match": 1, "duplicate": 2})
        desk.ledger.append("batch", end.model_dump())
        desk.uplink.wake()
        desk.wait_receipted()
    page = viewer.get("/batches/1").text
    assert "3 documents on 6 pages" in page and "<b>2</b> delivered before" in page
    [row] = csv.DictReader(io.StringIO(viewer.get("/search.csv").text))
    assert row["batch"] == NAME
    assert "There is no batch 2" in viewer.get("/batches/2").text


@pytest.mark.parametrize("size", SIZES)
def test_the_dashboard_shows_a_tray_as_one_item_with_one_alarm(server, enter):
    desk = Feeder(server.console, desk="mail-room")
    desk.report()
    feed(desk, [*["match", "suspect", "match", "review"] * 25, "match", "suspect", "missing"], documents=103)
    desk.judge("suspect", "c-7")
    page = enter()
    expect(page.locator(".alarm .name")).to_have_text([NAME, "c-7"])
    expect(page.locator(".alarm .word").first).to_have_text("26 suspects")
    expect(page.locator("#queue .line")).to_have_count(1)
    expect(page.locator("#latest .line")).to_have_count(2)
    assert fits_the_screen(page, "batch-board")
    page.locator(".alarm button").first.click()
    expect(page.locator(".alarm .name")).to_have_text(["c-7"])
    page.locator("#queue .line").click()
    totals = ["26 suspect", "25 review", "51 match", "1 missing", "52 to decide"]
    expect(page.locator(".totals > span")).to_have_text(totals)
    expect(page.locator("tbody tr").first).to_contain_text("c-1002")
    assert fits_the_screen(page, "batch")
    page.get_by_text("Start reviewing").click()
    expect(page.locator("aside dl")).to_contain_text(f"{NAME}, document 2 of 103, from page 3")
    for path, rows in (("queue", 2), ("batches", 1)):
        page.goto(f"/{path}")
        expect(page.locator("tbody tr")).to_have_count(rows)
        assert fits_the_screen(page, f"batch-{path}")
