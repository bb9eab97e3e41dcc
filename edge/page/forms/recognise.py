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
# Once a page fits, another is looked at only if it has these shares of that one's votes and of its agreeing pairs.
RIVAL_VOTES = 0.3
RIVAL_PAIRS = 0.6
BLANKS_KEPT = 7  # decoded, at 5 MB each
# What an `Alignment` must show for the scan to be this very page,
LEAST_IN_VIEW = 0.6
MOST_ABSENT = 0.06
MOST_ABSENT_BY_A_FIELD = 0.1
LEAST_LIKENESS = 0.45
# and for it to be another edition, or a damaged copy.
KINDRED_ABSENT = 0.3
KINDRED_PAIRS = 40
SAME_LIKENESS = 0.0005  # pages whose `Alignment.likeness` differs by less cannot be told apart


class Placement(NamedTuple):
    """A taught page, and where it lies in a scan."""

    key: PageKey
    alignment: Alignment


class Recognition(NamedTuple):
    """What a scan was found to be."""

    placements: Sequence[Placement] = ()
    """Empty for untaught paper. Several, the best first, only where taught pages look the same."""
    kindred: PageKey | None = None
    """For untaught paper: a taught page with which it shares most, but not all, of its print."""


class Catalogue:
    """All taught pages. A blank and its fields are fetched only when a scan resembles it."""

    def __init__(
        self,
        landmarks: Mapping[PageKey, bytes],
        load_blank: Callable[[PageKey], bytes],
        load_fields: Callable[[PageKey], Sequence[Zone]],
    ) -> None:
        self._keys = [key for key, data in landmarks.items() if data]
        pages = [landmarks_from(landmarks[key]) for key in self._keys]
        self._index = LandmarkIndex(pages or [landmarks_from(b"")])

        @lru_cache(BLANKS_KEPT)
        def blank(key: PageKey) -> Blank:
            return Blank(decoded(load_blank(key)), load_fields(key))

        self._blank = blank

    def recognise(self, page: Page) -> Recognition:
        """Find the taught page that a scan shows. The time this takes hardly depends on how many are taught."""
        if min(page.grey.shape) < SMALLEST_PAGE or page.grey.size < FEWEST_PIXELS:
            return Recognition()
        overview = Overview(page)
        placements = []
        kindred = None
        needed_votes = 0.0
        needed_pairs = float(FEWEST_PAIRS)
        for pairing in self._index.pairings(overview.landmarks, CANDIDATES):
            if pairing.votes < needed_votes or len(pairing.on_scan) < needed_pairs:
                continue
            rough = rough_map(pairing)
            if rough is None or rough.pairs < needed_pairs:
                continue
            key = self._keys[pairing.page]
            alignment = aligned(self._blank(key), overview, rough)
            if alignment is None:
                continue
            if _is_the_page(alignment):
                placements.append(Placement(key, alignment))
                needed_votes = max(needed_votes, RIVAL_VOTES * pairing.votes)
                needed_pairs = max(needed_pairs, RIVAL_PAIRS * rough.pairs)
            elif rough.pairs >= KINDRED_PAIRS and _is_kindred(alignment):
                kindred = kindred or key
        return Recognition(_best_of(placements)) if placements else Recognition(kindred=kindred)


def _is_the_page(alignment: Alignment) -> bool:
    return (
        alignment.in_view > LEAST_IN_VIEW
        and alignment.absent <= MOST_ABSENT
        and alignment.absent_by_a_field <= MOST_ABSENT_BY_A_FIELD
        and alignment.print_likeness >= LEAST_LIKENESS
    )


def _is_kindred(alignment: Alignment) -> bool:
    return alignment.absent <= KINDRED_ABSENT and alignment.print_likeness >= LEAST_LIKENESS


def _best_of(placements: Sequence[Placement]) -> list[Placement]:
    """The one that is most like the scan, and then those that are as good."""
    ranked = sorted(placements, key=lambda placement: -placement.alignment.likeness)
    needed = ranked[0].alignment.likeness - SAME_LIKENESS
    return [placement for placement in ranked if placement.alignment.likeness > needed]
