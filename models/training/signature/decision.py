"""Fit the decision network on the writers that the descriptor network has never seen."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from edge.features.ink import bounds, cut, despeckle, harden, relative_darkness
from edge.fitting.cases import FITTED_COUNTS, Hand, draw_cases, fit_cases
from edge.judges.signature.traits import Traits, traits_of
from edge.synthetic.pens import with_another_pen
from models.training.corpora import training_samples
from models.training.signature.writers import kept_back

DPI, MOST_EACH = 300, 14


def _traits(data: bytes, rng: np.random.Generator | None) -> Traits:
    """As scanned or, given `rng`, mostly as if from another pen and a scanner whose scale is a little off."""
    grey = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert grey is not None
    darkness = relative_darkness(grey)
    ink, zoom = with_another_pen(darkness, rng) if rng and rng.random() < 0.85 else (harden(darkness), 1)
    ink = despeckle(ink)
    return traits_of(cut(ink, bounds(ink, 4)), DPI * zoom * (rng.lognormal(0, 0.05) if rng else 1))


def kept_back_hands(corpora: Sequence[str]) -> dict[tuple[str, str], Hand]:
    """By corpus and writer."""
    rng, files = (
        np.random.default_rng(0),
        defaultdict[tuple[str, str], dict[str, list[bytes]]](lambda: defaultdict(list)),
    )
    for corpus in corpora:
        for row, data in training_samples(corpus):
            if kept_back(corpus, row["writer"]):
                files[corpus, row["writer"]][row["kind"]].append(data)
    hands = {}
    for name, own in files.items():
        genuine, forged = (
            [own[k][i] for i in rng.permutation(len(own[k]))[:MOST_EACH]] for k in ("genuine", "skilled")
        )
        hands[name] = Hand(
            [_traits(data, None) for data in genuine[: max(FITTED_COUNTS) + 1]],
            [_traits(data, rng) for data in genuine],
            [_traits(data, rng) for data in forged],
        )
    return hands


def fit(corpora: Sequence[str], target: Path) -> None:
    target.write_bytes(fit_cases(draw_cases(list(kept_back_hands(corpora).values()), FITTED_COUNTS)).to_onnx())
