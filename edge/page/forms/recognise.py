"""Tell which taught page a scan shows."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from edge.page.forms.align import FEWEST_PAIRS, Alignment, Overview, aligned, rough_map
from edge.page.forms.blank import Blank, decoded, landmarks_from
from edge.page.forms.form import PageKey
from edge.page.forms.landmarks import LandmarkIndex
from edge.page.sheet import Page, Zone

SMALLEST_PAGE = 400  # pixels along its shorter side
FEWEST_PIXELS = 500_000  # a smaller picture is a crop, or too coarse for any form
CANDIDATES = 4
RIVAL_PAIRS = 0.6  # a page with this share of the best one's pairs is looked at as well
BLANKS_KEPT = 7  # decoded, at 5 MB each
# What an `Alignment` must show for the scan to be this very page,
LEAST_IN_VIEW = 0.6
MOST_ABSENT = 0.06
MOST_ABSENT_BY_A_FIELD = 0.1
LEAST_LIKENESS = 0.45
# and for it to be another edition, or a damaged copy.
KINDRED_ABSENT = 0.3
KINDRED_PAIRS = 40
SAME_LIKENESS = 0.0005


class Placement(NamedTuple):
    key: PageKey
    alignment: Alignment


class Recognition(NamedTuple):
    placements: Sequence[Placement] = ()
    """None for untaught paper. Several, the best first, only where taught pages look the same."""
    kindred: PageKey | None = None
    """For untaught paper: a taught page with which it shares most, but not all, of its print."""


def _is_the_page(alignment: Alignment) -> bool:
    return (
        alignment.in_view > LEAST_IN_VIEW
        and alignment.absent <= MOST_ABSENT
        and alignment.absent_by_a_field <= MOST_ABSENT_BY_A_FIELD
        and alignment.print_likeness >= LEAST_LIKENESS
    )


def _is_kindred(alignment: Alignment) -> bool:
    return alignment.absent <= KINDRED_ABSENT and alignment.print_likeness >= LEAST_LIKENESS


class Catalogue:
    """All taught pages. A blank and its fields are fetched only when a scan resembles it."""

    def __init__(
        self,
        landmarks: Mapping[PageKey, bytes],
        load_blank: Callable[[PageKey], bytes],
        load_fields: Callable[[PageKey], Sequence[Zone]],
    ) -> None:
        self._keys = [key for key, data in landmarks.items() if data]
        self._index = LandmarkIndex([landmarks_from(landmarks[key]) for key in self._keys] or [landmarks_from(b"")])
        self._blank = lru_cache(BLANKS_KEPT)(lambda key: Blank(decoded(load_blank(key)), load_fields(key)))

    def recognise(self, page: Page) -> Recognition:
        """The time that this takes hardly depends on how many pages are taught."""
        if min(page.grey.shape) < SMALLEST_PAGE or page.grey.size < FEWEST_PIXELS:
            return Recognition()
        overview = Overview(page)
        pairings = self._index.pairings(overview.landmarks, CANDIDATES)
        placements = []
        kindred = None
        needed: float = FEWEST_PAIRS
        for pairing in pairings:
            matrix, pairs = rough_map(pairing) if len(pairing.on_scan) >= needed else (None, 0)
            key = self._keys[pairing.page]
            if matrix is None or pairs < needed or not (alignment := aligned(self._blank(key), overview, matrix)):
                continue
            if _is_the_page(alignment):
                placements.append(Placement(key, alignment))
                needed = max(needed, RIVAL_PAIRS * pairs)
            elif pairs >= KINDRED_PAIRS and _is_kindred(alignment):
                kindred = kindred or key
        if not placements:
            return Recognition(kindred=kindred)
        placements.sort(key=lambda placement: -placement.alignment.likeness)
        best = placements[0].alignment.likeness
        return Recognition(
            [placement for placement in placements if placement.alignment.likeness > best - SAME_LIKENESS]
        )
