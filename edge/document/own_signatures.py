"""Which of the signatures on a page are to become somebody's references."""

import math
from collections.abc import Sequence

from edge.errors import Refused
from edge.features.elastic import match
from edge.judges.signature.copies import same_strokes
from edge.judges.signature.judge import SignatureJudge
from edge.judges.signature.scales import THRESHOLDS, UNRELATED, Questioned, Scales
from edge.page.sheet import Lifted

ONE_HAND = 0.72 * UNRELATED  # a stricter descriptor distance, since a wrong reference would do lasting harm


def _all_one_hand(signatures: list[Questioned]) -> bool:
    """Each must be linked to the first by a chain of likenesses: two people who each signed twice are not."""
    linked = signatures[:1]
    rest = signatures[1:]
    for known in linked:
        alike = [other for other in rest if match(other.traits.cells, known.traits.cells).distance < ONE_HAND]
        linked += alike
        rest = [signature for signature in rest if signature not in alike]
    return not rest


def _own(scales: Scales, signatures: list[Questioned], name: str) -> list[Questioned]:
    """Those of a page's signatures that are this person's. It refuses rather than guess."""
    person = scales.enrolled(name)
    odds = {signature: scales.weigh(signature, person).log10_lr if person else -math.inf for signature in signatures}
    signatures = [s for s in signatures if not scales.is_staff(s, max(odds[s], 0), besides=[name])]
    if not signatures:
        raise Refused("Only staff have signed this page")
    theirs = [signature for signature in signatures if odds[signature] > 0]
    others = [signature for signature in signatures if signature not in theirs]
    if theirs and all(odds[signature] <= THRESHOLDS.suspect for signature in others):
        return theirs
    if _all_one_hand(signatures):
        return signatures
    raise Refused(f"The page holds {len(signatures)} signatures that differ: crop it to {name}'s own")


def new_references(judge: SignatureJudge, found: Sequence[Lifted], name: str) -> list[bytes]:
    """The images of this person's signatures among those found, without duplicates. Raises Refused if there is none."""
    if not found:
        raise Refused("There is no signature on this page")
    if poor := next((lifted.too_poor for lifted in found if lifted.too_poor), None):
        raise Refused(poor)
    person = judge.scales.enrolled(name)
    fresh: list[Questioned] = []
    for signature in _own(judge.scales, [Questioned.of(lifted) for lifted in found], name):
        known = person and judge.copies_a_reference(judge.scales.weigh(signature, person))
        if not known and not any(same_strokes(signature.ink, other.ink) for other in fresh):
            fresh.append(signature)
    if not fresh:
        raise Refused(f"This is a duplicate of a reference that {name} already has")
    return [signature.image() for signature in fresh]
