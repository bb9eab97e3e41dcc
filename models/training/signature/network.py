"""What the descriptor networks share: from a backbone's features to a descriptor and a weight for each 8 x 8 cell."""

from typing import NamedTuple

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from edge.features.elastic import COLUMNS, DEPTH, ROWS

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# White and black, as the pictures of the pretraining were normalised. On a canvas they are 0 and 1.
PAPER = 2.2
INK = -2.0


class Described(NamedTuple):
    """What a network makes of N canvases."""

    descriptors: Tensor  # (N, cells, DEPTH), of unit length
    weights: Tensor  # (N, cells)
    hesitancy: Tensor  # (N,)


def pretrained(repository: str) -> dict[str, Tensor]:
    """The weights of a model on the Hugging Face hub."""
    return dict(load_file(hf_hub_download(repository, "model.safetensors")))


def as_picture(canvases: Tensor, height: int, width: int) -> Tensor:
    """Canvases (N, 1, H, W) as RGB pictures of this size, such as a pretrained network expects."""
    ink = functional.interpolate(canvases, (height, width), mode="bilinear")
    return (PAPER + (INK - PAPER) * ink).expand(-1, 3, -1, -1)


def inked_cells(canvases: Tensor) -> Tensor:
    """(N, cells): 1 where a cell or its rim holds a stroke, and 0 where it is blank."""
    return (functional.avg_pool2d(canvases, 12, 8, 2) * 20).clamp(0, 1).flatten(1)


def _at_cells(features: Tensor) -> Tensor:
    if features.shape[2] == ROWS:
        return features
    if features.shape[2] > ROWS:
        return functional.adaptive_avg_pool2d(features, (ROWS, COLUMNS))
    return functional.interpolate(features, (ROWS, COLUMNS), mode="bilinear")


class Descriptors(nn.Module):
    """A backbone gives fine features, and deeper ones that see more of their surroundings. The head reads both."""

    rate: float
    """The learning rate of the pretrained layers."""

    def __init__(self, fine_width: int, deep_width: int) -> None:
        super().__init__()
        self.head = nn.ModuleList([nn.Conv2d(fine_width, DEPTH + 2, 1), nn.Conv2d(deep_width, DEPTH + 2, 1)])
        self.centre = nn.BatchNorm2d(DEPTH, affine=False)

    def backbone(self, canvases: Tensor) -> tuple[Tensor, Tensor]:
        """The fine and the deep features, each (N, width, rows, columns)."""
        raise NotImplementedError

    def forward(self, canvases: Tensor) -> Described:
        """`canvases` is (N, 1, HEIGHT, WIDTH)."""
        with torch.autocast("cuda", torch.bfloat16, enabled=canvases.is_cuda):
            fine, deep = self.backbone(canvases)
            cells = _at_cells(self.head[0](fine).float()) + _at_cells(self.head[1](deep).float())
        inked = inked_cells(canvases)
        weights = functional.softplus(cells[:, -1].flatten(1) + 1) * inked + 1e-6
        hesitancy = (cells[:, -2].flatten(1) * inked).sum(1) / (inked.sum(1) + 1e-3)
        descriptors = functional.normalize(self.centre(cells[:, :-2]).flatten(2).transpose(1, 2), dim=2)
        return Described(descriptors, weights, hesitancy)
