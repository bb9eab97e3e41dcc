"""Fit the decision network on the writers that the descriptor network has never seen."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from edge.evaluation.cases import FITTED_COUNTS, Hand, draw_cases, fit_cases
from edge.features.ink import bounds, cut, despeckle, harden, relative_darkness
from edge.judges.signature.traits import Traits, traits_of
from edge.synthetic.pens import with_another_pen
from models.training.corpora import training_samples
from models.training.signature.writers import kept_back

DPI, MOST_EACH = 300, 14


def _traits(data: bytes, rng: np.random.Generator, other_pen: bool) -> Traits:
    grey = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert grey is not None
    darkness = relative_darkness(grey)
    ink, zoom = with_another_pen(darkness, rng) if other_pen else (harden(darkness), 1)
    ink = despeckle(ink)
    return traits_of(cut(ink, bounds(ink, 4)), DPI * zoom * rng.lognormal(0, 0.05 * other_pen))


def hands_of(samples: Iterable[tuple[dict[str, str], bytes]], other_pens: float) -> list[Hand]:
    """References as scanned; the share `other_pens` of questioned signatures as from another pen and scanner."""
    rng, files, hands = np.random.default_rng(0), defaultdict[tuple[str, str], list[bytes]](list), []
    for row, data in samples:
        files[row["writer"], row["kind"]].append(data)
    for writer in sorted({writer for writer, _ in files}):
        own = files[writer, "genuine"], files[writer, "skilled"]
        genuine, forged = ([data[index] for index in rng.permutation(len(data))[:MOST_EACH]] for data in own)
        questioned = ([_traits(data, rng, rng.random() < other_pens) for data in group] for group in (genuine, forged))
        hands.append(Hand([_traits(data, rng, False) for data in genuine[: max(FITTED_COUNTS) + 1]], *questioned))
    return hands


def kept_back_hands(corpus: str) -> list[Hand]:
    return hands_of(((row, data) for row, data in training_samples(corpus) if kept_back(corpus, row["writer"])), 0.85)


def fit(corpora: Sequence[str], target: Path) -> None:
    hands = [hand for corpus in corpora for hand in kept_back_hands(corpus)]
    target.write_bytes(fit_cases(draw_cases(hands, FITTED_COUNTS)).to_onnx())
