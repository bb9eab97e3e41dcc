"""What the descriptor networks share: from a backbone's features to a descriptor and a weight for each 8 x 8 cell."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor, nn
from torch.nn import functional

from edge.features.elastic import DEPTH


class Described(NamedTuple):
    """What a network makes of N canvases."""

    descriptors: Tensor  # (N, cells, DEPTH), of unit length
    weights: Tensor  # (N, cells)
    hesitancy: Tensor  # (N,)
    context: Tensor  # the backbone's coarser features; only training uses them


class Descriptors(nn.Module):
    """A backbone gives features for each cell, and coarser ones that see its surroundings. This reads both."""

    rate: float
    """The learning rate of the pretrained layers."""
    has_teacher: bool

    def __init__(self, fine_width: int, context_width: int) -> None:
        super().__init__()
        self.near = nn.Conv2d(fine_width, DEPTH + 2, 1)
        self.wide = nn.Conv2d(context_width, DEPTH + 2, 1)
        self.centre = nn.BatchNorm2d(DEPTH, affine=False)

    def start_from_pretrained(self) -> None:
        raise NotImplementedError

    def early_layers(self) -> Sequence[tuple[float, nn.Module]]:
        """Each with the share of the training after which it is left alone, which saves a quarter of the time."""
        raise NotImplementedError

    def backbone(self, canvas: Tensor) -> tuple[Tensor, Tensor]:
        """Features for every 8 pixels, and for every 16."""
        raise NotImplementedError

    def forward(self, canvas: Tensor) -> Described:
        """`canvas` is (N, 1, HEIGHT, WIDTH)."""
        fine, context = self.backbone(canvas)
        cells = self.near(fine) + functional.interpolate(self.wide(context), scale_factor=2.0, mode="bilinear")
        inked = (functional.avg_pool2d(canvas, 12, 8, 2) * 20).clamp(0, 1).flatten(1)
        weights = functional.softplus(cells[:, -1].flatten(1) + 1) * inked + 1e-6
        hesitancy = (cells[:, -2].flatten(1) * inked).sum(1) / (inked.sum(1) + 1e-3)
        descriptors = functional.normalize(self.centre(cells[:, :-2]).flatten(2).transpose(1, 2), dim=2)
        return Described(descriptors, weights, hesitancy, context)
