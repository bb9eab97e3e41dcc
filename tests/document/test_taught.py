"""Taught forms, filled in by hand, with the real lifter and judges."""

import numpy as np
import pytest

from edge.api import Inkgate
from edge.daemon.lamp import colour_of
from edge.document.findings import Finding, Reason
from edge.document.judging.comparing import best_reading
from edge.document.taught_pages import choose
from edge.page.forms.form import Field, Form, PageKey
from edge.page.sheet import Lifted
from edge.store.documents import Document
from edge.synthetic.forms import CLERK_ZONE, CUSTOMER_ZONE, form, saved
from edge.synthetic.order import APPLICANT, CLERK, FIELDS, WITNESS, blank_order, filled_order, scanned, write_into
from edge.synthetic.strokes import Signer
from edge.synthetic.writing import Writer
from firmware_bridge.firmware.wire import AMBER, GREEN
from tests.support.orders import teach
from tests.support.signers import genuine, stack

CUSTOMER, OTHER_CUSTOMER, STAFF, STRANGER = Signer(2), Signer(3), Signer(4), Signer(7)


def order(applicant=None, witness=None, clerk=None):
    signatures = {field: ink for field, ink in zip(FIELDS, (applicant, witness, clerk), strict=True) if ink is not None}
    return scanned(filled_order(signatures, Writer(1)))


def judged(desk, *pages, claim="c-2"):
    return Document.of(desk.check(stack(*pages), claim))


def fields_of(document):
    return [(field.verdict, field.name) for field in document.fields]


def test_each_field_goes_by_its_rule_and_other_writing_is_ignored(desk):
    teach(desk)
    page = order(CUSTOMER.sign(9), STRANGER.sign(0), STAFF.sign(9))
    write_into(page, (0.3, 0.54, 0.4, 0.04), CUSTOMER.forge(0))
    document = judged(desk, page)
    assert (document.verdict, document.form, colour_of(document)) == ("match", "order", GREEN)
    assert fields_of(document) == [("match", "c-2"), ("match", None), ("match", "c-4")]
    assert document.log10_lr == document.fields[0].log10_lr
    assert document.fields[0].box == pytest.approx((320, 2180, 985, 220), abs=25)


def test_the_worst_required_field_decides_and_is_named(desk):
    teach(desk)
    forged = judged(desk, order(CUSTOMER.forge(0), CUSTOMER.sign(9)))
    assert (forged.verdict, forged.reason.startswith("applicant: Stroke shapes differ")) == ("suspect", True)
    wrong_line = judged(desk, order(witness=CUSTOMER.sign(9)))
    assert (wrong_line.verdict, wrong_line.reason) == ("missing", "applicant: The field is empty")
    unwitnessed = judged(desk, order(CUSTOMER.sign(9)))
    assert (unwitnessed.verdict, unwitnessed.reason) == ("missing", "witness: The field is empty")
    no_clerk = judged(desk, order(CUSTOMER.sign(9), STRANGER.sign(0), OTHER_CUSTOMER.sign(9)))
    assert (no_clerk.verdict, no_clerk.reason) == ("review", "clerk: No enrolled staff member fits")
    pasted = judged(desk, order(CUSTOMER.sign(9), CUSTOMER.sign(9)))
    assert (pasted.verdict, pasted.reason.startswith("witness: A copy")) == ("review", True)


def test_a_covered_field_is_unreadable_not_missing(desk):
    teach(desk, [APPLICANT])
    assert judged(desk, order(CUSTOMER.sign(9))[:2250]).verdict == "unreadable"


def test_an_accounts_signers_fill_the_claimants_fields(desk):
    teach(desk, [APPLICANT, WITNESS._replace(label="partner", rule="claimant", required=False)])
    desk.people.set_account("a-1", ["c-2", "c-3"], required=2)
    both = judged(desk, order(OTHER_CUSTOMER.sign(9), CUSTOMER.sign(9)), claim="a-1")
    assert (both.verdict, both.signers.signed) == ("match", ["c-2", "c-3"])
    assert judged(desk, order(CUSTOMER.sign(9), CUSTOMER.sign(10)), claim="a-1").verdict == "review"
    assert judged(desk, order(CUSTOMER.sign(9), CUSTOMER.forge(0))).verdict == "review"


def test_a_key_log_names_each_row_and_never_lights_green(desk):
    teach(desk, [field._replace(rule="search", required=False) for field in FIELDS])
    page = order(CUSTOMER.sign(9), STAFF.sign(9))
    log = judged(desk, page, claim=None)
    assert (log.verdict, fields_of(log)) == ("match", [("match", "c-2"), ("match", "c-4"), ("missing", None)])
    assert (colour_of(log), colour_of(judged(desk, page))) == (AMBER, AMBER)


def test_initials_need_only_be_there_and_never_light_green(desk):
    teach(desk, [WITNESS._replace(rule="initials")])
    initialled = judged(desk, order(witness=Writer(2).row(0, words=((5, 3),))))
    assert (initialled.verdict, fields_of(initialled)) == ("review", [("match", None)])
    assert judged(desk, order()).verdict == "missing"


