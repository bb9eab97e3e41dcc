"""From likelihood ratios to a verdict, in the same way for every kind."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from edge.verdict import Candidate, Outcome

MOST_CANDIDATES = 10


@dataclass(frozen=True)
class Thresholds:
    """In log10 likelihood ratios. One set serves every person."""

    match: float
    suspect: float
    search_margin: float = 0.3
    """What a search needs beyond `match`, even among one person."""
    per_tenfold: float = 0.3
    """And for each tenfold in the number of people searched."""

    def of_claim(self, log10_lr: float) -> Outcome:
        return "match" if log10_lr >= self.match else "suspect" if log10_lr <= self.suspect else "review"

    def of_search(self, candidates: list[Candidate], searched: int) -> Outcome:
        """`match` needs more than a claim does, and no second person who fits nearly as well."""
        if not candidates or candidates[0].log10_lr <= self.suspect:
            return "unknown"
        best = candidates[0].log10_lr
        rivalled = len(candidates) > 1 and candidates[1].log10_lr > best - 1
        needed = self.match + self.search_margin + self.per_tenfold * math.log10(max(searched, 1))
        return "match" if best >= needed and not rivalled else "review"


def ranked(log10_lrs: Mapping[str, float]) -> list[Candidate]:
    best = sorted(log10_lrs.items(), key=lambda item: -item[1])[:MOST_CANDIDATES]
    return [Candidate(name=name, log10_lr=round(float(log10_lr), 3)) for name, log10_lr in best]


def search_reason(outcome: Outcome, candidates: list[Candidate]) -> str:
    if outcome == "unknown":
        return "Nobody who is enrolled fits" if candidates else "Nobody is enrolled"
    return f"Looks like {candidates[0].name}" + ("" if outcome == "match" else ", but not clearly enough for a search")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
