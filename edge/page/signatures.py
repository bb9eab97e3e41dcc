"""Find the signatures on a page and lift them off it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.page.crop import Crop, as_crop
from edge.page.finder import SURE, Place, places
from edge.page.layout import Layout, layouts_of
from edge.page.lift import lift
from edge.page.sheet import Lifted, Page, Zone

SURE_OF_MORE = 0.7  # most pages are signed once
SURE_IF_EXPECTED = 0.15
DOUBTFUL = 0.25


def _in_zone(zone: Zone, found: list[Place], layout: Layout) -> list[Array]:
    """What the finder sees in the zone; failing that the zone itself, since the operator says it is for signing."""
    low = np.array(zone[:2]) * layout.size
    high = low + np.array(zone[2:]) * layout.size
    middles = ((place, (place.edges[:2] + place.edges[2:]) / 2) for place in found if place.score > SURE_IF_EXPECTED)
    return [place.edges for place, at in middles if ((at > low) & (at < high)).all()] or [np.r_[low, high]]


def _surveyed(page: Page) -> tuple[Layout, list[Place]]:
    """Where the print leaves doubt, up is the way in which the signatures look most like signatures."""
    surveys = [(layout, places(layout)) for layout in layouts_of(page)]
    scores = [max(found[0].score if found else 0, SURE) + 0.4 * layout.support for layout, found in surveys]
    return surveys[int(np.argmax(scores))]


def _sure(found: list[Place]) -> list[Array]:
    """The best place if it is likely, others if they are clear, and what repeats it in size and column as on a card."""
    if not found or found[0].score <= SURE:
        return []
    left, top, right, bottom = best = found[0].edges

    def repeats(edges: Array) -> bool:
        aligned = np.abs(edges[::2] - best[::2]).max() < 0.2 * (right - left)
        return bool(aligned and 0.7 < (edges[3] - edges[1]) / (bottom - top) < 1.4)

    return [edges for edges, score in found if score > (SURE_IF_EXPECTED if repeats(edges) else SURE_OF_MORE)]


def _on_page(page: Page, layout: Layout, found: list[Place], zones: Sequence[Zone]) -> list[Lifted]:
    sure = _sure(found)
    # Zones may overlap, and then hold the same place.
    chosen = [*{id(edges): edges for zone in zones for edges in _in_zone(zone, found, layout)}.values()] or sure
    chosen.sort(key=lambda edges: (round(edges[1] + edges[3]), edges[0]))
    lifted = (lift(page, layout, edges, [other for other in sure if other is not edges]) for edges in chosen)
    return [signature for signature in lifted if signature]


def _runners_up(page: Page, layout: Layout, found: list[Place]) -> list[Lifted]:
    sure = _sure(found)
    doubtful = [edges for edges, score in found if score > DOUBTFUL and not any(edges is s for s in sure)]
    return [signature for edges in doubtful[:2] if (signature := lift(page, layout, edges, sure))]


def _in_busy_crop(page: Page, crop: Crop, whole: Lifted, layout: Layout, candidates: list[Place]) -> list[Lifted]:
    found = _on_page(page, layout, candidates, ())
    if len(found) > 1:
        return found
    if not crop.printed:
        return [whole]
    alone = found[0] if found else lift(page, layout, np.r_[0, 0, layout.size])
    if alone and np.prod(alone.box[2:]) > 0.9 * np.prod(whole.box[2:]) and alone.lost is None:
        return [whole]  # neat letters, not print after all
    return [alone] if alone else []


class Survey(NamedTuple):
    signatures: list[Lifted]
    runners_up: Callable[[], list[Lifted]] = list
    """Lifts what may or may not be a signature."""


def survey(page: Page, zones: Sequence[Zone] = ()) -> Survey:
    crop = as_crop(page)
    if crop and not crop.printed and not crop.several:
        return Survey([crop.whole] if crop.whole else [])
    if min(page.grey.shape) < 24:
        return Survey([])
    layout, candidates = _surveyed(page)
    if crop and crop.whole:
        return Survey(_in_busy_crop(page, crop, crop.whole, layout, candidates))
    return Survey(
        _on_page(page, layout, candidates, zones), partial(_runners_up, page, layout, [] if zones else candidates)
    )


def find_signatures(page: Page, zones: Sequence[Zone] = ()) -> list[Lifted]:
    """Every signature on a whole page in reading order, in the zones if there are any, or the one in a tight crop."""
    return survey(page, zones).signatures
