"""A teacher: the first three stages of ConvNeXt-Tiny. It is built differently from DINOv2, and so errs differently."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.features.canvas import HEIGHT, WIDTH
from models.training.signature.network import Descriptors, as_picture, pretrained

PRETRAINED = "timm/convnext_tiny.fb_in22k"
DROPPED_SHARE = 0.1  # of a block's outputs while training


class ChannelNorm(nn.LayerNorm):
    """A layer norm over the channels of (N, channels, H, W)."""

    def __init__(self, width: int) -> None:
        super().__init__(width, eps=1e-6)

    def forward(self, features: Tensor) -> Tensor:
        """The features, normalised at each place."""
        return super().forward(features.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class Block(nn.Module):
    """A residual block, with the parameter names of timm's ConvNeXt."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv_dw = nn.Conv2d(width, width, 7, 1, 3, groups=width)
        self.norm = nn.LayerNorm(width, eps=1e-6)
        self.mlp = nn.ModuleDict({"fc1": nn.Linear(width, 4 * width), "fc2": nn.Linear(4 * width, width)})
        self.gamma = nn.Parameter(torch.ones(width))

    def forward(self, features: Tensor) -> Tensor:
        """The features, with the block's own added."""
        mixed = self.norm(self.conv_dw(features).permute(0, 2, 3, 1))
        added = self.mlp["fc2"](functional.gelu(self.mlp["fc1"](mixed))).permute(0, 3, 1, 2)
        kept = functional.dropout(features.new_ones(len(features), 1, 1, 1), DROPPED_SHARE, self.training)
        return features.addcmul(added, kept * self.gamma[:, None, None])


class Stage(nn.Module):
    """So many blocks, after halving the size if the width changes."""

    def __init__(self, before: int, width: int, blocks: int) -> None:
        super().__init__()
        self.downsample: nn.Module = nn.Identity()
        if width != before:
            self.downsample = nn.Sequential(ChannelNorm(before), nn.Conv2d(before, width, 2, 2))
        self.blocks = nn.Sequential(*(Block(width) for _ in range(blocks)))

    def forward(self, features: Tensor) -> Tensor:
        """The stage's features, from those of the one before."""
        return self.blocks(self.downsample(features))


class ConvNext(Descriptors):
    """It sees the canvas at `zoom` times its size."""

    def __init__(self, zoom: float, rate: float) -> None:
        super().__init__(fine_width=192, deep_width=384)
        self.rate = rate
        self._size = round(HEIGHT * zoom), round(WIDTH * zoom)
        self.stem = nn.Sequential(nn.Conv2d(3, 96, 4, 4), ChannelNorm(96))
        self.stages = nn.ModuleList([Stage(96, 96, 3), Stage(96, 192, 3), Stage(192, 384, 9)])
        self.norms = nn.ModuleList(nn.BatchNorm2d(width, affine=False) for width in (192, 384))
        self.load_state_dict(pretrained(PRETRAINED), strict=False)

    def backbone(self, canvases: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs of the second and the third stage."""
        picture = as_picture(canvases, *self._size).contiguous(memory_format=torch.channels_last)
        fine = self.stages[1](self.stages[0](self.stem(picture)))
        deep = self.stages[2](fine)
        return self.norms[0](fine), self.norms[1](deep)
