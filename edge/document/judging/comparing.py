"""Turn what the judges say about one piece of ink into a finding."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from edge.document.findings import Doubt, DoubtCode, Finding, Reason, Workings
from edge.errors import Unreadable
from edge.judges.base import PageJudge
from edge.judges.odds import ranked, search_reason
from edge.judges.signature import explanation
from edge.judges.signature.scorer import Comparison, EnrolledPerson, Questioned, SignatureScorer
from edge.page.sheet import Lifted, Page
from edge.verdict import Outcome

REASONS: dict[Outcome, Reason] = {
    "match": Reason.FITS,
    "review": Reason.UNCLEAR,
    "suspect": Reason.DIFFERS,
    "missing": Reason.EMPTY,
    "unknown": Reason.NOBODY_FITS,
    "unreadable": Reason.POOR_SCAN,
}


def enrolled_among(scales: SignatureScorer, names: Sequence[str]) -> list[EnrolledPerson]:
    """Those of these people who have signature references."""
    return [person for person in map(scales.enrolled, names) if person]


def best_fit(scales: SignatureScorer, signature: Questioned, people: Sequence[EnrolledPerson]) -> Comparison:
    """The signature against whichever of these people it fits best."""
    weighings = [scales.compare_any_way_up(signature, person) for person in people]
    return max(weighings, key=lambda weighing: weighing.log10_lr)


def shared_among(weighing: Comparison, tries: float) -> Comparison:
    """Divide favourable odds by the number of tries, so that more tries give a forger no more chances."""
    if weighing.log10_lr <= 0 or tries <= 1:
        return weighing
    return replace(weighing, log10_lr=max(weighing.log10_lr - math.log10(tries), 0))


def odds_of(finding: Finding) -> float:
    return -math.inf if finding.log10_lr is None else finding.log10_lr


def with_doubt(finding: Finding, doubt: str) -> Finding:
    return finding.doubted(Doubt(DoubtCode.UNSURE_INK, doubt)) if doubt else finding


def as_lifted(finding: Finding, lifted: Lifted) -> Finding:
    """With much of a signature hidden, nobody is passed or accused. With a little hidden, nobody is accused."""
    if finding.reason == Reason.DIFFERS:
        return with_doubt(finding, lifted.doubt or lifted.blemish)
    return finding if finding.log10_lr is None else with_doubt(finding, lifted.doubt)


def best_reading(readings: Sequence[Lifted], weigh: Callable[[Lifted, int], Finding]) -> Finding:
    """The finding on the likeliest reading or, if that was compared and does not match, on the one that fits best.

    `weigh` takes a reading and the number of tries by which favourable odds are to be divided.
    """
    first = as_lifted(weigh(readings[0], 1), readings[0])
    if first.reason == Reason.FITS or first.log10_lr is None:
        return first
    usable = [reading for reading in readings[1:] if not reading.too_poor]
    later = [as_lifted(weigh(reading, len(readings)), reading) for reading in usable]
    return max([first, *later], key=odds_of)


def unweighed(page: Page, signature: Questioned, reason: Reason, text: str) -> Finding:
    """The finding on a signature that was compared with nobody."""
    return Finding(reason, text, boxes=(page.in_file(signature.box),), workings=Workings(signature.image, signature))


def _weighed(page: Page, best: Comparison, outcome: Outcome, text: str, compared: Sequence[Comparison]) -> Finding:
    candidates = ranked({weighing.person.name: weighing.log10_lr for weighing in compared})
    return Finding(
        REASONS[outcome],
        text,
        boxes=(page.in_file(best.questioned.box),),
        log10_lr=candidates[0].log10_lr,
        candidates=tuple(candidates),
        workings=Workings(best.questioned.image, best.questioned, best),
    )


def claim_finding(page: Page, weighing: Comparison) -> Finding:
    """The finding on a signature that should be this person's."""
    return _weighed(page, weighing, weighing.outcome, explanation.reason(weighing), [weighing])


def search_finding(page: Page, signature: Questioned, found: Sequence[Comparison], scales: SignatureScorer) -> Finding:
    """The finding on a signature for which `scales.search` gave `found`, best first."""
    candidates = ranked({weighing.person.name: weighing.log10_lr for weighing in found})
    outcome = scales.thresholds().of_search(candidates, scales.gallery.size())
    text = search_reason(outcome, candidates)
    if not found:
        return unweighed(page, signature, Reason.NOT_ENROLLED, text)
    return _weighed(page, found[0], outcome, text, found)


def page_finding(judge: PageJudge, page: Page, claim: str | None) -> Finding:
    """The finding on a page of handwriting, characters or banknotes."""
    try:
        judgement = judge.check(page, claim)
    except Unreadable as error:
        return Finding(Reason.POOR_SCAN, str(error), judge.kind)
    verdict = judgement.verdict
    return Finding(
        REASONS[verdict.verdict],
        verdict.reason,
        judge.kind,
        boxes=tuple(region.box for region in verdict.regions),
        log10_lr=verdict.log10_lr,
        candidates=tuple(verdict.candidates),
        trace=judgement.trace,
        workings=Workings(sample=judgement.sample, explain=judgement.explain, is_copy_of=judgement.is_copy_of),
    )
