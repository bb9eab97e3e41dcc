"""Whole documents on untaught paper, with the real judge."""

import io

import numpy as np
import pytest
from PIL import Image

from edge.document import pages
from edge.document.claims import Claim
from edge.document.enrol import EnrolmentOrder, propose
from edge.document.examine import Settings, Submission, examine
from edge.document.findings import Reason
from edge.synthetic.forms import form, saved
from edge.synthetic.strokes import Signer
from edge.verdict import deciding_page
from tests.support.envelopes import envelope
from tests.support.scans import tinted
from tests.support.signers import a4_with, forged, genuine, stack


def accept(desk, file, claim, verdict_id):
    """Judge a document and remember it, as a running desk does."""
    examination = desk.examination(file, claim)
    assert deciding_page(examination.verdicts).verdict == "match"
    desk.records.seen.add(verdict_id, examination.accepted)


def test_a_signature_that_was_accepted_is_a_repeat_wherever_it_comes_again(desk):
    signature = Signer(2).sign(9)
    accept(desk, saved(form(signature), compress_level=1), "c-2", "first")
    desk.people.set_account("a-1", ["c-1", "c-2"], required=2)
    again = {
        "rescanned": (saved(np.rot90(form(signature), 2), file_format="JPEG", quality=85), "c-2"),
        "on another order": (saved(form(signature, request="End the contract"), compress_level=1), "c-2"),
        "behind a new page": (stack(genuine(2, 10), signature), "c-2"),
        "beside a new signature": (saved(a4_with(Signer(2).sign(10), signature), compress_level=1), "c-2"),
        "beside a second signer's sheet": (stack(genuine(1, 9), signature), "a-1"),
        "without a claim": (saved(signature), None),
    }
    for case, (file, claim) in again.items():
        verdict = deciding_page(desk.check(file, claim))
        assert (case, verdict.verdict, verdict.repeat_of) == (case, "review", "first")
    assert desk.check(genuine(2, 10), "c-2")[0].verdict == "match"


def test_a_copy_of_a_reference_older_than_those_in_use_is_known(desk):
    for attempt in range(20, 32):
        assert desk.enroll("c-1", genuine(1, attempt))[0].enrolled
    [verdict] = desk.check(genuine(1, 0), "c-1")
    assert (verdict.verdict, "copy of one of c-1's references" in verdict.reason) == ("review", True)
    assert "duplicate" in desk.enroll("c-1", saved(Signer(1).sign(0), file_format="JPEG"))[0].reason


def test_one_signature_twice_in_a_file_is_a_copy(desk):
    signature = Signer(2).sign(9)
    for file in (stack(signature, signature), saved(a4_with(signature, signature), compress_level=1)):
        verdict = deciding_page(desk.check(file, "c-2"))
        assert (verdict.verdict, "copy of another signature on page 1" in verdict.reason) == ("review", True)


def test_each_signature_keeps_its_own_finding(desk):
    examination = desk.examination(saved(a4_with(Signer(7).sign(0), Signer(2).sign(9)), compress_level=1), "c-2")
    stranger, own = examination.findings[0].findings
    assert (stranger.reason, stranger.signer, own.reason, own.signer) == (Reason.SET_ASIDE, None, Reason.FITS, "c-2")
    assert stranger.log10_lr < 0 < own.log10_lr
    assert stranger.boxes[0][1] < own.boxes[0][1]
    assert all(Image.open(io.BytesIO(finding.sample)).width > 200 for finding in (stranger, own))
    assert [(accepted.name, accepted.body) for accepted in examination.accepted] == [("c-2", own.sample)]


def test_a_page_that_is_refused_hides_no_later_one(desk):
    too_wide = np.full((8, 30_001), 255, np.uint8)
    verdicts = desk.check(stack(genuine(1, 9), too_wide, forged(1)), "c-1")
    assert [(page.page, page.verdict) for page in verdicts] == [(1, "match"), (2, "unreadable"), (3, "suspect")]
    assert [result.enrolled for result in desk.enroll("c-1", stack(too_wide, genuine(1, 9)))] == [False, True]


@pytest.mark.parametrize("symbology", ["QRCode", "DataMatrix", "Aztec"])
def test_a_code_is_not_taken_for_a_part_of_the_signature(desk, symbology):
    page = envelope("c-1", Signer(1).sign(10), symbology)
    for file in (saved(page), saved(tinted(page), file_format="JPEG"), stack(page, envelope(), envelope())):
        verdict = deciding_page(desk.check(file))
        assert (verdict.verdict, verdict.claim) == ("match", "c-1")


