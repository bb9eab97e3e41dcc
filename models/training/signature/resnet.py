"""The network that is shipped: a few blocks of ResNet-18."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional

from models.training.signature.network import Descriptors, pretrained

PRETRAINED = "timm/resnet18.tv_in1k"
BLOCKS = (1, 2, 1)  # in each of the three stages


class Block(nn.Module):
    """A residual block, with the parameter names of timm's ResNet."""

    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        stride = after // before
        self.conv1 = nn.Conv2d(before, after, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(after)
        self.conv2 = nn.Conv2d(after, after, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(after)
        self.downsample: nn.Module = nn.Identity()
        if stride > 1:
            self.downsample = nn.Sequential(nn.Conv2d(before, after, 1, stride, bias=False), nn.BatchNorm2d(after))

    def forward(self, features: Tensor) -> Tensor:
        """The features, with the block's own added."""
        hidden = self.bn1(self.conv1(features)).relu_()
        return (self.bn2(self.conv2(hidden)) + self.downsample(features)).relu_()


def _stage(before: int, width: int, blocks: int) -> nn.Sequential:
    return nn.Sequential(Block(before, width), *(Block(width, width) for _ in range(blocks - 1)))


class ResNet(Descriptors):
    """Started from the pretrained weights, as far as it has the same blocks."""

    def __init__(self, blocks: Sequence[int] = BLOCKS, rate: float = 2e-3) -> None:
        super().__init__(fine_width=128, deep_width=256)
        self.rate = rate
        self.conv1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = _stage(64, 64, blocks[0])
        self.layer2 = _stage(64, 128, blocks[1])
        self.layer3 = _stage(128, 256, blocks[2])
        weights = pretrained(PRETRAINED)
        weights["conv1.weight"] = -3 * weights["conv1.weight"].sum(1, keepdim=True)  # ink is dark, and has no colour
        self.load_state_dict(weights, strict=False)

    def backbone(self, canvases: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs of the second and the third stage."""
        stem = functional.max_pool2d(self.bn1(self.conv1(canvases)), 3, 2, 1).relu()
        fine = self.layer2(self.layer1(stem))
        return fine, self.layer3(fine)
