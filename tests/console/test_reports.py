"""The manager's figures, and the people whose references are weak."""

import csv
import io
from collections import Counter
from datetime import date, timedelta

import pypdfium2
import pytest
from playwright.sync_api import expect

from edge.console.lookup.reports import NO_FORM, Figures, ReportScope, report
from edge.mqtt.messages import Change
from edge.page.reference import to_image
from edge.synthetic.strokes import Signer
from tests.support.browser import SIZES, fits_the_screen
from tests.support.console import Feeder


def a_month_of_work(console):
    """Ten verdicts in the last 30 days and one before. Every match is drawn for audit."""
    console.arrivals.audit_share = 1
    north, south = Feeder(console, "north", "d-10"), Feeder(console, "south", "d-7")
    north.judge("match", "long ago", hours_ago=24 * 40)
    matches = [north.judge("match", f"m-{day}", form="order", hours_ago=24 * day) for day in range(5)]
    suspects = [south.judge("suspect", f"s-{day}", hours_ago=24 * day) for day in range(3)]
    north.judge("missing", "x", form="order")
    console.flags.add(south.judge("match", "y"), "copy", "A copy")
    for n, waited_s in zip(suspects, (100, 1200, 9000), strict=True):
        console.store.rows("UPDATE details SET received = received - ? WHERE n = ?", waited_s, n)
        console.queues.acknowledge(n, "ada")
        console.decisions.decide(n, "confirm", "", "ada")
    console.decisions.decide(suspects[0], "overrule", "Showed ID", "root")
    for n, action in zip(matches, ("confirm", "confirm", "confirm", "overrule"), strict=False):
        console.decisions.decide(n, action, "Looked", "ada")


def test_the_figures_by_site_desk_and_form(console):
    a_month_of_work(console)
    found = report(console, ReportScope())
    total = found.total
    assert total.said == {"match": 6, "suspect": 3, "missing": 1}
    assert sum((bar.said for bar in found.bars), Counter()) == total.said and len(found.bars) == 30
    assert (total.overruled("suspect"), total.decided("suspect"), total.overruled("match")) == (1, 3, 1)
    assert total.audit == {"accepted": 3, "rejected": 1, None: 2}
    south = found.groups["south"]
    assert (south.median_acknowledge_s, south.median_decide_s) == pytest.approx((1200, 1200), abs=120)

    def volumes(**scope):
        found = report(console, ReportScope(**scope))
        assert sum(bar.said.total() for bar in found.bars) == found.total.said.total()
        return {name: figures.said.total() for name, figures in found.groups.items()}

    assert volumes(by="form") == {NO_FORM: 4, "order": 6}
    assert volumes(by="desk", site="south") == volumes(by="desk", desk=2) == {"south/d-7": 4}
    assert volumes(form=NO_FORM, since=date(1971, 1, 1), until=date(9000, 1, 1)) == {"north": 1, "south": 4}
    assert volumes(until=date.today() - timedelta(20)) == {"north": 1}


def test_a_report_neither_sorts_nor_looks_up_a_row_for_each_verdict(console):
    statements = []
    with console.store.reader() as reader:
        reader.connection.set_trace_callback(statements.append)
    report(console, ReportScope(site="north", form="order", since=date.today()))
    plans = [
        step[3] for sql in statements if "tallies" in sql for step in console.store.rows(f"EXPLAIN QUERY PLAN {sql}")
    ]
    reads = [step for step in plans if "tallies" in step]
    assert len(reads) == 8 and all("COVERING INDEX" in step for step in reads)
    assert not any("TEMP B-TREE" in step for step in plans)


def test_the_bound_on_forgeries_passed_is_wilsons():
    assert Figures(audit=Counter(accepted=100)).most_wrongly_passed == pytest.approx(0.0263, abs=0.0001)
    assert Figures(audit=Counter(accepted=95, rejected=5)).most_wrongly_passed == pytest.approx(0.0992, abs=0.0001)
    assert Figures().most_wrongly_passed is None


def test_a_report_is_drawn_exported_and_printed(server, enter):
    a_month_of_work(server.console)
    page = enter("/reports", role="viewer")
    expect(page.locator("h1")).to_contain_text("10 verdicts")
    expect(page.locator("#handling")).to_contain_text("rejected 1 of 4")
    assert page.locator(".volumes rect.suspect").count() == 3
    for size in SIZES.values():
        page.set_viewport_size(size)
        assert fits_the_screen(page, "report-figures")
    page.select_option("[name=by]", "form")
    with page.expect_download() as export:
        page.click("text=Export CSV")
    rows = csv.DictReader(io.StringIO(export.value.path().read_text(encoding="utf-8-sig")))
    told = [(row["form"], row["verdicts"], row["suspect_overruled"]) for row in rows]
    assert told == [(NO_FORM, "4", "1"), ("order", "6", "0"), ("(all)", "10", "1")]
    printed = "".join(sheet.get_textpage().get_text_range() for sheet in pypdfium2.PdfDocument(page.pdf(format="A4")))
    assert "Forgeries passed" in printed and "Export CSV" not in printed


def test_people_with_few_old_or_disagreeing_references_are_listed(server, enter):
    def enrol(name, *signatures):
        images = [to_image(1 - signature.astype("f4") / 255, 300) for signature in signatures]
        changes = [Change(change="enrol", name=name, kind="signature", image=image, by="tester") for image in images]
        server.console.sites.change("north", changes)

    enrol("sound", *map(Signer(2).sign, range(5)))
    enrol("few", Signer(3).sign(0))
    enrol("old", *map(Signer(4).sign, range(5)))
    enrol("mixed", *map(Signer(1).sign, range(4)), Signer(20).sign(0))
    people = server.console.sites.people("north")
    people.database.rows("UPDATE refs SET signed = '2001-01-01T00:00:00.000Z' WHERE name = 'old'")
    page = enter("/people", role="viewer")
    page.click("text=Whom to ask")
    expect(page.locator("tbody td:last-child")).to_have_text(["they disagree", "fewer than 5", "over 2 years old"])
    for size in SIZES.values():
        page.set_viewport_size(size)
        assert fits_the_screen(page, "weak")

    stray = people.references("mixed")[-1].digest
    server.console.sites.change(
        "north", [Change(change="remove reference", name="mixed", reference=stray, by="tester")]
    )
    assert list(server.console.weak_references.unchecked("north")) == ["mixed"]
    assert not any(person.disagree for person in server.console.weak_references.listed("north"))
