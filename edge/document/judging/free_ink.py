"""Which ink of a page that is no taught form is weighed against whom.

Everything that resembles the claimed signature counts, and `decide` requires all of it to pass. So looking at more
of the page can only add ways to fail, and gives a forger no more chances.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge.document.findings import Circumstances, Finding, Reason
from edge.document.judging.candidates import LIKELY, POSSIBLE, SURE, LiftedWriting, lifted_among, worth_a_look
from edge.document.judging.comparing import (
    as_lifted,
    best_fit,
    best_reading,
    claim_finding,
    enrolled_among,
    search_finding,
    shared_among,
    unweighed,
    with_doubt,
)
from edge.document.records import Records
from edge.judges.signature.scorer import IMITATION, Comparison, EnrolledPerson, Questioned, SignatureScorer
from edge.page.sheet import Lifted, Page, Zone
from edge.page.signatures import Writing, in_reading_order, likely_signatures, survey
from edge.strictness import Strictness

MOST_SIGNATURES = 24  # on one page
MOST_LIFTED = 2 * MOST_SIGNATURES
CROWDED = 40  # writings; rows of small signatures look like rows of text
MOST_FURTHER_LOOKS = 3  # at unlikely writings, before a page is called unsigned or its signer accused
FURTHER_LOOK = 0.03  # the chance by its place from which a writing gets one
CLOSE_IMITATION = 0.42  # an unlikeness that ordinary handwriting does not reach
BY_STAFF = "Only staff have signed"
NO_SIGNATURE = "There is no signature on this page"
TOO_MANY = f"The page holds more than {MOST_SIGNATURES} signatures"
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

    scales = records.signature_judge.scorer.at(strictness)
    claim, account = circumstances.claim, circumstances.account
    first_looks = worth_a_look(writings, MOST_LIFTED)
    candidates = lifted_among(first_looks)
    if len(writings) > CROWDED and all(candidate.chance < SURE for candidate in candidates):
        return [Finding(Reason.MAYBE_SIGNED, "The page holds too much handwriting to tell what is a signature")]
    if not claim:
        findings = _search(scales, page, candidates, records.people.staff())
    elif people := enrolled_among(scales, account.signers if account else [claim]):
        further = [writing for writing in writings[len(first_looks) :] if writing.signature >= FURTHER_LOOK]
        findings = _Claim(scales, page, people, account.required if account else 1).findings(candidates, further)
    else:
        text = f"No signature is enrolled for {claim}"
        likely = [candidate for candidate in candidates if candidate.chance >= LIKELY]
        findings = {one.writing: unweighed(page, one.questioned, Reason.NOT_ENROLLED, text) for one in likely}
    return [findings[writing] for writing in in_reading_order(list(findings))] or [Finding(Reason.EMPTY, NO_SIGNATURE)]


def _needs_a_rescan(page: Page, lifted: Lifted) -> Finding:
    return Finding(Reason.POOR_SCAN, lifted.too_poor, boxes=(page.in_file(lifted.box),))


def _set_aside(finding: Finding, text: str = "") -> Finding:
    return replace(finding, reason=Reason.SET_ASIDE, text=text or finding.text)


@dataclass(eq=False)
class _Weighed:
    """A candidate against the signer whom it fits best."""

    candidate: LiftedWriting
    finding: Finding
    weighing: Comparison

    @property
    def signer(self) -> str:
        return self.weighing.person.name

    @property
    def resembles(self) -> bool:
        """A poor forgery is much less like the references, and counts only if it looks like a signature."""
        limit = IMITATION if self.candidate.chance >= POSSIBLE else CLOSE_IMITATION
        return self.weighing.log10_lr > 0 or self.weighing.unlikeness < limit


class _Claim:
    """Weighs the writings of one page against the people who may sign it."""

    def __init__(self, scales: SignatureScorer, page: Page, people: Sequence[EnrolledPerson], required: int) -> None:
        self._scales = scales
        self._page = page
        self._people = people
        self._required = required

    def findings(self, candidates: Sequence[LiftedWriting], further: list[Writing]) -> dict[Writing, Finding]:
        """`further` are unlikely writings, which are lifted only before a signer is missed or accused."""
        weighed = [self._weigh(candidate) for candidate in candidates]
        by_staff = [one for one in weighed if self._is_staffs(one)]
        weighed = [one for one in weighed if one not in by_staff]
        if not self._has_enough([one for one in weighed if one.resembles and one.finding.reason != Reason.DIFFERS]):
            unlikely = [self._weigh(candidate) for candidate in lifted_among(further[:MOST_FURTHER_LOOKS])]
            weighed += [one for one in unlikely if one.weighing.fits and not self._is_staffs(one)]
        theirs = [one for one in weighed if one.resembles]
        others = [one for one in weighed if not one.resembles and one.candidate.chance >= LIKELY]

        findings = [(one, _set_aside(one.finding, BY_STAFF)) for one in by_staff]
        findings += [(one, self._resembling(one, theirs)) for one in theirs]
        if self._has_enough(theirs):  # a witness or another party has signed as well
            findings += [(one, _set_aside(one.finding)) for one in others]
        else:
            findings += [(one, self._unrelated(one)) for one in others if not self._shows_through(one)]
        return {one.candidate.writing: finding for one, finding in findings}

    def _weigh(self, candidate: LiftedWriting) -> _Weighed:
        def weigh_reading(reading: Lifted, tries: int) -> Finding:
            signature = candidate.questioned if reading is candidate.lifted else Questioned.of(reading)
            return claim_finding(self._page, shared_among(best_fit(self._scales, signature, self._people), tries))

        # Other readings are worth their time only for a signature.
        readings = candidate.writing.readings if candidate.chance >= LIKELY else [candidate.lifted]
        finding = best_reading(readings, weigh_reading)
        assert finding.workings.weighing
        return _Weighed(candidate, finding, finding.workings.weighing)

    def _is_staffs(self, one: _Weighed) -> bool:
        names = [person.name for person in self._people]
        return self._scales.is_staff(one.weighing.questioned, one.weighing.log10_lr, besides=names)

    def _shows_through(self, one: _Weighed) -> bool:
        """Whether it is a signer's signature on the other side of the sheet, seen mirrored."""
        if not one.candidate.lifted.is_faint:
            return False
        seen = one.candidate.questioned
        mirrored = Questioned(seen.box, np.ascontiguousarray(seen.ink[:, ::-1]), seen.dpi)
        return best_fit(self._scales, mirrored, self._people).unlikeness < CLOSE_IMITATION

    def _has_enough(self, resembling: Sequence[_Weighed]) -> bool:
        return len({one.signer for one in resembling}) >= self._required

    def _resembling(self, one: _Weighed, resembling: Sequence[_Weighed]) -> Finding:
        """The finding on a writing that resembles a signer's signature."""
        own = [other for other in resembling if other.signer == one.signer]
        matched = [other for other in own if other.finding.reason == Reason.FITS]
        # Beside a signature that matches, the signer's name in plain writing counts neither way.
        names = [other for other in own if matched and other not in matched and other.candidate.chance < POSSIBLE]
        if one in names or (one not in matched and self._shows_through(one) and one.weighing.log10_lr < 0):
            return _set_aside(one.finding)
        if one.candidate.lifted.too_poor:
            return _needs_a_rescan(self._page, one.candidate.lifted)
        if one in matched and names:  # but each might have been a further try
            shared = shared_among(one.weighing, tries=1 + len(names) / len(matched))
            return replace(claim_finding(self._page, shared), doubts=one.finding.doubts)
        if one.finding.reason != Reason.DIFFERS:
            return one.finding
        if any(other.finding.reason != Reason.DIFFERS for other in own):
            return with_doubt(one.finding, f"One signature fits {one.signer}, but another that resembles it does not")
        return one.finding if one.candidate.chance >= SURE else with_doubt(one.finding, NOT_SURELY)

    def _unrelated(self, one: _Weighed) -> Finding:
        """The finding on what may be a stranger's signature, where the claimant's is absent."""
        if one.candidate.chance < SURE:
            return replace(one.finding, reason=Reason.MAYBE_SIGNED, text=NOT_SURELY, log10_lr=None, doubts=())
        if one.candidate.lifted.too_poor:
            return _needs_a_rescan(self._page, one.candidate.lifted)
        return replace(one.finding, reason=Reason.STRANGER) if one.finding.reason == Reason.DIFFERS else one.finding


def _search(
    scales: SignatureScorer, page: Page, candidates: list[LiftedWriting], staff: Sequence[str]
) -> dict[Writing, Finding]:
    """Every signature counts but the staff's. An unlikely writing counts only if it fits somebody."""
    findings = {}
    for candidate in candidates:
        signature = candidate.questioned
        found = [fit for fit in scales.search(signature) if fit.person.name not in staff]
        if candidate.chance < LIKELY and not any(fit.fits and fit.log10_lr > 0 for fit in found):
            continue
        if candidate.lifted.too_poor:
            finding = _needs_a_rescan(page, candidate.lifted)
        elif scales.is_staff(signature, found[0].log10_lr if found else -math.inf, besides=[]):
            finding = unweighed(page, signature, Reason.SET_ASIDE, BY_STAFF)
        else:
            finding = as_lifted(search_finding(page, signature, found, scales), candidate.lifted)
        findings[candidate.writing] = finding
    return findings
