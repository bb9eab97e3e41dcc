"""How likely each writing on a page is a signature: by its place, and then by a close look at its strokes."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from edge.arrays import Array
from edge.features.elastic import match
from edge.inference import shipped_weights
from edge.judges.signature.looks import signature_logit
from edge.judges.signature.scorer import UNRELATED, Questioned
from edge.page.ink.context import PLAIN_WRITINGS
from edge.page.sheet import Lifted
from edge.page.signatures import Writing

# Chances that a writing is a signature.
SURE = 0.85  # from here on it may be enrolled, or accuse somebody whom it does not resemble
LIKELY = 0.6  # from here on it is reported, and a page is not called unsigned
POSSIBLE = 0.2  # from here on a mere resemblance to the claimed signature makes it count
WORTH_A_LOOK = 0.2  # by its place alone; from here on it is lifted
# Writings that repeat one another are the specimens on a card, however plain each looks by itself.
SAME_SIGNER_DISTANCE = 0.8 * UNRELATED  # a descriptor distance; it depends on the signature network
FEWEST_SPECIMENS = 4
MOST_SIGNATURES = 24  # on one page
MOST_LIFTED = 2 * MOST_SIGNATURES  # writings on one page
LOWEST_LOGIT = -30  # keeps `exp` from overflowing
NO_SIGNATURE = "There is no signature on this page"
TOO_MANY = f"The page holds more than {MOST_SIGNATURES} signatures"


class LiftedWriting:
    """A writing that has been lifted. `writing.readings` must not be empty."""

    def __init__(self, writing: Writing) -> None:
        self.writing = writing
        self.lifted: Lifted = writing.readings[0]
        self.questioned = Questioned.of(self.lifted)

    @cached_property
    def looks(self) -> float:
        """The natural log of the odds that it is a signature, by its strokes alone."""
        signature = self.questioned
        return signature_logit(signature.ink, signature.dpi, signature.traits)

    def clues(self) -> Array:
        """The inputs of the model `page-chances`.

        They are what the page says about the writing, how it looks, how cleanly it was lifted, and a constant 1.
        """
        assert self.writing.clues
        context = self.writing.clues()
        looks = self.looks
        # Among entries in a form, looks must tell a signature. As a letter's only writing, it may be as plain as any.
        among_entries = context[PLAIN_WRITINGS]
        return np.asarray(np.r_[context, looks, looks * among_entries, bool(self.lifted.doubt), 1])

    @cached_property
    def chance(self) -> float:
        """The chance that it is a signature."""
        if self.writing.clues is None:
            return 1
        logit = float(self.clues() @ shipped_weights("page-chances"))
        return 1 / (1 + math.exp(-max(logit, LOWEST_LOGIT)))


def _are_alike(one: Questioned, other: Questioned) -> bool:
    return match(one.traits.cells, other.traits.cells).distance < SAME_SIGNER_DISTANCE


def largest_alike(signatures: Sequence[Questioned]) -> list[Questioned]:
    """Return the largest group of signatures that a chain of likenesses links, in their order.

    Two people who each signed twice make two groups.
    """
    rest = list(signatures)
    largest: list[Questioned] = []
    while len(rest) > len(largest):
        linked = [rest.pop(0)]
        for known in linked:  # the list grows meanwhile
            near = [other for other in rest if _are_alike(other, known)]
            linked += near
            rest = [signature for signature in rest if signature not in near]
        largest = max(largest, linked, key=len)
    return [signature for signature in signatures if signature in largest]


def lifted_among(writings: Sequence[Writing]) -> list[LiftedWriting]:
    """Lift the writings, and return those that a close look confirms as writing."""
    candidates = [LiftedWriting(writing) for writing in writings if writing.readings]
    if len(candidates) >= FEWEST_SPECIMENS:
        alike = largest_alike([candidate.questioned for candidate in candidates])
        specimens = [candidate for candidate in candidates if candidate.questioned in alike]
        if len(specimens) >= FEWEST_SPECIMENS and any(one.writing.signature >= LIKELY for one in specimens):
            for specimen in specimens:
                specimen.chance = max(specimen.chance, SURE)
    return candidates


def worth_a_look(writings: Sequence[Writing], most: int) -> list[Writing]:
    """Return the first `most` of the writings that may be signatures by their place on the page."""
    return [writing for writing in writings if writing.signature >= WORTH_A_LOOK][:most]


def likely_lifted(writings: Sequence[Writing]) -> list[LiftedWriting]:
    """Lift the writings that are worth a look, and return those that are likely signatures."""
    candidates = lifted_among(worth_a_look(writings, MOST_LIFTED))
    return [candidate for candidate in candidates if candidate.chance >= LIKELY]
