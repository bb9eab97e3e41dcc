"""Search and export are exact, and no list ends without a way on."""

import csv
import io

import pytest
from playwright.sync_api import expect

from edge.console.imaging import ProposedImage
from edge.console.lookup.search import Filters, search
from edge.mqtt.messages import Change
from edge.spreadsheet import csv_lines
from edge.verdict import Signers
from tests.support.console import Feeder, Visitor, enrol


def test_a_name_finds_itself_and_its_accounts_and_nothing_else(console):
    enrol(console, "north", "Émile", 1)
    console.sites.change("north", [Change(change="account", name="shop", signers=["Émile"], by="tester")])
    north, south = Feeder(console), Feeder(console, "south")
    short, long = north.judge("match", "c-104"), north.judge("match", "c-1042")
    own, unsigned = north.judge("match", "Émile"), north.judge("missing", "shop")
    former = north.judge("match", "closed account", signers=Signers(signed=["Émile"], required=1))
    south.judge("match", "shop")

    def found(text, **more):
        return [case.n for case in search(console, Filters(q=text, **more), 10).cases]

    assert (found("C-104"), found("c-10"), found("c-104", part=True)) == ([short], [], [long, short])
    assert found("émile") == found("E\u0301MILE") == found("émi", part=True) == [former, unsigned, own]


def test_export_takes_the_filters_on_the_screen_and_tells_the_whole_story(server, enter):
    console = server.console
    feeder = Feeder(console)
    feeder.judge("suspect", "0071234")
    feeder.judge("match", "007123", hours_ago=1)
    n = feeder.judge("suspect", "007123", time_trusted=False)
    console.queues.acknowledge(n, "duty-1")
    console.decisions.decide(n, "overrule", "Showed ID", "bo")
    page = enter("/search")
    page.fill("[name=q]", "007123")
    page.select_option("[name=verdict]", "suspect")
    with page.expect_download() as export:
        page.click("text=Export CSV")
    [row] = csv.DictReader(io.StringIO(export.value.path().read_text(encoding="utf-8-sig")))
    told = [row[column] for column in ("claim", "time_trusted", "acknowledged_by", "decided_by", "note")]
    assert told == ["'007123", "no", "duty-1", "bo", "Showed ID"]
    assert all(row[column].endswith("Z") for column in ("received", "acknowledged_at", "decided_at"))


def test_only_text_that_a_spreadsheet_would_rewrite_is_marked():
    marked, plain = ["007123", "1234567890123456", "12E3", "10-4", "1.50"], ["0", "7123", "c-007", "2027-01-02T15:08Z"]
    assert next(csv.reader([csv_lines([marked + plain])])) == [f"'{text}" for text in marked] + plain


def test_the_audit_trail_is_searched_by_case_customer_and_words(server, enter):
    console, feeder = server.console, Feeder(server.console)
    enrol(console, "north", "Émile", 1)
    for claim in ("Émile", "Émile 2"):
        console.decisions.decide(feeder.judge("review", claim), "overrule", f'Said "É" of {claim}', "bo")
    page = enter("/audit")
    page.fill("[name=customer]", "émile")
    page.keyboard.press("Enter")
    expect(page.locator("tbody td:nth-child(4)")).to_have_text(["overrule", "enrol"])
    page.goto("/audit?case=%232")
    expect(page.locator("tbody tr")).to_contain_text(["Émile 2"])
    assert page.locator("tbody tr").count() == 1
    page.goto('/audit?q=said "é"')
    expect(page.locator("tbody tr")).to_have_count(2)
    page.goto("/people?q=émile")
    expect(page.locator("tbody tr")).to_have_count(1)


def test_long_lists_have_a_count_and_a_way_on(server, enter):
    console, feeder = server.console, Feeder(server.console)
    with console.sites.editing("north"):
        for number in range(103):
            name = f"c-{number}"
            enrol(console, "north", name, number)
            console.sites.change("north", [Change(change="account", name=f"a-{number}", signers=[name], by="tester")])
            console.proposals.add("north", ProposedImage("c-1", "signature", bytes(number)), "bo", "an upload")
            console.alerts.add(console.cases.get(feeder.judge("review", name)).desk, "copy", "A copy", about=name)
            feeder.publish("verdict", "not JSON")
    visitor = Visitor(server, "reviewer")
    for path in ("/people?page=2", "/people?accounts=2", "/approvals?page=2", "/desks?page=9", "/queue?review=2"):
        assert "101 to 103 of 103" in visitor.get(path).text, path
    assert "101 to 104 of 104" in visitor.get("/alerts?page=2").text
    assert "Verdicts <b>103</b>" in visitor.get("/search").text
    page = enter("/queue")
    page.click(".pager >> text=Next")
    expect(page.locator("tbody td:first-child")).to_have_text(["#101", "#102", "#103"])


@pytest.mark.parametrize("script", [{}, {"X-Inkgate-Script": "1"}])
def test_bad_dates_and_limits_get_plain_words(server, script):
    visitor = Visitor(server, "reviewer", headers=script)
    for path, words in {
        "/search?since=2027-02-30": "From is not a date. Write it like 2027-01-31",
        "/search.csv?since=2027-02-02&until=2027-02-01": "From (2027-02-02) is after To (2027-02-01)",
        "/search?until=0027-01-01": "To cannot be below 1971-01-01",
        "/search?q=" + "x" * 301: "The search text may have up to 300 characters",
        "/audit?case=twelve": "Case must be a whole number",
        "/queue?review=-1": "number cannot be below 1",
        "/nowhere": "There is no such page",
    }.items():
        assert words in visitor.get(path).text, path
    files = [("files", (f"{number}.png", b"x")) for number in range(51)]
    assert "up to 50 files" in visitor.send_form("/people/upload", files, site="north", name="c-1").text


def test_too_many_files_are_refused_before_they_are_sent(server, enter):
    Feeder(server.console).report()
    page = enter("/people")
    page.set_input_files(
        "[name=files]", [{"name": f"{n}.png", "mimeType": "image/png", "buffer": b"x"} for n in range(51)]
    )
    expect(page.locator("#refusal")).to_contain_text("Choose up to 50 files, of 100 MB together")
