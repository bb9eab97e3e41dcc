"""A corpus's writers as the decision network is fitted and measured on them."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.random import Generator

from edge.evaluation.cases import Hand, Specimen
from edge.features.ink import bounds, cut, despeckle, harden, relative_darkness
from edge.judges.signature.traits import Traits, traits_of
from edge.synthetic.pens import with_another_pen
from models.training.page.pictures import decoded
from models.training.signature.lifting import lifted_off_a_form

DPI = 300
DPI_ERROR = 0.05  # the standard deviation of a scanner's scale, as a log


def _traits(data: bytes, rng: Generator, other_pen: float = 0, lifted: float = 0) -> Traits:
    """With these chances the signature is first redrawn with another pen, and lifted off a form."""
    darkness = relative_darkness(decoded(data))
    if rng.random() < lifted:
        trimmed = despeckle(darkness)
        if from_form := lifted_off_a_form(cut(trimmed, bounds(trimmed, 4)), rng):
            return traits_of(*from_form)
    ink, zoom = harden(darkness), 1.0
    if rng.random() < other_pen:
        ink, zoom = with_another_pen(darkness, rng)
        zoom *= rng.lognormal(0, DPI_ERROR)
    ink = despeckle(ink)
    return traits_of(cut(ink, bounds(ink, 4)), DPI * zoom)


def hands_of(
    samples: Iterable[tuple[dict[str, str], bytes]], other_pen: float, lifted: float = 0, most: int = 15
) -> list[Hand]:
    """Each writer with at most `most` genuine signatures, and as many forgeries.

    References are as scanned. Of the questioned signatures, the given shares are in another pen, and lifted.
    """
    rng = np.random.default_rng(0)
    files = defaultdict(list)
    for row, data in samples:
        files[row["writer"], row["kind"]].append((data, row.get("sitting", "")))

    def some(writer: str, kind: str) -> list[tuple[bytes, str]]:
        return [files[writer, kind][index] for index in rng.permutation(len(files[writer, kind]))[:most]]

    hands = []
    for writer in sorted({writer for writer, _ in files}):
        genuine = [
            Specimen(_traits(data, rng), _traits(data, rng, other_pen, lifted), sitting)
            for data, sitting in some(writer, "genuine")
        ]
        hands.append(Hand(genuine, [_traits(data, rng, other_pen, lifted) for data, _ in some(writer, "skilled")]))
    return hands
