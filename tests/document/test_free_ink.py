"""Untaught paper: what is judged, and what never is."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from edge.store.documents import Document
from edge.synthetic.forms import add_code, form
from edge.synthetic.order import APPLICANT, WITNESS, filled_order, scanned, write_into
from edge.synthetic.strokes import SKILLED_FORGER, SLOPPY_FORGER, Signer
from edge.synthetic.writing import Writer
from tests.support.paper import photographed, put, ruled, shadowed, stamped, wood
from tests.support.scans import encoded, scaled, turned
from tests.support.signers import a4_with, stack

CUSTOMER = Signer(2)
SIGNED = CUSTOMER.sign(9)


def slip(signature=None):
    paper = np.full((960, 1600), 255, np.uint8)
    return paper if signature is None else put(paper, signature, 300, 330)


def typed(words, size=90, shape=(250, 1000)):
    image = Image.new("L", shape[::-1], 255)
    ImageDraw.Draw(image).text((40, 60), words, 0, ImageFont.load_default(size))
    return np.array(image)


def drawings():
    page = np.full((3508, 2480), 255, np.uint8)
    add_code(page, "https://example.org/")
    page[900:1100, 300:1200][:, np.random.default_rng(0).random(300).repeat(3) < 0.5] = 0
    cv2.ellipse(page, (500, 450), (180, 110), 20, 0, 300, 0, 12, cv2.LINE_AA)
    cv2.polylines(page, [np.array([[420, 520], [500, 330], [590, 520]])], True, 0, 9, cv2.LINE_AA)
    along = np.arange(300, 2100, 60)
    cv2.polylines(page, [np.c_[along, 2300 - along // 5 + 90 * np.sin(along / 130)].astype(np.int32)], False, 0, 4)
    cv2.polylines(page, [np.array([[300, 1500], [300, 2500], [2150, 2500]])], False, 0, 4)
    return page


def verdict(desk, *pages, claim="c-2"):
    return Document.of(desk.check(stack(*pages), claim)).verdict


PAPERS = {
    "filled-in form with a cross": lambda: encoded(scanned(filled_order({APPLICANT: SIGNED}, Writer(1)))),
    "witnessed": lambda: encoded(filled_order({APPLICANT: SIGNED, WITNESS: Signer(7).sign(0)}, Writer(1))),
    "red stamp over its end": lambda: encoded(stamped(form(SIGNED), 1100, 2680), "JPEG"),
    "lined": lambda: encoded(put(ruled((2480, 1748), 95), SIGNED, 400, 1500)),
    "squared": lambda: encoded(put(ruled((2480, 1748), 59, squared=True), SIGNED, 400, 1500)),
    "fax": lambda: encoded(scaled(form(SIGNED), 204 / 300, 196 / 300) > 170, "TIFF", (204, 196), compression="group4"),
    "close-up": lambda: encoded(shadowed(scaled(slip(SIGNED), 2.5)), "JPEG", 72),
    "enlarged crop": lambda: encoded(scaled(SIGNED, 4)),
    "turned by 15 degrees": lambda: encoded(turned(form(SIGNED), 15), "JPEG", None),
    "photographed in a shadow": lambda: encoded(photographed(form(SIGNED), 15, 0.7, shadow=True), "JPEG", 72),
    "slip on a desk": lambda: encoded(photographed(slip(SIGNED), 3, shadow=True), "JPEG", None),
}
NO_SIGNATURES = {
    "filled in, unsigned": lambda: encoded(scanned(filled_order({}, Writer(1)))),
    "logo, chart and codes": lambda: encoded(drawings()),
    "typed name": lambda: encoded(typed("Signed by c-2")),
    "picture": lambda: encoded(cv2.circle(wood(900, 1200), (500, 400), 220, 200, -1), "JPEG", None),
    "blank slip on a desk": lambda: encoded(photographed(slip(), 3, shadow=True), "JPEG", None),
}


@pytest.mark.parametrize("name", PAPERS)
def test_an_honest_signature_matches_on_any_paper(desk, name):
    [page] = desk.check(PAPERS[name](), "c-2")
    assert page.verdict == "match", page.reason


@pytest.mark.parametrize("name", NO_SIGNATURES)
def test_what_is_no_signature_is_neither_judged_nor_enrolled(desk, name):
    file = NO_SIGNATURES[name]()
    [page] = desk.check(file, "c-2")
    assert page.verdict in (("missing", "review") if name == "filled in, unsigned" else ("missing",))
    assert page.log10_lr is None
    assert [result.enrolled for result in desk.enroll("c-9", file)] == [False]


def test_a_forgery_beside_or_behind_the_genuine_signature_never_passes(desk):
    forged = CUSTOMER.forge(0, error=SKILLED_FORGER)
    assert verdict(desk, a4_with(forged)) in ("suspect", "review")
    assert verdict(desk, a4_with(CUSTOMER.forge(0, error=SLOPPY_FORGER))) == "suspect"
    assert verdict(desk, form(SIGNED, clerk=forged)) == "review"
    assert verdict(desk, form(SIGNED), scanned(filled_order({APPLICANT: forged}, Writer(1)))) in ("suspect", "review")


def test_many_tries_give_a_forger_no_more_chances(desk):
    tries = [CUSTOMER.forge(attempt, error=0.2) for attempt in range(4)]
    assert verdict(desk, a4_with(*tries, SIGNED)) == "review"


def test_a_strangers_signature_is_never_missing_and_accuses_nobody_who_has_signed(desk):
    stranger = scanned(filled_order({APPLICANT: Signer(7).sign(0)}, Writer(1)))
    assert verdict(desk, stranger) == "suspect"
    assert verdict(desk, stranger, form(SIGNED)) == "review"


def test_a_strangers_small_steep_signature_as_the_only_writing_is_not_missing(desk):
    page = np.full((640, 1010), 255, np.uint8)
    for row, words in enumerate(("MEMBER CARD", "No. 0012345", "Valid to 2031")):
        put(page, typed(words, 40, (110, 500)), 380, 20 + 110 * row)
    put(page, scaled(turned(Signer(8).sign(0), 45), 0.35), 30, 460)
    assert verdict(desk, page) in ("suspect", "review")


def test_initials_and_show_through_count_neither_way(desk):
    initialled = form()
    write_into(initialled, (0.75, 0.9, 0.15, 0.04), Writer(2).row(0, words=((1, 7),), pitch=200))
    back = 255 - cv2.convertScaleAbs(cv2.GaussianBlur(255 - form(SIGNED)[:, ::-1], (0, 0), 1.5), alpha=0.3)
    assert verdict(desk, initialled, form(SIGNED), back) == "match"


def test_without_a_claim_every_signature_must_be_one_persons_or_staffs(desk):
    assert verdict(desk, form(SIGNED, clerk=Signer(4).sign(9)), claim=None) == "match"
    assert verdict(desk, form(SIGNED, clerk=Signer(3).sign(9)), claim=None) == "review"
    assert verdict(desk, form(SIGNED, clerk=Signer(7).sign(9)), claim=None) != "match"


@pytest.mark.parametrize("signature", [SIGNED, None])
def test_a_coarse_or_dark_page_is_unreadable_signed_or_not(desk, signature):
    [coarse] = desk.check(encoded(scaled(form(signature), 1 / 3), dpi=100), "c-2")
    [dark] = desk.check(encoded(form(signature) // 8), "c-2")
    assert (coarse.verdict, coarse.reason) == ("unreadable", "The scan has only about 100 dpi")
    assert (dark.verdict, dark.reason) == ("unreadable", "The scan is too dark")


@pytest.mark.parametrize(("rows", "columns"), [(9, 3), (25, 8)])
def test_more_than_24_signatures_go_to_review(desk, rows, columns):
    page = np.full((3508, 2480), 255, np.uint8)
    for number in range(rows * columns):
        signature = CUSTOMER.sign(20 + number % 27)
        signature = scaled(signature, 0.9 * 2400 / columns / signature.shape[1])
        put(page, signature, 40 + number % columns * 2400 // columns, 50 + number // columns * 3400 // rows)
    [result] = desk.check(encoded(page), "c-2")
    assert result.verdict == "review"
    assert "more than 24 signatures" in result.reason or "too much handwriting" in result.reason
