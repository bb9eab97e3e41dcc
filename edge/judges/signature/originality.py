"""Whether a signature that fits was really written anew."""

from typing import NamedTuple

import numpy as np

from edge.judges.signature.copies import ALIKE_KEYS, cosines, key_of, same_strokes
from edge.judges.signature.scales import Weighing
from edge.page.fingerprint import same_sheet, sheet_print
from edge.page.reference import from_image
from edge.page.sheet import Page
from edge.store.gallery import Gallery
from edge.store.seen import Seen, Sighting

NEAR_ENOUGH = 0.18  # a descriptor distance that copies stay under


class Origin(NamedTuple):
    copied: str = ""
    """The reason for review, if it is a copy."""
    repeat_of: str | None = None


def copied_reference(gallery: Gallery, weighing: Weighing) -> bool:
    nearest = int(weighing.distances.argmin())
    image = weighing.distances[nearest] < NEAR_ENOUGH and gallery.image(weighing.person.ids[nearest])
    return bool(image and same_strokes(weighing.questioned.ink, from_image(image)[0]))


def _earlier(seen: Seen, weighing: Weighing) -> Sighting | None:
    keys, ink = seen.keys(weighing.person.name), weighing.questioned.ink
    if not keys:
        return None
    likeness = cosines(np.frombuffer(b"".join(keys.values()), np.int8).reshape(len(keys), -1), key_of(ink))
    for index in np.argsort(-likeness)[:3]:
        sighting = seen.get(list(keys)[index]) if likeness[index] > ALIKE_KEYS else None
        if sighting and same_strokes(ink, from_image(sighting.image)[0]):
            return sighting
    return None


def origin_of(gallery: Gallery, seen: Seen, weighing: Weighing, page: Page) -> Origin:
    earlier = _earlier(seen, weighing)
    if earlier and same_sheet(earlier.sheet, sheet_print(page)):
        return Origin(repeat_of=earlier.verdict)
    if earlier:
        return Origin(f"A copy of the signature on an earlier sheet (verdict {earlier.verdict})")
    if copied_reference(gallery, weighing):
        return Origin(f"A copy of one of {weighing.person.name}'s references: no hand repeats itself so exactly")
    return Origin()
