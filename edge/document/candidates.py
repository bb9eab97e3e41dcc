"""How likely each writing on a page is a signature: by its place, and then by a close look at its strokes."""

import math
from functools import cached_property

import numpy as np

from edge.arrays import Array
from edge.inference import shipped_weights
from edge.judges.signature.looks import signature_logit
from edge.judges.signature.scales import Questioned
from edge.page.ink.context import PLAIN_WRITINGS
from edge.page.sheet import Lifted
from edge.page.signatures import Writing

# Chances that a writing is a signature.
SURE = 0.85  # from here on it may be enrolled, or accuse somebody whom it does not resemble
LIKELY = 0.5  # from here on it is reported, and a page is not called unsigned
WORTH_A_LOOK = 0.25  # by its place alone; from here on it is lifted


class Candidate:
    """A writing that has been lifted. `writing.readings` must not be empty."""

    def __init__(self, writing: Writing) -> None:
        self.writing = writing
        self.lifted: Lifted = writing.readings[0]
        self.questioned = Questioned.of(self.lifted)

    def clues(self) -> Array:
        """What the page says about it, how it looks, how cleanly it was lifted, and a constant 1."""
        assert self.writing.clues
        context = self.writing.clues()
        ink = self.questioned
        looks = signature_logit(ink.ink, ink.dpi, ink.traits)
        # Among entries in a form, looks must tell a signature. As a letter's only writing, it may be as plain as any.
        among_entries = context[PLAIN_WRITINGS]
        return np.asarray(np.r_[context, looks, looks * among_entries, bool(self.lifted.doubt), 1])

    @cached_property
    def chance(self) -> float:
        """That it is a signature."""
        if self.writing.clues is None:
            return 1
        return 1 / (1 + math.exp(-max(float(self.clues() @ shipped_weights("page-chances")), -30)))


def lifted_among(writings: list[Writing]) -> list[Candidate]:
    """Those that a close look confirms as writing."""
    return [Candidate(writing) for writing in writings if writing.readings]


def worth_a_look(writings: list[Writing], most: int) -> list[Writing]:
    return [writing for writing in writings if writing.signature >= WORTH_A_LOOK][:most]
