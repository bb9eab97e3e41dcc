"""Decide what a page adds to somebody's references."""

import numpy as np

from edge.errors import Refused
from edge.features.elastic import match
from edge.judges.odds import counted
from edge.judges.signature.copies import same_strokes
from edge.judges.signature.evidence import MOST_REFERENCES, Profile
from edge.judges.signature.originality import copied_reference
from edge.judges.signature.scales import THRESHOLDS, UNRELATED, Questioned, Scales
from edge.page.sheet import Lifted

ENOUGH = 5
ONE_HAND = 0.72 * UNRELATED  # stricter, since a wrong reference would do lasting harm


def _all_one_hand(signatures: list[Questioned]) -> bool:
    """Each must be linked to the first by a chain of likenesses: two people who each signed twice are not."""
    linked, rest = signatures[:1], signatures[1:]
    for known in linked:
        alike = [other for other in rest if match(other.traits.cells, known.traits.cells).distance < ONE_HAND]
        linked += alike
        rest = [signature for signature in rest if signature not in alike]
    return not rest


def _own(scales: Scales, signatures: list[Questioned], name: str) -> list[Questioned]:
    """Those of a page's signatures that are this person's. It refuses rather than guess."""
    person = scales.enrolled(name)
    fits = {s: scales.weigh(s, person).log10_lr if person else -np.inf for s in signatures}
    signatures = [s for s in signatures if not scales.is_staff(s, max(fits[s], 0), besides=[name])]
    if not signatures:
        raise Refused("Only staff have signed this page")
    theirs = [s for s in signatures if fits[s] > 0]
    if theirs and all(fits[s] <= THRESHOLDS.suspect for s in signatures if s not in theirs):
        return theirs
    if _all_one_hand(signatures):
        return signatures
    raise Refused(f"The page holds {len(signatures)} signatures that differ: crop it to {name}'s own")


def new_references(scales: Scales, found: list[Lifted], name: str) -> list[bytes]:
    if not found:
        raise Refused("There is no signature on this page")
    if poor := next((lifted.too_poor for lifted in found if lifted.too_poor), None):
        raise Refused(poor)
    person, fresh = scales.enrolled(name), list[Questioned]()
    for signature in _own(scales, [Questioned.of(lifted) for lifted in found], name):
        known = person and copied_reference(scales.gallery, scales.weigh(signature, person))
        if not known and not any(same_strokes(signature.ink, other.ink) for other in fresh):
            fresh.append(signature)
    if not fresh:
        raise Refused(f"This is a duplicate of a reference that {name} already has")
    return [signature.image() for signature in fresh]


def advice(scales: Scales, name: str) -> str:
    person, notes = scales.enrolled(name), []
    if not person:
        return ""
    count, total = len(person.ids), len(scales.gallery.ids(name))
    apart = person.profile.among[..., 0]
    odd = int(apart.sum(1).argmax())
    rest = [traits for index, traits in enumerate(person.profile.references) if index != odd]
    if rest and (
        apart[odd].sum() / len(rest) > UNRELATED
        or scales.log10_lr(Profile(rest).evidence(person.profile.references[odd])[0]) <= THRESHOLDS.suspect
    ):
        which = f"reference {total - count + odd + 1} does not fit the others" if count > 2 else "the two differ widely"
        notes.append(f"Warning: {which}; see `inkgate people show`.")
    if count < ENOUGH:
        notes.append(f"Add {counted(ENOUGH - count, 'more signature')} for firmer verdicts.")
    if total > MOST_REFERENCES:
        notes.append(f"The newest {MOST_REFERENCES} are used.")
    return " ".join(notes)