def test_pages_may_be_missing_mixed_with_other_paper_or_come_twice(desk):
    teach(desk, [APPLICANT._replace(page=2)], pages=("application", "order"))
    terms, signed, blank = scanned(form()), order(CUSTOMER.sign(9)), np.full((400, 900), 255, np.uint8)
    assert judged(desk, signed).reason == "Page 1 of order is missing"
    assert (judged(desk, terms).verdict, judged(desk, terms).reason) == ("review", "Page 2 of order is missing")
    whole = judged(desk, blank, signed, terms, genuine(2, 10))
    assert (whole.verdict, [page.form for page in whole.pages]) == ("match", [None, "order", "order", None])
    assert judged(desk, terms, signed, CUSTOMER.forge(0)).verdict == "suspect"
    short = judged(desk, terms, signed, order(CUSTOMER.sign(10)))
    assert (short.verdict, short.reason) == ("review", "Page 1 of order is missing from one of 2 copies")
    twice = judged(desk, terms, signed, terms, order())
    assert (twice.verdict, [(field.page, field.verdict) for field in twice.fields]) == (
        "missing",
        [(2, "match"), (4, "missing")],
    )


def test_a_page_that_two_forms_share_goes_with_the_other_pages(desk):
    teach(desk, [APPLICANT._replace(page=2)], "long", pages=("application", "order"))
    teach(desk, [WITNESS._replace(rule="claimant")], "short")
    signed = order(CUSTOMER.sign(9))
    whole = judged(desk, scanned(form()), signed)
    assert (whole.verdict, whole.form) == ("match", "long")
    alone = judged(desk, signed)
    assert (alone.verdict, "whose fields differ" in alone.reason) == ("review", True)


def test_look_alikes_with_the_same_fields_leave_no_doubt():
    forms = {"twin": Form("twin", 2, (APPLICANT, APPLICANT._replace(page=2)))}
    keys = [PageKey("twin", 1), PageKey("twin", 2)]
    assert list(choose({1: keys, 2: keys}, forms).values()) == [(keys[0], ""), (keys[1], "")]
    forms = {"twin": Form("twin", 2, (APPLICANT,))}
    assert choose({1: keys, 2: keys}, forms)[1].doubt


def test_a_field_of_characters_goes_to_that_judge(desk):
    code = Field("code word", (0.1, 0.53, 0.8, 0.06), kind="characters")
    teach(desk, [APPLICANT, code])

    def with_code(row):
        page = filled_order({APPLICANT: CUSTOMER.sign(9)}, Writer(1))
        write_into(page, (0.1, 0.53, 0.8, 0.04), row)
        return scanned(page)

    for attempt in range(2):
        assert desk.enroll("c-2", saved(with_code(Writer(2).row(attempt))), "characters")[0].enrolled
    own = judged(desk, with_code(Writer(2).row(5)))
    assert (own.verdict, own.kind, fields_of(own)) == ("match", "signature", [("match", "c-2")] * 2)
    other = judged(desk, with_code(Writer(5).row(5)))
    [on_plain_paper] = desk.check(saved(Writer(5).row(5)), "c-2", "characters")
    assert (other.verdict, other.kind) == (on_plain_paper.verdict, "characters")
    assert (other.log10_lr < 0, other.reason.startswith("code word: ")) == (True, True)
    assert judged(desk, order(CUSTOMER.sign(9))).reason == "code word: The field is empty"


def test_enrolment_takes_the_claimants_field_alone(desk):
    teach(desk)
    [result] = desk.enroll("c-8", saved(order(Signer(8).sign(0), STRANGER.sign(0), Signer(9).sign(0))))
    assert (result.enrolled, len(desk.people.references("c-8"))) == (True, 1)
    assert desk.check(genuine(8, 1), "c-8")[0].verdict == "match"
    for unsigned in (order(witness=Signer(8).sign(2)), blank_order()):
        [refused] = desk.enroll("c-8", saved(unsigned))
        assert (refused.enrolled, refused.reason) == (False, "applicant: The field is empty")


def test_zones_are_for_untaught_paper(desk):
    teach(desk, [APPLICANT, CLERK])
    with Inkgate(desk.database.folder, [CLERK_ZONE]) as zoned:
        assert judged(zoned, order(CUSTOMER.sign(9))).verdict == "match"
        assert judged(zoned, form(CUSTOMER.sign(9))).verdict == "missing"
    with Inkgate(desk.database.folder, [CUSTOMER_ZONE]) as zoned:
        assert judged(zoned, form(CUSTOMER.sign(9))).verdict == "match"


def test_only_the_claimants_signature_can_become_the_sample(desk):
    teach(desk)
    [unsigned] = desk.examine(saved(order(witness=STRANGER.sign(0), clerk=STAFF.sign(9))), "c-2")
    assert (unsigned.sample, unsigned.explain().ndim) == (None, 3)
    [signed] = desk.examine(saved(order(CUSTOMER.sign(9), STRANGER.sign(0), STAFF.sign(9))), "c-2")
    desk.people.add("c-2", "signature", signed.sample())
    assert "copy" in desk.check(genuine(2, 9), "c-2")[0].reason


@pytest.mark.parametrize(("odds", "expected_tries", "chosen"), [([2, 3], [1], 2), ([-1, 0.5, 2], [1, 3, 3], 2)])
def test_later_readings_are_tried_only_after_a_miss_and_count_as_more_tries(odds, expected_tries, chosen):
    readings, tries_given = {Lifted((0, 0, 1, 1), None, None): log10_lr for log10_lr in odds}, []

    def compare(reading, tries):
        tries_given.append(tries)
        return Finding(Reason.FITS if readings[reading] > 1 else Reason.UNCLEAR, "", log10_lr=readings[reading])

    assert (best_reading(list(readings), compare).log10_lr, tries_given) == (chosen, expected_tries)
