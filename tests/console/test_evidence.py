"""What a reviewer sees of a document, from the real judges to the screen and to paper."""

import io

import numpy as np
import pypdfium2
import pytest
from PIL import Image
from playwright.sync_api import expect

from edge.document.claims import Claim
from edge.document.evidence.collector import LARGEST_REDUCED_PAGE, REDUCED_PAGE_PX, EvidenceCollector
from edge.document.examine import Settings, Submission, examine
from edge.document.findings import Circumstances, Finding, PageFindings, Reason
from edge.page.sheet import Page
from edge.store.documents import Document, Picture
from edge.synthetic.forms import saved
from edge.synthetic.order import FIELDS, filled_order, scanned
from edge.synthetic.strokes import Signer
from edge.synthetic.writing import Writer
from edge.verdict import Candidate
from tests.support.browser import SIZES, fits_the_screen
from tests.support.console import Feeder, Visitor, png
from tests.support.enrolled import desk, enrolled_folder  # noqa: F401  (fixtures)
from tests.support.orders import teach
from tests.support.signers import forged, genuine, stack

CHINESE = "王小明"


def hand_in(console, records, file, claim):
    """Returns the case's number."""
    found = examine(records, Submission([file], claims=[Claim("test", claim)]), Settings(pictures="evidence"))
    return Feeder(console).judge(Document.of(found.verdicts, findings=found.pictured), pictures=found.pictures)


def widths(page, selector):
    page.wait_for_load_state()
    return page.locator(selector).evaluate_all("(images) => images.map((image) => image.naturalWidth)")


def test_every_field_of_a_form_is_shown_beside_its_references_and_printed(server, enter, desk):  # noqa: F811
    teach(desk)
    for attempt in range(3):
        desk.enroll(CHINESE, genuine(5, attempt))
    inks = Signer(5).forge(0), Signer(7).sign(0), Signer(4).sign(9)
    scan = saved(scanned(filled_order(dict(zip(FIELDS, inks, strict=True)), Writer(1))), compress_level=1)
    n = hand_in(server.console, desk.records, scan, CHINESE)
    server.console.queues.acknowledge(n, "duty-1")
    page = enter(f"/cases/{n}")

    applicant, witness, clerk = page.locator(".exhibit").all()
    expect(applicant).to_contain_text(f"Nearest reference of {CHINESE}")
    expect(applicant).to_contain_text("log₁₀ LR -")
    expect(clerk).to_contain_text("Nearest reference of c-4")
    assert [part.locator("img").count() for part in (applicant, witness, clerk)] == [6, 1, 6]
    assert len(widths(page, ".overlay img")) == 2 and all(widths(page, "main img"))
    assert widths(page, ".page img") == [1240]
    box, sheet = page.locator(".page rect").first.bounding_box(), page.locator(".page img").bounding_box()
    assert (box["y"] - sheet["y"]) / sheet["height"] == pytest.approx(FIELDS[0].box[1], abs=0.01)

    for size in SIZES.values():
        page.set_viewport_size(size)
        assert fits_the_screen(page, "case")
    page.click(".page button")
    page.click("#viewer img", position={"x": 100, "y": 200})
    assert page.locator("#viewer img").bounding_box()["width"] > 1200

    server.console.decisions.decide(n, "confirm", "", "ada")
    page.goto(f"/cases/{n}/report")
    assert fits_the_screen(page, "report")
    assert page.locator("main img").count() == 14
    printed = [sheet.get_textpage().get_text_range() for sheet in pypdfium2.PdfDocument(page.pdf(format="A4"))]
    assert len(printed) > 1 and all(f"Inkgate · case {n}" in text for text in printed)
    assert "Acknowledged duty-1" in " ".join(" ".join(printed).split())


def test_both_signatures_of_a_joint_sheet_and_all_six_pages_are_shown(server, enter, desk):  # noqa: F811
    desk.people.set_account("shop", ["c-1", "c-2"])
    joint = np.full((1500, 1800), 255, np.uint8)
    for top, ink in ((150, Signer(1).sign(9)), (850, Signer(2).forge(0))):
        joint[top : top + ink.shape[0], 200 : 200 + ink.shape[1]] = ink
    blank = np.full((600, 900), 255, np.uint8)
    n = hand_in(server.console, desk.records, stack(joint, blank, blank, blank, forged(1), forged(1, 1)), "shop")
    page = enter(f"/cases/{n}")
    assert len(widths(page, ".page img")) == 6 and all(widths(page, "main img"))
    assert page.locator(".exhibit .questioned").count() == 4
    expect(page.locator("#finding-1")).to_contain_text("reference of c-1")
    expect(page.locator("#finding-2")).to_contain_text("log₁₀ LR -")
    assert page.locator("#finding-2 .reference").count() == 3


def test_a_copy_shows_its_original_and_a_search_says_so(server, enter):
    feeder = Feeder(server.console)
    found = [Candidate(name="c-1", log10_lr=3)]
    first = feeder.judge(
        "match", None, verdict_id="v-1", candidates=found, best="c-1", pictures=[Picture("sample", png(1))]
    )
    repeat = feeder.judge("review", repeat_of="v-1", pictures=[Picture("explanation", png(2))])  # as 0.1.0 sends it
    page = enter(f"/cases/{repeat}")
    assert widths(page, ".original img") == widths(page, ".explanation img") == [8]
    page.click(".original a")
    page.wait_for_url(f"**/cases/{first}")
    page.goto(f"/cases/{first}/report")
    expect(page.locator("h1")).to_contain_text("c-1, found by search")


def test_a_copy_of_a_reference_comes_with_that_reference(server, desk):  # noqa: F811
    n = hand_in(server.console, desk.records, genuine(1, 3), "c-1")
    original = server.console.store.value("SELECT image FROM pictures WHERE role = 'original'")
    assert original == desk.people.references("c-1")[3].image
    assert "The reference that it copies" in Visitor(server, "viewer").get(f"/cases/{n}").text


def test_sheets_that_could_not_be_judged_enter_the_queue(console):
    feeder = Feeder(console)
    outcomes = ("missing", "unknown", "unreadable")
    assert [console.cases.get(feeder.judge(outcome)).queue for outcome in outcomes] == ["review"] * 3
    assert [console.cases.get(feeder.judge(outcome, None)).queue for outcome in outcomes] == [None, None, "review"]


def test_every_page_of_a_long_document_is_kept_and_a_late_one_that_fails_is_not_reduced():
    grain = np.random.default_rng(1).integers(0, 256, (1300, 900), np.uint8)
    evidence = EvidenceCollector(records=None)
    for number, reason in enumerate([Reason.EMPTY] * 29 + [Reason.POOR_SCAN], 1):
        evidence.add(Page(grain, number=number), PageFindings(number, (Finding(reason, ""),)))
        evidence.draw()
    pictures = evidence.take_pictures(Circumstances())
    assert [picture.page for picture in pictures] == list(range(1, 31))
    assert max(len(picture.image) for picture in pictures[3:-1]) <= LARGEST_REDUCED_PAGE
    heights = [Image.open(io.BytesIO(picture.image)).height for picture in pictures]
    assert (heights[0], set(heights[3:-1]), heights[-1]) == (1300, {REDUCED_PAGE_PX}, 1300)
