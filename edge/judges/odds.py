"""Turn likelihood ratios into a verdict, in the same way for every kind of document."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from edge.verdict import Candidate, Outcome

MOST_CANDIDATES = 10  # listed in a verdict
SEARCH_LEAD = 1  # log10 ratio by which the best candidate of a search must beat the second


@dataclass(frozen=True)
class Thresholds:
    """The log10 likelihood ratios at which the verdict changes. One set serves every person."""

    match: float
    """A claim matches at or above this."""
    suspect: float
    """A claim is suspect at or below this."""
    search_margin: float = 0.3
    """What a search needs on top of `match`, even if only one person is enrolled."""
    per_tenfold: float = 0.3
    """What a search needs on top of that for each tenfold in the number of people searched."""

    def of_claim(self, log10_lr: float) -> Outcome:
        """Return the outcome of a claim with this ratio."""
        if log10_lr >= self.match:
            return "match"
        if log10_lr <= self.suspect:
            return "suspect"
        return "review"

    def of_search(self, candidates: list[Candidate], searched: int) -> Outcome:
        """Return the outcome of a search among `searched` people, given its candidates, best first.

        A match needs more evidence than a claim does, and no second person who fits nearly as well.
        """
        if not candidates or candidates[0].log10_lr <= self.suspect:
            return "unknown"
        best = candidates[0].log10_lr
        has_rival = len(candidates) > 1 and candidates[1].log10_lr > best - SEARCH_LEAD
        needed = self.match + self.search_margin + self.per_tenfold * math.log10(max(searched, 1))
        return "match" if best >= needed and not has_rival else "review"


def ranked(log10_lrs: Mapping[str, float]) -> list[Candidate]:
    """Return the names with the highest ratios as a verdict's candidates, best first."""
    names = sorted(log10_lrs, key=lambda name: -log10_lrs[name])
    return [Candidate(name=name, log10_lr=round(float(log10_lrs[name]), 3)) for name in names[:MOST_CANDIDATES]]


def search_reason(outcome: Outcome, candidates: list[Candidate]) -> str:
    """Return the sentence that explains the outcome of a search."""
    if outcome == "unknown":
        return "Nobody who is enrolled fits" if candidates else "Nobody is enrolled"
    if outcome == "match":
        return f"Looks like {candidates[0].name}"
    return f"Looks like {candidates[0].name}, but not clearly enough for a search"


def counted(count: int, noun: str) -> str:
    """Return a count with its noun in the right number: "1 cell", "2 cells"."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
