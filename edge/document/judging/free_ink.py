"""Judge the signatures on a page that is no taught form.

Everything that resembles the claimed signature counts, and `decide` requires all of it to pass. So looking at more of
the page can only add ways to fail, and gives a forger no more chances.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge.document.findings import Circumstances, Finding, Reason
from edge.document.judging.candidates import (
    LIKELY,
    MOST_LIFTED,
    MOST_SIGNATURES,
    NO_SIGNATURE,
    POSSIBLE,
    SURE,
    TOO_MANY,
    LiftedWriting,
    lifted_among,
    worth_a_look,
)
from edge.document.judging.comparing import (
    as_lifted,
    best_fit,
    best_reading,
    claim_finding,
    enrolled_among,
    not_compared,
    search_finding,
    shared_among,
    with_doubt,
)
from edge.document.records import Records
from edge.judges.signature.scorer import IMITATION, Comparison, EnrolledPerson, Questioned, SignatureScorer
from edge.page.sheet import Lifted, Page, Zone
from edge.page.signatures import Writing, in_reading_order, likely_signatures, survey
from edge.strictness import Strictness

CROWDED = 40  # writings on a page; rows of small signatures look like rows of text
MOST_FURTHER_LOOKS = 3  # at unlikely writings, before a page is called unsigned or its signer accused
FURTHER_LOOK = 0.03  # the chance by its place from which a writing gets one
# A `Comparison.unlikeness` below which ordinary handwriting does not come. It depends on the signature network.
CLOSE_IMITATION_UNLIKENESS = 0.42
BY_STAFF = "Only staff have signed"
TOO_MUCH_WRITING = "The page holds too much handwriting to tell what is a signature"
NOT_SURELY = "The writing that was found may be no signature, or only a part of one"


def free_ink_findings(
    records: Records, page: Page, circumstances: Circumstances, zones: Sequence[Zone], strictness: Strictness
) -> list[Finding]:
    """A finding for each signature on the page, in reading order; or one for the page, if it has none or too many."""
    writings, unreadable = survey(page, zones)
    places = tuple(page.in_file(writing.place) for writing in likely_signatures(writings))
    if len(places) > MOST_SIGNATURES:
        return [Finding(Reason.TOO_MANY, TOO_MANY, boxes=places)]
    if unreadable:
        return [Finding(Reason.POOR_SCAN, unreadable, boxes=places)]

    first_looks = worth_a_look(writings, MOST_LIFTED)
    candidates = lifted_among(first_looks)
    if circumstances.claim and len(writings) == 1:
        candidates = _lone_signature(writings[0], candidates)
    if _has_too_many(writings, candidates):
        return [Finding(Reason.TOO_MANY, TOO_MANY, boxes=places)]
    if len(writings) > CROWDED and all(candidate.chance < SURE for candidate in candidates):
        return [Finding(Reason.MAYBE_SIGNED, TOO_MUCH_WRITING)]

    scorer = records.signature_judge.scorer.at(strictness)
    people = enrolled_among(scorer, circumstances.claimed_signers)
    if not circumstances.claim:
        findings = _search(scorer, page, candidates, records.people.staff())
    elif people:
        required = circumstances.account.required if circumstances.account else 1
        looked_at = max(len(first_looks), len(candidates))
        further = [writing for writing in writings[looked_at:] if writing.signature >= FURTHER_LOOK]
        findings = _ClaimOnPage(scorer, page, people, required).findings(candidates, further)
    else:
        text = f"No signature is enrolled for {circumstances.claim}"
        likely = [candidate for candidate in candidates if candidate.chance >= LIKELY]
        findings = {one.writing: not_compared(page, one.questioned, Reason.NOT_ENROLLED, text) for one in likely}
    if not findings:
        return [Finding(Reason.EMPTY, NO_SIGNATURE)]
    return [findings[writing] for writing in in_reading_order(list(findings))]


def _has_too_many(writings: Sequence[Writing], candidates: Sequence[LiftedWriting]) -> bool:
    """Whether a close look shows more than MOST_SIGNATURES. By their place alone, crowded ones look like text."""
    likely = [candidate for candidate in candidates if candidate.chance >= LIKELY]
    if len(writings) <= MOST_SIGNATURES or 2 * len(likely) <= MOST_SIGNATURES:
        return False
    return sum(candidate.chance >= LIKELY for candidate in lifted_among(writings[:MOST_LIFTED])) > MOST_SIGNATURES


def _lone_signature(writing: Writing, candidates: list[LiftedWriting]) -> list[LiftedWriting]:
    """The candidates, with a page's only writing among them if it looks like a signature, wherever it lies."""
    for candidate in candidates or lifted_among([writing]):
        if candidate.chance < LIKELY and candidate.looks > 0:
            candidate.chance = LIKELY
            return [candidate]
    return candidates


