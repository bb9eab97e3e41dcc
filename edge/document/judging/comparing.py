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


def enrolled_among(scorer: SignatureScorer, names: Sequence[str]) -> list[EnrolledPerson]:
    """Return those of these people who have signature references."""
    return [person for person in map(scorer.enrolled, names) if person]


def best_fit(scorer: SignatureScorer, signature: Questioned, people: Sequence[EnrolledPerson]) -> Comparison:
    """Compare the signature with each of these people, and return the comparison with the best odds."""
    comparisons = [scorer.compare_any_way_up(signature, person) for person in people]
    return max(comparisons, key=lambda comparison: comparison.log10_lr)


def shared_among(comparison: Comparison, tries: float) -> Comparison:
    """Divide favourable odds by the number of tries, so that more tries give a forger no more chances."""
    if comparison.log10_lr <= 0 or tries <= 1:
        return comparison
    return replace(comparison, log10_lr=max(comparison.log10_lr - math.log10(tries), 0))


def odds_of(finding: Finding) -> float:
    """A key to sort findings by: their log10 odds, with those that have none lowest."""
    return -math.inf if finding.log10_lr is None else finding.log10_lr


def with_doubt(finding: Finding, doubt: str) -> Finding:
    """Return the finding with this doubt about its ink, or as it is if the text is empty."""
    return finding.doubted(Doubt(DoubtCode.UNSURE_INK, doubt)) if doubt else finding


def as_lifted(finding: Finding, lifted: Lifted) -> Finding:
    """Return the finding with the doubts that come from how its ink was lifted.

    With much of a signature hidden, nobody is passed or accused. With a little hidden, nobody is accused.
    """
    if finding.reason == Reason.DIFFERS:
        return with_doubt(finding, lifted.doubt or lifted.blemish)
    if finding.log10_lr is None:
        return finding
    return with_doubt(finding, lifted.doubt)


def best_reading(readings: Sequence[Lifted], compare: Callable[[Lifted, int], Finding]) -> Finding:
    """Judge a signature that can be lifted in several ways, given the likeliest first.

    Returns the finding on the likeliest reading or, if that was compared and does not match, on the one that fits best.
    `compare` takes a reading and the number of tries by which favourable odds are to be divided.
    """
    first = as_lifted(compare(readings[0], 1), readings[0])
    if first.reason == Reason.FITS or first.log10_lr is None:
        return first
    usable = [reading for reading in readings[1:] if not reading.too_poor]
    later = [as_lifted(compare(reading, len(readings)), reading) for reading in usable]
    return max([first, *later], key=odds_of)


def not_compared(page: Page, signature: Questioned, reason: Reason, text: str) -> Finding:
    """The finding on a signature that was compared with nobody."""
    workings = Workings(sample=signature.image, questioned=signature)
    return Finding(reason, text, boxes=(page.in_file(signature.box),), workings=workings)


def _compared(page: Page, best: Comparison, outcome: Outcome, text: str, compared: Sequence[Comparison]) -> Finding:
    candidates = ranked({comparison.person.name: comparison.log10_lr for comparison in compared})
    return Finding(
        REASONS[outcome],
        text,
        boxes=(page.in_file(best.questioned.box),),
        log10_lr=candidates[0].log10_lr,
        candidates=tuple(candidates),
        workings=Workings(sample=best.questioned.image, questioned=best.questioned, comparison=best),
    )


def claim_finding(page: Page, comparison: Comparison) -> Finding:
    """The finding on a signature that should be this person's."""
    return _compared(page, comparison, comparison.outcome, explanation.reason(comparison), [comparison])


def search_finding(page: Page, signature: Questioned, found: Sequence[Comparison], scorer: SignatureScorer) -> Finding:
    """The finding on a signature for which `scorer.search` gave `found`, best first."""
    candidates = ranked({comparison.person.name: comparison.log10_lr for comparison in found})
    outcome = scorer.thresholds().of_search(candidates, scorer.gallery.size())
    text = search_reason(outcome, candidates)
    if not found:
        return not_compared(page, signature, Reason.NOT_ENROLLED, text)
    return _compared(page, found[0], outcome, text, found)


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
