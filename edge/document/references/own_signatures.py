"""Which of the writings on a page are to become somebody's references. It refuses rather than guess."""

import math
from collections.abc import Sequence

from edge.document.judging.candidates import (
    MOST_SIGNATURES,
    NO_SIGNATURE,
    SURE,
    TOO_MANY,
    LiftedWriting,
    largest_alike,
    likely_lifted,
)
from edge.errors import Refused
from edge.judges.signature.copies import same_strokes
from edge.judges.signature.judge import SignatureJudge
from edge.judges.signature.scorer import MISFIT, Questioned, SignatureScorer
from edge.page.sheet import Lifted
from edge.page.signatures import Writing, likely_signatures

CARD_MAJORITY = 0.7  # the share of a card's signatures that must be alike; the rest are left out
HOW_TO_CHOOSE = "See them with --preview, and then give --pick N, or --all"


def _own(scorer: SignatureScorer, signatures: Sequence[Questioned], name: str) -> list[Questioned]:
    """Those of a page's signatures that are this person's."""
    person = scorer.enrolled(name)
    odds = {signature: scorer.compare(signature, person).log10_lr if person else -math.inf for signature in signatures}
    signatures = [one for one in signatures if not scorer.is_staff(one, max(odds[one], 0), besides=[name])]
    if not signatures:
        raise Refused("Only staff have signed this page")
    theirs = [signature for signature in signatures if odds[signature] > 0]
    others = [signature for signature in signatures if signature not in theirs]
    if theirs and all(odds[signature] <= MISFIT for signature in others):
        return theirs
    alike = largest_alike(signatures)
    if len(alike) >= CARD_MAJORITY * len(signatures):
        return alike
    raise Refused(f"The page holds {len(signatures)} signatures that differ, and which is {name}'s? {HOW_TO_CHOOSE}")


def likely_among(writings: Sequence[Writing]) -> list[LiftedWriting]:
    """The writings that are likely signatures, after a close look. Raises Refused if there are too many."""
    if len(likely_signatures(writings)) > MOST_SIGNATURES:
        raise Refused(TOO_MANY)
    return likely_lifted(writings)


def signatures_among(writings: Sequence[Writing], take_all: bool) -> list[Lifted]:
    """The likely signatures, if one of them is sure or `take_all` vouches for them. Raises Refused otherwise."""
    likely = likely_among(writings)
    if not writings:
        raise Refused(NO_SIGNATURE)
    if not likely:
        raise Refused(f"{NO_SIGNATURE}, but other writing. {HOW_TO_CHOOSE}")
    if not take_all and all(one.chance < SURE for one in likely):
        raise Refused(f"The page holds writing, but nothing that is surely a signature. {HOW_TO_CHOOSE}")
    return [one.lifted for one in likely]


def new_references(judge: SignatureJudge, found: Sequence[Lifted], name: str, *, vouched: bool = False) -> list[bytes]:
    """The images of this person's signatures among those found, without duplicates. Raises Refused if there is none.

    With `vouched`, somebody has said that all of them are this person's.
    """
    faults = {Questioned.of(lifted): lifted.too_poor or lifted.doubt for lifted in found}
    signatures = list(faults)
    own = signatures if vouched else _own(judge.scorer, signatures, name)
    usable = [signature for signature in own if not faults[signature]]
    if not usable:
        raise Refused(faults[own[0]])

    person = judge.scorer.enrolled(name)
    fresh: list[Questioned] = []
    for signature in usable:
        is_enrolled = person and judge.copied_reference(judge.scorer.compare(signature, person))
        if not is_enrolled and not any(same_strokes(signature.ink, other.ink) for other in fresh):
            fresh.append(signature)
    if not fresh:
        raise Refused(f"This is a duplicate of a reference that {name} already has")
    return [signature.image() for signature in fresh]
