"""How likely each writing on a page is a signature: by its place, and then by a close look at its strokes."""

import math
from functools import cached_property

from edge.judges.signature.looks import signature_logit
from edge.judges.signature.scales import Questioned
from edge.page.sheet import Lifted
from edge.page.signatures import Writing

# Chances that a writing is a signature.
SURE = 0.85  # from here on it may be enrolled, or accuse somebody whom it does not resemble
LIKELY = 0.5  # from here on it is reported, and a page is not called unsigned
WORTH_A_LOOK = 0.25  # by its place alone; from here on it is lifted
# The finder and the close look see the same strokes, so their evidence is not added in full.
FINDER_WEIGHT = 0.8
LOOKS_WEIGHT = 0.55


class Candidate:
    """A writing that has been lifted. `writing.readings` must not be empty."""

    def __init__(self, writing: Writing) -> None:
        self.writing = writing
        self.lifted: Lifted = writing.readings[0]
        self.questioned = Questioned.of(self.lifted)

    @cached_property
    def chance(self) -> float:
        """That it is a signature. A crop or a zone vouches for its writing."""
        by_place = self.writing.signature
        if by_place >= 1:
            return 1
        ink = self.questioned
        logit = FINDER_WEIGHT * math.log((by_place + 1e-3) / (1 - by_place))
        logit += LOOKS_WEIGHT * signature_logit(ink.ink, ink.dpi, ink.traits)
        return 1 / (1 + math.exp(-max(logit, -30)))


def lifted_among(writings: list[Writing]) -> list[Candidate]:
    """Those that a close look confirms as writing."""
    return [Candidate(writing) for writing in writings if writing.readings]


def worth_a_look(writings: list[Writing], most: int) -> list[Writing]:
    return [writing for writing in writings if writing.signature >= WORTH_A_LOOK][:most]