def test_claims_that_disagree_each_get_their_odds_and_a_copy_is_named(desk):
    def odds(name):
        return desk.check(genuine(2, 9), name)[0].log10_lr

    def disputed(file, *names):
        submission = Submission([file], claims=[Claim(f"origin {name}", name) for name in names])
        return deciding_page(examine(desk.records, submission, Settings()).verdicts)

    desk.people.set_account("a-1", ["c-3"])
    verdict = disputed(genuine(2, 9), "c-9", "c-1", "c-2", "a-1")
    assert (verdict.verdict, verdict.log10_lr, verdict.candidates[0].name) == ("review", None, "c-2")
    assert {c.name: c.log10_lr for c in verdict.candidates} == {name: odds(name) for name in ("c-1", "c-2", "c-3")}
    assert f"Odds (log10): c-2 {odds('c-2'):+.1f}, c-" in verdict.reason
    assert "A copy of one of c-2's references" in disputed(genuine(2, 0), "c-1", "c-2").reason


def test_a_code_on_the_last_page_claims_the_first_and_may_dispute_the_caller(desk):
    file = stack(forged(1), np.full((300, 800), 255, np.uint8), form(code="c-1", dpi=150))
    assert [(page.claim, page.document) for page in desk.check(file)] == [("c-1", "suspect")] * 3
    disputed = deciding_page(desk.check(file, "c-2"))
    assert (disputed.verdict, "The claims disagree" in disputed.reason) == ("review", True)


@pytest.mark.parametrize(("page_count", "decodings"), [(1, 1), (2, 1), (3, 2)])
def test_a_single_sheet_is_decoded_once(desk, monkeypatch, page_count, decodings):
    decoded, each_page = [], pages.each_page
    monkeypatch.setattr(pages, "each_page", lambda file: decoded.append(file) or each_page(file))
    assert len(desk.check(stack(*(genuine(1, 9 + n) for n in range(page_count))), "c-1")) == page_count
    assert len(decoded) == decodings


def test_proposing_says_what_enrolling_would_and_stores_nothing(desk):
    files = [genuine(8, 0), genuine(8, 1), saved(Signer(8).sign(0), file_format="JPEG"), genuine(1, 0), b"junk"]
    proposed = propose(desk.records, EnrolmentOrder("c-8", files))
    assert (desk.people.find("c-8"), desk.check(genuine(8, 5), "c-8")[0].verdict) == (None, "unknown")
    enrolled = [result for file in files for result in desk.enroll("c-8", file)]
    assert [result.enrolled for result in enrolled] == [True, True, False, False, False]
    assert [f"{result.reason} {result.advice}".strip() for result in proposed] == [r.reason for r in enrolled]


def test_a_document_names_everybody_whom_it_may_show(desk):
    countersigned = saved(a4_with(Signer(1).sign(9), Signer(4).sign(9)), compress_level=1)
    assert desk.examination(countersigned, "c-1").may_show == ["c-1", "c-4"]
    assert desk.examination(genuine(1, 9), None).may_show == ["c-1"]
    desk.people.set_account("a-1", ["c-1", "c-2"])
    assert desk.examination(saved(form(None, "a-1")), "c-9").may_show == ["a-1", "c-1", "c-2", "c-9"]


def test_a_forged_page_is_not_got_rid_of_by_damaging_its_jpeg(desk):
    file = stack(genuine(1, 9), forged(1), file_format="PDF")
    assert [page.verdict for page in desk.check(file, "c-1")] == ["match", "suspect"]
    start = file.rindex(b"\xff\xd8\xff")
    length = file.index(b"endstream", start) - start
    for first, last in [(0, 0.02), (0.3, 0.6), (0.1, 1), (0.5, 1)]:
        damaged = bytearray(file)
        span = slice(start + int(first * length), start + int(last * length))
        damaged[span] = bytes(span.stop - span.start)
        assert [page.document for page in desk.check(bytes(damaged), "c-1")] == ["unreadable"] * 2, (first, last)


def test_a_run_for_verdicts_alone_makes_no_sample_and_still_finds_copies(desk):
    def examined(file):
        return desk.examination(file, "c-1", verdicts_only=True)

    lone = examined(genuine(1, 9))
    assert lone.verdicts == desk.examination(genuine(1, 9), "c-1").verdicts
    assert lone.findings[0].findings[0].sample is None
    assert "copy of one of c-1's references" in examined(genuine(1, 0)).verdicts[0].reason
    assert "copy of another signature on page 1" in examined(stack(genuine(1, 9), genuine(1, 9))).verdicts[1].reason


def test_evidence_that_is_drawn_after_the_verdict_is_the_same(desk):
    submission = Submission([genuine(1, 9)], claims=[Claim("the caller", "c-1")])
    at_once = examine(desk.records, submission, Settings(pictures="evidence"))
    later = examine(desk.records, submission, Settings(pictures="evidence", draw_later=True))
    assert (at_once.undrawn_count, at_once.draw_rest()) == (0, [])
    rest = later.draw_rest()
    assert {picture.role for picture in rest} == {"page", "differences", "overlay"}
    assert later.undrawn_count == len(rest)
    assert sorted(later.pictures + rest) == sorted(at_once.pictures)
