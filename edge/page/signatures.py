"""Find the signatures on a page and lift them off it."""

from collections.abc import Sequence

from edge.features.ink import bounds, coverage, cut, despeckle
from edge.page.sheet import Lifted, Page, Zone


def find_signatures(page: Page, zones: Sequence[Zone] = ()) -> list[Lifted]:
    """Every signature on a whole page, in the zones if there are any, or the one in a tight crop."""
    height, width = page.grey.shape
    found = []
    for x, y, across, down in zones or [(0, 0, 1, 1)]:
        zone = round(x * width), round(y * height), round(across * width), round(down * height)
        ink = despeckle(coverage(cut(page.grey, zone)))
        box = bounds(ink, 4)
        if ink.sum() > 100:
            found.append(Lifted((zone[0] + box[0], zone[1] + box[1], box[2], box[3]), cut(ink, box), page.dpi))
    return found
