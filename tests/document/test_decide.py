"""The rules that combine findings. No picture is needed."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.daemon.lamp import colour_of
from edge.document.decide import decide, to_remember
from edge.document.findings import Circumstances, Doubt, DoubtCode, FieldPlace, Finding, PageFindings, Reason
from edge.judges.base import Trace
from edge.page.forms.form import Field
from edge.store.documents import Document
from edge.store.people import Account
from edge.verdict import Candidate
from firmware_bridge.firmware.wire import GREEN

ODDS = {Reason.FITS: 2.0, Reason.UNCLEAR: 0.2, Reason.DIFFERS: -2.0, Reason.NOBODY_FITS: -2.0}
JOINT = Circumstances(claim="a-1", account=Account("a-1", ["c-1", "c-2"], 2))
CLAIMED = Circumstances(claim="c-1")
REPEAT = Doubt(DoubtCode.REPEAT, "seen before", "v-1")
CUT = Doubt(DoubtCode.UNSURE_INK, "half hidden")


def ink(reason, name="c-1", kind="signature"):
    odds = ODDS.get(reason)
    candidates = () if odds is None else (Candidate(name=name, log10_lr=odds),)
    return Finding(reason, reason.name, kind, log10_lr=odds, candidates=candidates, trace=Trace(b"key", b"ink"))


def field(reason, rule="claimant", name="c-1", required=True, kind="signature"):
    place = FieldPlace(Field(rule, (0, 0, 1, 1), 1, rule, required, kind), (0, 0, 9, 9))
    return replace(ink(reason, name, kind), place=place)


def numbered(pages):
    return [
        PageFindings(number, tuple(findings), "order" if all(finding.place for finding in findings) else None)
        for number, findings in enumerate(pages, 1)
    ]


def document(*pages, given=CLAIMED):
    return Document.of(decide(numbered(pages), given))


SIGNED, WITNESSED = field(Reason.FITS), field(Reason.PRESENT, "anybody")
COUNTERSIGNED = field(Reason.FITS, "staff", "clerk")


@pytest.mark.parametrize(
    ("pages", "outcome"),
    [
        ([[ink(Reason.EMPTY)], [ink(Reason.FITS), ink(Reason.SET_ASIDE)]], "match"),
        ([[ink(Reason.FITS)], [ink(Reason.BROKEN)], [ink(Reason.DIFFERS)]], "suspect"),
        ([[ink(Reason.FITS), ink(Reason.UNCLEAR)]], "review"),
        ([[ink(Reason.DIFFERS).doubted(CUT)]], "review"),
        ([[ink(Reason.FITS), ink(Reason.SET_ASIDE).doubted(CUT)]], "match"),
        ([[ink(Reason.NOT_ENROLLED).doubted(CUT)]], "unknown"),
        ([[SIGNED, WITNESSED, COUNTERSIGNED], []], "match"),
        ([[field(Reason.EMPTY), WITNESSED]], "missing"),
        ([[SIGNED], [field(Reason.EMPTY, "initials")]], "missing"),
        ([[field(Reason.EMPTY)], [ink(Reason.FITS)]], "missing"),
        ([[SIGNED], [ink(Reason.DIFFERS)]], "suspect"),
        ([[field(Reason.POOR_SCAN), WITNESSED]], "unreadable"),
        ([[field(Reason.EMPTY).doubted(CUT)]], "review"),
        ([[SIGNED, field(Reason.DIFFERS, "staff", "clerk")]], "suspect"),
        ([[SIGNED, field(Reason.EMPTY, required=False)]], "match"),
        ([[SIGNED, field(Reason.DIFFERS, required=False)]], "review"),
        ([[field(Reason.EMPTY), field(Reason.DIFFERS, required=False)]], "missing"),
        ([[WITNESSED, COUNTERSIGNED, field(Reason.FITS, "search")]], "review"),
    ],
)
def test_the_verdict_under_a_claim(pages, outcome):
    assert document(*pages).verdict == outcome


def test_the_reason_names_the_field_and_the_odds_are_the_claimants():
    unwitnessed = document([SIGNED, field(Reason.EMPTY, "anybody")])
    assert (unwitnessed.reason, unwitnessed.form) == ("anybody: EMPTY", "order")
    weak_clerk = replace(COUNTERSIGNED, log10_lr=1.2)
    whole = document([weak_clerk], [field(Reason.FITS, kind="characters")], [SIGNED])
    assert (whole.page, whole.kind, whole.log10_lr, whole.best) == (3, "signature", 2, "c-1")
    assert [(f.page, f.name, f.log10_lr) for f in whole.fields] == [(1, "clerk", 1.2), (2, "c-1", 2), (3, "c-1", 2)]
    assert (whole.people_concerned(), whole.people_shown()) == ({"c-1"}, {"c-1", "clerk"})


def test_without_a_claim_a_key_log_may_name_many_but_an_application_one():
    rows = [field(Reason.FITS, "search", name, required=False) for name in ("c-1", "c-2")]
    log = document([*rows, field(Reason.EMPTY, "search", required=False)], given=Circumstances())
    assert (log.verdict, [row.name for row in log.fields]) == ("match", ["c-1", "c-2", None])
    assert document([ink(Reason.FITS)], [ink(Reason.FITS, "c-2")], given=Circumstances()).verdict == "review"
    assert document([WITNESSED], given=Circumstances()).verdict == "review"


def test_an_account_counts_different_claimants_on_all_pages():
    assert document([SIGNED], [ink(Reason.FITS, "c-2")], given=JOINT).verdict == "match"
    short = document([SIGNED, SIGNED, field(Reason.FITS, "staff", "c-2")], given=JOINT)
    assert (short.verdict, short.reason) == ("review", "Signed by c-1; 2 had to sign")


def test_missing_pages_hold_a_document_back_but_excuse_no_forgery():
    gap = CLAIMED._replace(gaps=("Page 2 is missing",))
    for finding in (SIGNED, field(Reason.EMPTY), field(Reason.UNCLEAR)):
        held = document([finding], given=gap)
        assert (held.verdict, held.reason.startswith("Page 2 is missing")) == ("review", True)
    assert document([field(Reason.DIFFERS)], given=gap).verdict == "suspect"


def test_a_dispute_accuses_nobody():
    disputed = document([field(Reason.DIFFERS)], given=JOINT._replace(dispute="two names"))
    assert (disputed.verdict, disputed.fields[0].verdict, disputed.log10_lr) == ("review", "review", None)
    assert "c-1" in disputed.people_shown()


def test_a_repeat_is_named_whichever_page_decides():
    assert document([ink(Reason.UNCLEAR)], [ink(Reason.FITS).doubted(REPEAT)]).repeat_of == "v-1"


# Mostly harmless findings, so that most documents would match but for what is added.
REASONS = st.sampled_from([*[Reason.FITS] * 20, *[Reason.EMPTY] * 2, *Reason])
NAMES = st.sampled_from(["c-1", "c-1", "c-2"])
RULES = st.sampled_from(["claimant", "claimant", "staff", "search", "anybody", "initials"])
KINDS = st.sampled_from(["signature", "signature", "characters"])


def fields_with(reasons):
    return st.builds(field, reasons, RULES, NAMES, st.booleans(), KINDS)


PAGES = st.lists(
    st.lists(st.builds(ink, REASONS, NAMES), min_size=1, max_size=2) | st.lists(fields_with(REASONS), max_size=3),
    min_size=1,
    max_size=3,
)
GIVEN = st.sampled_from([CLAIMED, JOINT, Circumstances()])
FAULTS = st.sampled_from(
    [Reason.UNCLEAR, Reason.DIFFERS, Reason.NOT_ENROLLED, Reason.NOBODY_FITS, Reason.TOO_MANY, Reason.POOR_SCAN]
) | st.just(Reason.BROKEN)


def spoilt_versions(pages, circumstances, fault):
    """The document with one fault, doubt or repeat added, in every place where it can go."""
    yield pages, circumstances._replace(dispute="two names")
    yield pages, circumstances._replace(lacks_claim=True)
    yield pages, circumstances._replace(gaps=("a jam",))
    yield [*pages, [fault]], circumstances
    for at, page in enumerate(pages):
        spoilt_pages = [[*page, fault]]
        for index, finding in enumerate(page):
            for code in DoubtCode:
                if (finding.reason, code) != (Reason.SET_ASIDE, DoubtCode.UNSURE_INK):  # such ink counts neither way
                    spoilt_pages.append([*page[:index], finding.doubted(Doubt(code, "")), *page[index + 1 :]])
        for spoilt in spoilt_pages:
            yield [*pages[:at], spoilt, *pages[at + 1 :]], circumstances


@settings(max_examples=200)
@given(PAGES, GIVEN, st.builds(ink, FAULTS) | fields_with(FAULTS))
def test_adding_a_fault_a_doubt_or_a_repeat_never_gives_a_match(pages, circumstances, fault):
    for spoilt_pages, spoilt_circumstances in spoilt_versions(pages, circumstances, fault):
        spoilt = document(*spoilt_pages, given=spoilt_circumstances)
        assert spoilt.verdict != "match"
        assert {page.document for page in spoilt.pages} == {spoilt.verdict}
        assert to_remember(numbered(spoilt_pages), spoilt.verdict) == []


@settings(max_examples=300)
@given(PAGES, GIVEN)
def test_green_needs_a_claimants_signature_and_wording_changes_nothing(pages, circumstances):
    decided = document(*pages, given=circumstances)
    assert {page.document for page in decided.pages} == {decided.verdict}
    if colour_of(decided) == GREEN:
        findings = [finding for page in pages for finding in page]
        assert any(f.is_claimants and (f.kind, f.reason) == ("signature", Reason.FITS) for f in findings)
    reworded = [[replace(finding, text="Signed by c-1; 2 had to sign") for finding in page] for page in pages]
    assert document(*reworded, given=circumstances).verdict == decided.verdict
