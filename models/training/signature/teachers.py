"""Fine-tune the large networks, and join what they say into one lesson for the small one."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from edge.features.elastic import COLUMNS, DEPTH, ROWS
from models.training.signature.losses import INKED, verification_loss
from models.training.signature.network import DEVICE, Described, Descriptors
from models.training.signature.optimise import optimise
from models.training.signature.stock import varied

EPISODES = 16  # in a batch
MIRRORS: tuple[tuple[int, ...], ...] = ((), (2,), (3,), (2, 3))  # the axes along which a canvas is flipped


def fine_tune(teacher: Descriptors, stock: Tensor, steps: int, checkpoint: Path) -> None:
    """Train a teacher in place on a stock of episodes."""

    def next_loss() -> Tensor:
        episodes = stock[torch.randint(len(stock), (EPISODES,), device=DEVICE)]
        return verification_loss(teacher(varied(episodes)))

    optimise(teacher, next_loss, steps, checkpoint)


def in_mirror(teacher: Descriptors, canvases: Tensor, axes: tuple[int, ...]) -> Described:
    """What a teacher makes of the mirrored canvases, with each cell back in its place."""
    seen = teacher(canvases.flip(axes))
    cells = torch.arange(ROWS * COLUMNS, device=DEVICE).view(1, 1, ROWS, COLUMNS).flip(axes).flatten()
    return Described(seen.descriptors[:, cells], seen.weights[:, cells], seen.hesitancy)


class Faculty:
    """The teachers' descriptors side by side, reduced to the principal directions that they have on `examples`.

    A teacher errs differently on a mirrored signature, so each looks in several mirrors.
    """

    def __init__(self, teachers: Sequence[Descriptors], examples: Tensor, mirrors: int = 2) -> None:
        self._views = [
            (teacher, MIRRORS[(index + 3 * view) % len(MIRRORS)])
            for index, teacher in enumerate(teachers)
            for view in range(mirrors)
        ]
        described = self._side_by_side(examples)
        inked = described.descriptors[described.weights > INKED].double()
        self._directions = torch.linalg.eigh((inked.T @ inked).cpu()).eigenvectors[:, -DEPTH:].float().to(DEVICE)

    @torch.no_grad()
    def _side_by_side(self, canvases: Tensor) -> Described:
        views = [in_mirror(teacher, canvases, axes) for teacher, axes in self._views]
        descriptors, weights, hesitancy = zip(*views, strict=True)
        return Described(torch.cat(descriptors, 2), torch.stack(weights).mean(0), torch.stack(hesitancy).mean(0))

    def __call__(self, canvases: Tensor) -> Described:
        """What the teachers together make of canvases (N, 1, HEIGHT, WIDTH)."""
        described = self._side_by_side(canvases)
        return described._replace(descriptors=functional.normalize(described.descriptors @ self._directions, dim=2))
