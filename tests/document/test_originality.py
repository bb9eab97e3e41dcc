"""Copies that are disguised, and copies of other writing than signatures."""

import pytest

from edge.store.seen import BLOCK_SIZE, Accepted, HandedBack
from edge.synthetic.forms import saved
from edge.synthetic.strokes import Signer
from edge.synthetic.writing import Writer
from edge.verdict import deciding_page
from tests.support.copies import rippled, turned
from tests.support.signers import genuine, stack

SAMPLES = {
    "handwriting": lambda attempt: Writer(1).page(attempt, lines=4, width=1600),
    "characters": lambda attempt: Writer(1).row(attempt),
}


def accept(desk, file, claim, kind="signature"):
    examination = desk.examination(file, claim, kind)
    assert deciding_page(examination.verdicts).verdict == "match"
    desk.records.seen.add("first", examination.accepted)


@pytest.mark.parametrize("wavelength", [60, 100, 200])
def test_a_rippled_copy_never_matches(desk, wavelength):
    accept(desk, genuine(2, 9), "c-2")
    for seed, attempt in [(1, 0), (1, 3), (2, 1), (2, 9), (3, 2), (3, 4)]:
        [verdict] = desk.check(saved(rippled(Signer(seed).sign(attempt), wavelength)), f"c-{seed}")
        assert verdict.verdict != "match", (seed, attempt)
        if verdict.log10_lr > 1.1:
            assert verdict.repeat_of == ("first" if attempt == 9 else None)
            assert "no hand repeats" in verdict.reason or verdict.repeat_of


def test_a_regular_customers_signatures_are_no_copies_of_each_other(desk):
    for attempt in range(10, 40):
        examination = desk.examination(genuine(2, attempt), "c-2")
        assert not examination.findings[0].findings[0].doubts, attempt
        desk.records.seen.add(str(attempt), examination.accepted)
    assert len(next(desk.records.seen.keys("c-2", "signature")).ids) > 20


def test_an_accepted_signature_is_known_however_many_came_before_and_after_it(desk):
    others = [desk.examination(genuine(2, attempt), "c-2").accepted[0] for attempt in (10, 11)]
    desk.records.seen.add("earlier", others[:1] * (BLOCK_SIZE + 1))
    accept(desk, genuine(2, 9), "c-2")
    desk.records.seen.add("later", others[1:] * BLOCK_SIZE)
    repeats = [desk.check(genuine(2, attempt), "c-2")[0].repeat_of for attempt in (10, 9, 11, 12)]
    assert repeats == ["earlier", "first", "later", None]
    desk.people.remove("c-2")
    assert list(desk.records.seen.keys("c-2", "signature")) == []


def test_keys_that_are_derived_late_are_not_passed_over(desk):
    seen = desk.records.seen
    [other] = desk.examination(genuine(2, 10), "c-2").accepted
    [lost] = desk.examination(genuine(2, 9), "c-2").accepted
    seen.take_back("stream", 1, [HandedBack("lost", lost._replace(key=b""))])
    seen.add("later", [other] * BLOCK_SIZE)
    assert desk.check(genuine(2, 9), "c-2")[0].repeat_of == "lost"
    seen.add("last", [other])
    assert desk.check(genuine(2, 9), "c-2")[0].repeat_of == "lost"


@pytest.mark.parametrize("kind", SAMPLES)
def test_writing_from_an_earlier_sheet_or_page_is_review(desk, kind):
    sample = SAMPLES[kind]
    assert desk.enroll("c-1", saved(sample(0)), kind)[0].enrolled
    accept(desk, saved(sample(1)), "c-1", kind)
    for claim in ("c-1", None):
        [again] = desk.check(saved(turned(sample(1)), file_format="JPEG"), claim, kind)
        assert (again.verdict, again.repeat_of) == ("review", "first")
    first, second = desk.check(stack(sample(2), sample(2)), "c-1", kind)
    assert (first.verdict, second.verdict, second.repeat_of) == ("match", "review", None)
    assert desk.check(genuine(1, 9), "c-1")[0].verdict == "match"

    desk.people.remove("c-1")
    assert list(desk.records.seen.keys("c-1", kind)) == []


def test_a_handed_back_image_that_is_broken_stops_no_verdict(desk):
    lost = [Accepted("c-1", "signature", b"", b"no image"), Accepted("nobody", "signature", b"", genuine(1, 9))]
    desk.records.seen.take_back("stream", 7, [HandedBack("lost", writing) for writing in lost])
    assert desk.check(genuine(1, 9), "c-1")[0].verdict == "match"
    assert [desk.records.seen.handed_back_through(stream) for stream in ("stream", "another")] == [7, 0]
