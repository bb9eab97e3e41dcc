"""The three networks and their losses."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.page.ink.planes import PLANES


def conv(before: int, after: int, stride: int = 1, dilation: int = 1, size: int = 3) -> nn.Sequential:
    layer = nn.Conv2d(before, after, size, stride, (size - stride + 1) // 2 * dilation, dilation, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


def doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


class Context(nn.Module):
    """Residual layers that look further and further around."""

    def __init__(self, width: int, *dilations: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(conv(width, width, dilation=dilation) for dilation in dilations)

    def forward(self, features: Tensor) -> Tensor:
        for layer in self.layers:
            features = features + layer(features)
        return features


class Layout(nn.Module):
    """For each patch (N, 6): logits of its four quarter turns, its octaves of zoom, and the log of their spread."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(conv(1, 16, 2, size=6), conv(16, 32, 2), conv(32, 40, 2), Context(40, 1, 1))
        self.head = nn.Sequential(nn.Linear(40, 48), nn.ReLU(), nn.Linear(48, 6))

    def forward(self, dark: Tensor) -> Tensor:
        return self.head(self.body(dark).mean((2, 3)))

    def loss(self, dark: Tensor, quarter: Tensor, octaves: Tensor) -> Tensor:
        out = self(dark)
        scale = (out[:, 4] - octaves).abs() * (-out[:, 5]).exp() + out[:, 5]
        return functional.cross_entropy(out[:, :4], quarter.long()) + 0.3 * scale.mean()


class Merge(nn.Module):
    """One step up a U-Net: coarse features are enlarged and added to the finer ones."""

    def __init__(self, coarse: int, fine: int) -> None:
        super().__init__()
        self.narrow = conv(coarse, fine, size=1)
        self.mix = Context(fine, 1)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return self.mix(fine + doubled(self.narrow(coarse)))


class Finder(nn.Module):
    """From darkness (N, 1, H, W) to eight logits for each cell of 8 pixels, as `edge.page.ink.segment` lists them."""

    def __init__(self) -> None:
        super().__init__()
        self.down8 = nn.Sequential(conv(1, 16, 2, size=4), conv(16, 32, 2), conv(32, 48, 2), Context(48, 1))
        self.down16 = nn.Sequential(conv(48, 72, 2), Context(72, 1, 1))
        self.down32 = nn.Sequential(conv(72, 80, 2), Context(80, 1, 2, 3))
        self.up16 = Merge(80, 72)
        self.up8 = Merge(72, 48)
        self.head = nn.Conv2d(48, 8, 1)
        self.head.bias = nn.Parameter(torch.tensor([-5, -4, 3.6, 2.6, 3.6, 2.6, -3, -1]))
        nn.init.normal_(self.head.weight, std=0.02)

    def forward(self, dark: Tensor) -> Tensor:
        at8 = self.down8(dark)
        at16 = self.down16(at8)
        return self.head(self.up8(self.up16(self.down32(at16), at16), at8))

    def loss(self, dark: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
        """`truth` has the output's layers, with the sides in pixels; `weights` are zero where a label is unknown."""
        out = self(dark)
        surprise = functional.binary_cross_entropy_with_logits(out, truth.clamp(max=1), reduction="none") * weights
        focused = surprise[:, :2] * ((out[:, :2].sigmoid() - truth[:, :2]).abs() + 0.05)
        guess = out[:, 2:6].clamp(max=6).exp()
        sides = truth[:, 2:6].clamp(min=0.5)

        def area(box: Tensor) -> Tensor:
            return (box[:, 0] + box[:, 2]) * (box[:, 1] + box[:, 3])

        common = area(torch.minimum(guess, sides))
        misfit = -weights[:, 2] * (common / (area(guess) + area(sides) - common)).log()
        return (focused.sum() + misfit.sum() + surprise[:, 6:].sum()) / (20 * len(dark))


class Lifter(nn.Module):
    """From the planes of `edge.page.ink.planes` to three logits for each pixel (N, 3, H, W).

    They tell the pen's coverage, whether that ink is of the wanted writing, and whether other ink lies there.
    """

    def __init__(self) -> None:
        super().__init__()
        self.down2 = conv(PLANES, 24, 2, size=4)
        self.down4 = nn.Sequential(conv(24, 32, 2), Context(32, 1))
        self.down8 = nn.Sequential(conv(32, 48, 2), Context(48, 1))
        self.down16 = nn.Sequential(conv(48, 56, 2), Context(56, 1))
        self.down32 = nn.Sequential(conv(56, 56, 2), Context(56, 1, 2))
        self.up16 = Merge(56, 56)
        self.up8 = Merge(56, 48)
        self.up4 = Merge(48, 32)
        self.up2 = Merge(32, 24)
        self.head = nn.Sequential(nn.Conv2d(24, 12, 1), nn.PixelShuffle(2))

    def forward(self, planes: Tensor) -> Tensor:
        at2 = self.down2(planes)
        at4 = self.down4(at2)
        at8 = self.down8(at4)
        at16 = self.down16(at8)
        features = self.up8(self.up16(self.down32(at16), at16), at8)
        return self.head(self.up2(self.up4(features, at4), at2))

    def loss(self, planes: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
        return 10 * functional.binary_cross_entropy_with_logits(self(planes), truth, weights)
