"""Which ink of a page that is no taught form is weighed against whom.

It gives one finding for each signature. `decide` requires all of them to pass, except those that are set aside here.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from edge.document.decide import deciding_finding, outcome_of
from edge.document.findings import Circumstances, Finding, Reason
from edge.document.records import Records
from edge.document.weighing import best_fit, claim_finding, enrolled_among, search_finding, shared_among, unweighed
from edge.judges.signature.scales import Enrolled, Questioned, Scales
from edge.page.sheet import Lifted, Page, Zone
from edge.page.signatures import survey

MOST_SIGNATURES = 24  # on one page
BY_STAFF = "Only staff have signed"


def free_ink_findings(
    records: Records, page: Page, circumstances: Circumstances, zones: Sequence[Zone]
) -> list[Finding]:
    """A finding for each signature on the page, in reading order; or one for the page, if it has none or too many."""
    found, runners_up = survey(page, zones)
    findings = _weigh_all(records, page, found, circumstances)
    # Before anybody is accused or sent back: the finder may have passed over their signature.
    failed = outcome_of(deciding_finding(findings)) in ("suspect", "missing")
    if circumstances.claim and failed and (more := runners_up()):
        second_try = _weigh_all(records, page, found + more, circumstances)
        deciding = deciding_finding(second_try)
        if deciding.signer and deciding.workings.weighing and deciding.workings.weighing.fits:
            return second_try
    return findings


def _weigh_all(records: Records, page: Page, found: list[Lifted], circumstances: Circumstances) -> list[Finding]:
    if not found:
        return [Finding(Reason.EMPTY, "There is no signature on this page")]
    if len(found) > MOST_SIGNATURES:
        boxes = tuple(page.in_file(lifted.box) for lifted in found)
        return [Finding(Reason.TOO_MANY, f"The page holds more than {MOST_SIGNATURES} signatures", boxes=boxes)]

    scales = records.signature_judge.scales
    claim, account = circumstances.claim, circumstances.account
    signatures = [Questioned.of(lifted) for lifted in found if not lifted.too_poor]
    if not claim:
        weighed = _search(scales, page, signatures, records.people.staff())
    elif people := enrolled_among(scales, account.signers if account else [claim]):
        weighed = _claim(scales, page, signatures, people, account.required if account else 1)
    else:
        text = f"No signature is enrolled for {claim}"
        return [unweighed(page, Questioned.of(lifted), Reason.NOT_ENROLLED, text) for lifted in found]

    # A signature that could not be read may be the very one that was asked for.
    poor = Reason.SET_ASIDE if outcome_of(deciding_finding(weighed)) == "match" else Reason.POOR_SCAN
    if poor == Reason.POOR_SCAN and len(signatures) < len(found):
        weighed = [_set_aside(finding) for finding in weighed]
    in_order = iter(weighed)
    return [
        Finding(poor, lifted.too_poor, boxes=(page.in_file(lifted.box),)) if lifted.too_poor else next(in_order)
        for lifted in found
    ]


def _set_aside(finding: Finding) -> Finding:
    return replace(finding, reason=Reason.SET_ASIDE)


def _best_first(findings: Sequence[Finding]) -> list[Finding]:
    """Those that are not set aside, by their odds."""
    counting = [finding for finding in findings if finding.reason != Reason.SET_ASIDE]
    return sorted(counting, key=lambda finding: -(finding.log10_lr or 0))


def _counting_only(findings: Sequence[Finding], chosen: Sequence[Finding]) -> list[Finding]:
    return [finding if finding in chosen else _set_aside(finding) for finding in findings]


def _claim(
    scales: Scales, page: Page, signatures: list[Questioned], people: list[Enrolled], required: int
) -> list[Finding]:
    """Each signer's best signature counts, if it fits. Where too few do, the nearest miss counts too."""
    names = [person.name for person in people]
    fits = [best_fit(scales, signature, people) for signature in signatures]
    by_staff = [scales.is_staff(fit.questioned, fit.log10_lr, besides=names) for fit in fits]
    tries = by_staff.count(False) / required
    findings = [
        unweighed(page, fit.questioned, Reason.SET_ASIDE, BY_STAFF)
        if is_staff
        else claim_finding(page, shared_among(fit, tries))
        for fit, is_staff in zip(fits, by_staff, strict=True)
    ]
    matches: dict[str | None, Finding] = {}
    misses = []
    for finding in _best_first(findings):
        if finding.reason == Reason.FITS:
            matches.setdefault(finding.signer, finding)
        else:
            misses.append(finding)
    chosen = list(matches.values())
    if len(matches) < required:
        chosen += misses[:1]
    return _counting_only(findings, chosen)


def _search(scales: Scales, page: Page, signatures: list[Questioned], staff: list[str]) -> list[Finding]:
    """The signature that fits some customer best counts."""
    results = [[fit for fit in scales.search(signature) if fit.person.name not in staff] for signature in signatures]
    by_staff = [
        scales.is_staff(signature, found[0].log10_lr if found else -math.inf, besides=[])
        for signature, found in zip(signatures, results, strict=True)
    ]
    tries = by_staff.count(False)
    findings = [
        unweighed(page, signature, Reason.SET_ASIDE, BY_STAFF)
        if is_staff
        else search_finding(page, signature, [shared_among(fit, tries) for fit in found], scales.gallery.size())
        for signature, found, is_staff in zip(signatures, results, by_staff, strict=True)
    ]
    return _counting_only(findings, _best_first(findings)[:1])
