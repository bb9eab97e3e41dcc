"""The three networks and their losses. Each takes darkness (N, 1, H, W) from 0 to 1."""

import torch
from torch import Tensor, nn
from torch.nn import functional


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


class Finder(nn.Module):
    """For each cell of 8 pixels (N, 5, H/8, W/8): a signature's logit, and the logs of the way to its four sides."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(conv(1, 16, 2, size=4), conv(16, 24, 2), conv(24, 40, 2), Context(40, 1))
        self.middle = nn.Sequential(conv(40, 64, 2), Context(64, 1, 2))
        self.coarse = nn.Sequential(conv(64, 48, 2), Context(48, 1, 2), conv(48, 64, size=1))
        self.merge = nn.Sequential(Context(64, 1), conv(64, 40, size=1))
        self.head = nn.Sequential(conv(40, 32), nn.Conv2d(32, 5, 1))
        self.head[-1].bias.data = torch.tensor([-5, 3.8, 2.8, 3.8, 2.8])

    def forward(self, dark: Tensor) -> Tensor:
        fine = self.fine(dark)
        middle = self.middle(fine)
        return self.head(fine + doubled(self.merge(middle + doubled(self.coarse(middle)))))

    def loss(self, dark: Tensor, heat: Tensor, sides: Tensor) -> Tensor:
        out = self(dark)
        surprise = functional.binary_cross_entropy_with_logits(out[:, 0], heat, reduction="none")
        found = (surprise * ((out[:, 0].sigmoid() - heat).abs() + 0.05)).sum()
        guess, sides = out[:, 1:].clamp(max=6).exp(), sides.clamp(min=0.5)

        def area(box: Tensor) -> Tensor:
            return (box[:, 0] + box[:, 2]) * (box[:, 1] + box[:, 3])

        common = area(torch.minimum(guess, sides))
        fitted = -(heat * (common / (area(guess) + area(sides) - common)).log()).sum()
        return (found + fitted) / (12 * len(dark))


class Lifter(nn.Module):
    """For each pixel (N, 2, H, W): logits that the pen passed there, and that anything else lies there."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(conv(1, 16, 2, size=6))
        self.middle = nn.Sequential(conv(16, 32, 2), Context(32, 1))
        self.coarse = nn.Sequential(conv(32, 40, 2), Context(40, 1, 2, 4), conv(40, 32, size=1))
        self.merge = nn.Sequential(Context(32, 1), conv(32, 16, size=1))
        self.head = nn.Sequential(conv(16, 16), nn.Conv2d(16, 8, 1), nn.PixelShuffle(2))

    def forward(self, dark: Tensor) -> Tensor:
        fine = self.fine(dark)
        middle = self.middle(fine)
        return self.head(fine + doubled(self.merge(middle + doubled(self.coarse(middle)))))

    def loss(self, dark: Tensor, truth: Tensor, counts: Tensor) -> Tensor:
        surprise = functional.binary_cross_entropy_with_logits(self(dark), truth, reduction="none")
        return (surprise * counts * torch.tensor([1, 0.4])[:, None, None]).sum() / counts.sum()