def _needs_a_rescan(page: Page, lifted: Lifted) -> Finding:
    return Finding(Reason.POOR_SCAN, lifted.too_poor, boxes=(page.in_file(lifted.box),))


def _set_aside(finding: Finding, text: str = "") -> Finding:
    return replace(finding, reason=Reason.SET_ASIDE, text=text or finding.text)


@dataclass(eq=False)
class _ComparedWriting:
    """A writing, compared with the signer whom it fits best."""

    candidate: LiftedWriting
    finding: Finding
    comparison: Comparison

    @property
    def signer(self) -> str:
        return self.comparison.person.name

    @property
    def resembles(self) -> bool:
        """Whether it may be meant as the signer's. A poor forgery counts only if it looks like a signature."""
        limit = IMITATION if self.candidate.chance >= POSSIBLE else CLOSE_IMITATION_UNLIKENESS
        return self.comparison.log10_lr > 0 or self.comparison.unlikeness < limit


class _ClaimOnPage:
    """Compares the writings of one page with the people who may sign it, of whom `required` must."""

    def __init__(self, scorer: SignatureScorer, page: Page, people: Sequence[EnrolledPerson], required: int) -> None:
        self._scorer = scorer
        self._page = page
        self._people = people
        self._required = required

    def findings(self, candidates: Sequence[LiftedWriting], further: list[Writing]) -> dict[Writing, Finding]:
        """Return a finding for each writing that is worth reporting.

        `further` are unlikely writings, which are lifted only before a signer is missed or accused.
        """
        findings = {}
        compared = []
        for candidate in candidates:
            one = self._compare(candidate)
            if self._is_by_staff(one):
                findings[candidate.writing] = _set_aside(one.finding, BY_STAFF)
            else:
                compared.append(one)

        promising = [one for one in compared if one.resembles and one.finding.reason != Reason.DIFFERS]
        if not self._has_enough_signers(promising):
            unlikely = [self._compare(candidate) for candidate in lifted_among(further[:MOST_FURTHER_LOOKS])]
            compared += [one for one in unlikely if one.comparison.fits and not self._is_by_staff(one)]

        resembling = [one for one in compared if one.resembles]
        for one in resembling:
            findings[one.candidate.writing] = self._finding_on_resembling(one, resembling)

        unrelated = [one for one in compared if not one.resembles and one.candidate.chance >= LIKELY]
        for one in unrelated:
            if self._has_enough_signers(resembling):  # a witness or another party has signed as well
                findings[one.candidate.writing] = _set_aside(one.finding)
            elif not self._shows_through(one):
                findings[one.candidate.writing] = self._finding_on_unrelated(one)
        return findings

    def _compare(self, candidate: LiftedWriting) -> _ComparedWriting:
        def compare_reading(reading: Lifted, tries: int) -> Finding:
            signature = candidate.questioned if reading is candidate.lifted else Questioned.of(reading)
            comparison = best_fit(self._scorer, signature, self._people)
            return claim_finding(self._page, shared_among(comparison, tries))

        # Other readings are worth their time only for a signature.
        readings = candidate.writing.readings if candidate.chance >= LIKELY else [candidate.lifted]
        finding = best_reading(readings, compare_reading)
        assert finding.workings.comparison
        return _ComparedWriting(candidate, finding, finding.workings.comparison)

    def _is_by_staff(self, one: _ComparedWriting) -> bool:
        names = [person.name for person in self._people]
        return self._scorer.is_staff(one.comparison.questioned, one.comparison.log10_lr, besides=names)

    def _shows_through(self, one: _ComparedWriting) -> bool:
        """Whether it is a signer's signature on the other side of the sheet, seen mirrored."""
        if not one.candidate.lifted.is_faint:
            return False
        seen = one.candidate.questioned
        mirrored = Questioned(seen.box, np.ascontiguousarray(seen.ink[:, ::-1]), seen.dpi)
        return best_fit(self._scorer, mirrored, self._people).unlikeness < CLOSE_IMITATION_UNLIKENESS

    def _has_enough_signers(self, resembling: Sequence[_ComparedWriting]) -> bool:
        return len({one.signer for one in resembling}) >= self._required

    def _finding_on_resembling(self, one: _ComparedWriting, resembling: Sequence[_ComparedWriting]) -> Finding:
        """The finding on a writing that resembles a signer's signature."""
        own = [other for other in resembling if other.signer == one.signer]
        matched = [other for other in own if other.finding.reason == Reason.FITS]
        # Beside a signature that matches, the signer's name in plain writing counts neither way.
        plain_names = []
        if matched:
            plain_names = [other for other in own if other not in matched and other.candidate.chance < POSSIBLE]
        if one in plain_names:
            return _set_aside(one.finding)
        if one not in matched and one.comparison.log10_lr < 0 and self._shows_through(one):
            return _set_aside(one.finding)
        if one.candidate.lifted.too_poor:
            return _needs_a_rescan(self._page, one.candidate.lifted)
        if one in matched and plain_names:  # each of those might have been a further try
            shared = shared_among(one.comparison, tries=1 + len(plain_names) / len(matched))
            return replace(claim_finding(self._page, shared), doubts=one.finding.doubts)
        if one.finding.reason != Reason.DIFFERS:
            return one.finding
        if any(other.finding.reason != Reason.DIFFERS for other in own):
            return with_doubt(one.finding, f"One signature fits {one.signer}, but another that resembles it does not")
        return one.finding if one.candidate.chance >= SURE else with_doubt(one.finding, NOT_SURELY)

    def _finding_on_unrelated(self, one: _ComparedWriting) -> Finding:
        """The finding on what may be a stranger's signature, where the claimant's is absent."""
        if one.candidate.chance < SURE:
            return replace(one.finding, reason=Reason.MAYBE_SIGNED, text=NOT_SURELY, log10_lr=None, doubts=())
        if one.candidate.lifted.too_poor:
            return _needs_a_rescan(self._page, one.candidate.lifted)
        return replace(one.finding, reason=Reason.STRANGER) if one.finding.reason == Reason.DIFFERS else one.finding


def _search(
    scorer: SignatureScorer, page: Page, candidates: list[LiftedWriting], staff: Sequence[str]
) -> dict[Writing, Finding]:
    """The findings on a page without a claim.

    Every signature counts but the staff's. An unlikely writing counts only if it fits somebody.
    """
    findings = {}
    for candidate in candidates:
        signature = candidate.questioned
        found = [fit for fit in scorer.search(signature) if fit.person.name not in staff]
        if candidate.chance < LIKELY and not any(fit.fits and fit.log10_lr > 0 for fit in found):
            continue
        best_log10_lr = found[0].log10_lr if found else -math.inf
        if candidate.lifted.too_poor:
            finding = _needs_a_rescan(page, candidate.lifted)
        elif scorer.is_staff(signature, best_log10_lr, besides=[]):
            finding = not_compared(page, signature, Reason.SET_ASIDE, BY_STAFF)
        else:
            finding = as_lifted(search_finding(page, signature, found, scorer), candidate.lifted)
        findings[candidate.writing] = finding
    return findings
