"""Compare the ink in each field of a taught page with whomever the field's rule names."""

from collections.abc import Sequence
from dataclasses import replace

from edge.document.findings import Circumstances, Doubt, DoubtCode, FieldPlace, Finding, Reason
from edge.document.judging.comparing import (
    best_fit,
    best_reading,
    claim_finding,
    enrolled_among,
    not_compared,
    odds_of,
    page_finding,
    search_finding,
    shared_among,
)
from edge.document.records import Records
from edge.document.taught_pages import TaughtPage
from edge.judges.signature.scorer import Questioned
from edge.page.forms.fields import field_page, read_field
from edge.page.forms.form import Field
from edge.page.sheet import Lifted, Page
from edge.strictness import Strictness

FILLED = "Filled in"
EMPTY = "The field is empty"
NO_STAFF_FITS = "No enrolled staff member fits"


class FieldReader:
    """Gives the findings on the fields of one taught page."""

    def __init__(
        self, records: Records, page: Page, taught: TaughtPage, circumstances: Circumstances, strictness: Strictness
    ) -> None:
        self._records = records
        self._page = page
        self._taught = taught
        self._circumstances = circumstances
        self._strictness = strictness

    def findings(self) -> list[Finding]:
        """Return a finding for each field, in the form's order."""
        findings = [self._finding(field) for field in self._taught.fields]
        if not self._taught.doubt:
            return findings
        doubt = Doubt(DoubtCode.UNSURE_FORM, self._taught.doubt)
        if not findings:  # the look-alike may have fields here, so the doubt needs a finding to carry it
            findings = [Finding(Reason.EMPTY, EMPTY)]
        return [finding.doubted(doubt) for finding in findings]

    def _finding(self, field: Field) -> Finding:
        box_on_page = self._taught.placement.alignment.box_on_page(field.box)
        place = FieldPlace(field, self._page.in_file(box_on_page))
        finding = self._signature_finding(field) if field.kind == "signature" else self._writing_finding(place)
        if field.rule == "staff" and finding.reason == Reason.DIFFERS:
            # A clerk who is not enrolled yet is no reason to ask the customer for ID.
            finding = replace(finding, reason=Reason.NOBODY_FITS, text=NO_STAFF_FITS)
        return replace(finding, place=place)

    def _expected(self, field: Field) -> list[str] | None:
        """The people who may fill a field; None where it takes a search."""
        if field.rule == "staff":
            return self._records.people.staff()
        if field.rule == "claimant" and self._circumstances.claim:
            return self._circumstances.claimed_signers
        return None

    def _not_enrolled(self, field: Field) -> str:
        whom = "any staff member" if field.rule == "staff" else self._circumstances.claim
        return f"No {field.kind} reference is enrolled for {whom}"

    def _signature_finding(self, field: Field) -> Finding:
        ink = read_field(self._page, self._taught.placement.alignment, field, self._taught.neighbours_of(field))
        # Initials are often too small to compare, and need only be seen.
        if ink.unreadable and not (field.rule == "initials" and ink.readings):
            return Finding(Reason.POOR_SCAN, ink.unreadable)
        if not ink.readings:
            return Finding(Reason.EMPTY, EMPTY)
        return best_reading(ink.readings, lambda reading, tries: self._compare(field, reading, tries))

    def _compare(self, field: Field, reading: Lifted, tries: int) -> Finding:
        scorer = self._records.signature_judge.scorer.at(self._strictness)
        signature = Questioned.of(reading)
        if field.rule in ("anybody", "initials"):
            return not_compared(self._page, signature, Reason.PRESENT, FILLED)
        expected = self._expected(field)
        if expected is None:
            # As on other paper, a search for the applicant leaves the staff out. One on a key log finds them too.
            left_out = self._records.people.staff() if field.rule == "claimant" else []
            found = [shared_among(fit, tries) for fit in scorer.search(signature) if fit.person.name not in left_out]
            return search_finding(self._page, signature, found, scorer)
        people = enrolled_among(scorer, expected)
        if not people:
            return not_compared(self._page, signature, Reason.NOT_ENROLLED, self._not_enrolled(field))
        return claim_finding(self._page, shared_among(best_fit(scorer, signature, people), tries))

    def _writing_finding(self, place: FieldPlace) -> Finding:
        """The finding on a field of handwriting or of characters."""
        field = place.field
        judge = self._records.page_judge(field.kind)
        writing = field_page(self._page, self._taught.placement.alignment, field)
        expected = self._expected(field)
        claims: Sequence[str | None] = expected or [None]
        finding = max((page_finding(judge, writing, claim) for claim in claims), key=odds_of)
        if finding.reason == Reason.EMPTY:
            ink = read_field(self._page, self._taught.placement.alignment, field, self._taught.neighbours_of(field))
            if ink.unreadable:
                return Finding(Reason.POOR_SCAN, ink.unreadable, field.kind)
            return Finding(Reason.EMPTY, EMPTY, field.kind)
        if finding.reason == Reason.POOR_SCAN:
            return replace(finding, boxes=(place.box,))
        if field.rule in ("anybody", "initials"):
            return Finding(Reason.PRESENT, FILLED, field.kind, boxes=(place.box,))
        if expected == []:
            return Finding(Reason.NOT_ENROLLED, self._not_enrolled(field), field.kind, boxes=(place.box,))
        return replace(finding, boxes=(place.box,))  # the judge saw the field alone, and knows no place on the page
