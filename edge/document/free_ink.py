"""Which ink of a page that is no taught form is weighed against whom.

Everything that resembles the claimed signature counts, and `decide` requires all of it to pass. So looking at more
of the page can only add ways to fail, and gives a forger no more chances.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edge.document.findings import Circumstances, Doubt, DoubtCode, Finding, Reason
from edge.document.records import Records
from edge.document.weighing import (
    best_fit,
    best_reading,
    claim_finding,
    enrolled_among,
    search_finding,
    shared_among,
    unweighed,
    with_doubt,
)
from edge.judges.signature.scales import Enrolled, Questioned, Scales, Weighing
from edge.page.sheet import Lifted, Page, Zone
from edge.page.signatures import LIKELY, Writing, in_reading_order, survey

MOST_SIGNATURES = 24  # on one page
# Chances that a writing is a signature, by its looks alone.
SURE = 0.7  # from here on it may accuse somebody, even if it resembles nobody
POSSIBLE = 0.3  # from here on a page is not called unsigned
WORTH_A_LOOK = 0.12  # from here on it is always compared with the claimed signature
MOST_LOOKS = 6  # at less likely writings, before a page is called unsigned or its signer accused
BY_STAFF = "Only staff have signed"
NO_SIGNATURE = "There is no signature on this page"
NOT_SURELY = "The writing that was found may be no signature, or only a part of one"


class _Weighed(NamedTuple):
    writing: Writing
    finding: Finding
    weighing: Weighing


def free_ink_findings(
    records: Records, page: Page, circumstances: Circumstances, zones: Sequence[Zone]
) -> list[Finding]:
    """A finding for each signature on the page, in reading order; or one for the page, if it has none or too many."""
    writings, unreadable = survey(page, zones)
    likely = [writing for writing in writings if writing.signature >= LIKELY]
    places = tuple(page.in_file(writing.place) for writing in likely)
    if len(likely) > MOST_SIGNATURES:
        return [Finding(Reason.TOO_MANY, f"The page holds more than {MOST_SIGNATURES} signatures", boxes=places)]
    if unreadable:
        return [Finding(Reason.POOR_SCAN, unreadable, boxes=places)]

    scales = records.signature_judge.scales
    claim, account = circumstances.claim, circumstances.account
    if not claim:
        findings = _search(scales, page, writings, records.people.staff())
    elif people := enrolled_among(scales, account.signers if account else [claim]):
        findings = _Claim(scales, page, people, account.required if account else 1).findings(writings)
    else:
        text = f"No signature is enrolled for {claim}"
        findings = {
            writing: unweighed(page, Questioned.of(writing.readings[0]), Reason.NOT_ENROLLED, text)
            for writing in likely
            if writing.readings
        }
    return [findings[writing] for writing in in_reading_order(list(findings))] or [Finding(Reason.EMPTY, NO_SIGNATURE)]


def _needs_a_rescan(page: Page, writing: Writing) -> Finding:
    lifted = writing.readings[0]
    return Finding(Reason.POOR_SCAN, lifted.too_poor, boxes=(page.in_file(lifted.box),))


def _set_aside(finding: Finding, text: str = "") -> Finding:
    return replace(finding, reason=Reason.SET_ASIDE, text=text or finding.text)


class _Claim:
    """Weighs the writings of one page against the people who may sign it."""

    def __init__(self, scales: Scales, page: Page, people: Sequence[Enrolled], required: int) -> None:
        self._scales = scales
        self._page = page
        self._people = people
        self._required = required

    def _weigh_reading(self, reading: Lifted, tries: int) -> Finding:
        weighing = best_fit(self._scales, Questioned.of(reading), self._people)
        return claim_finding(self._page, shared_among(weighing, tries))

    def _weigh(self, writings: Sequence[Writing]) -> list[_Weighed]:
        """Those that a close look confirms as writing."""
        weighed = []
        for writing in writings:
            if writing.readings:
                finding = best_reading(writing.readings, self._weigh_reading)
                assert finding.workings.weighing
                weighed.append(_Weighed(writing, finding, finding.workings.weighing))
        return weighed

    def _is_staffs(self, weighed: _Weighed) -> bool:
        names = [person.name for person in self._people]
        return self._scales.is_staff(weighed.weighing.questioned, weighed.weighing.log10_lr, besides=names)

    def _shows_through(self, weighed: _Weighed) -> bool:
        """Whether it is a signer's signature on the other side of the sheet, seen mirrored."""
        seen = weighed.weighing.questioned
        mirrored = Questioned(seen.box, np.ascontiguousarray(seen.ink[:, ::-1]), seen.dpi)
        weighing = best_fit(self._scales, mirrored, self._people)
        return weighed.writing.readings[0].is_faint and weighing.resembles

    def findings(self, writings: Sequence[Writing]) -> dict[Writing, Finding]:
        first = [writing for writing in writings if writing.signature >= WORTH_A_LOOK][: 2 * MOST_SIGNATURES]
        weighed = self._weigh(first)
        by_staff = [one for one in weighed if self._is_staffs(one)]
        weighed = [one for one in weighed if one not in by_staff]
        if not self._has_enough([one for one in weighed if one.weighing.resembles]):
            further = self._weigh(writings[len(first) :][:MOST_LOOKS])
            weighed += [one for one in further if one.weighing.fits and not self._is_staffs(one)]
        theirs = [one for one in weighed if one.weighing.resembles]
        others = [one for one in weighed if not one.weighing.resembles and one.writing.signature >= POSSIBLE]

        findings = {one.writing: _set_aside(one.finding, BY_STAFF) for one in by_staff}
        findings |= {one.writing: self._resembling(one, theirs) for one in theirs}
        if self._has_enough(theirs):  # a witness or another party has signed as well
            return findings | {
                one.writing: _set_aside(one.finding) for one in others if one.writing.signature >= LIKELY
            }
        return findings | {one.writing: self._unrelated(one) for one in others if not self._shows_through(one)}

    def _has_enough(self, resembling: Sequence[_Weighed]) -> bool:
        return len({one.weighing.person.name for one in resembling}) >= self._required

    def _resembling(self, one: _Weighed, resembling: Sequence[_Weighed]) -> Finding:
        """The finding on a writing that resembles a signer's signature."""
        name = one.weighing.person.name
        own = [other for other in resembling if other.weighing.person.name == name]
        matched = [other for other in own if other.finding.reason == Reason.FITS]
        # Beside a signature that matches, the signer's name in plain writing counts neither way.
        names = [other for other in own if matched and other not in matched and other.writing.signature < POSSIBLE]
        if one in names:
            return _set_aside(one.finding)
        if one.writing.readings[0].too_poor:
            return _needs_a_rescan(self._page, one.writing)
        if one in matched and names:  # but it might have been a further try
            tries = 1 + len(names) / len(matched)
            return replace(claim_finding(self._page, shared_among(one.weighing, tries)), doubts=one.finding.doubts)
        if one.finding.reason == Reason.DIFFERS and matched:
            return one.finding.doubted(Doubt(DoubtCode.UNSURE_INK, f"One signature fits {name}, and another does not"))
        if one.finding.reason == Reason.DIFFERS and one.writing.signature < LIKELY:
            return with_doubt(one.finding, NOT_SURELY)
        return one.finding

    def _unrelated(self, one: _Weighed) -> Finding:
        """The finding on what may be a stranger's signature, where the claimant's is absent."""
        if one.writing.signature < SURE:
            return replace(one.finding, reason=Reason.MAYBE_SIGNED, text=NOT_SURELY, log10_lr=None, doubts=())
        if one.writing.readings[0].too_poor:
            return _needs_a_rescan(self._page, one.writing)
        return one.finding


def _search(scales: Scales, page: Page, writings: Sequence[Writing], staff: Sequence[str]) -> dict[Writing, Finding]:
    """Every signature counts but the staff's. Less likely writings count if they fit somebody."""
    findings = {}
    for writing in writings[: 2 * MOST_SIGNATURES]:
        is_likely = writing.signature >= LIKELY
        if writing.signature < WORTH_A_LOOK or not (is_likely or scales.gallery.size()) or not writing.readings:
            continue
        lifted = writing.readings[0]
        signature = Questioned.of(lifted)
        found = [fit for fit in scales.search(signature) if fit.person.name not in staff]
        if not is_likely and not any(fit.fits for fit in found):
            continue
        if lifted.too_poor:
            findings[writing] = _needs_a_rescan(page, writing)
        elif scales.is_staff(signature, found[0].log10_lr if found else -math.inf, besides=[]):
            findings[writing] = unweighed(page, signature, Reason.SET_ASIDE, BY_STAFF)
        else:
            findings[writing] = with_doubt(search_finding(page, signature, found, scales.gallery.size()), lifted.doubt)
    return findings
