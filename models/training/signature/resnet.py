"""The first member: four blocks of ResNet-18."""

from collections.abc import Sequence

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from models.training.signature.network import Descriptors

PRETRAINED = "timm/resnet18.tv_in1k"
CONTEXT_WIDTH = 256


class Block(nn.Module):
    """A residual block, with the parameter names of timm's ResNet."""

    def __init__(self, before: int, after: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(before, after, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(after)
        self.conv2 = nn.Conv2d(after, after, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(after)
        self.downsample: nn.Module = nn.Identity()
        if stride > 1:
            self.downsample = nn.Sequential(nn.Conv2d(before, after, 1, stride, bias=False), nn.BatchNorm2d(after))

    def forward(self, x: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_())) + self.downsample(x)).relu_()


class ResNet(Descriptors):
    rate = 5e-4
    has_teacher = True

    def __init__(self) -> None:
        super().__init__(fine_width=128, context_width=CONTEXT_WIDTH)
        self.conv1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Block(64, 64))
        self.layer2 = nn.Sequential(Block(64, 128, 2), Block(128, 128))
        self.layer3 = nn.Sequential(Block(128, CONTEXT_WIDTH, 2))

    def start_from_pretrained(self) -> None:
        weights = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
        weights["conv1.weight"] = -3 * weights["conv1.weight"].sum(1, keepdim=True)  # ink is dark, and has no colour
        self.load_state_dict(weights, strict=False)

    def early_layers(self) -> Sequence[tuple[float, nn.Module]]:
        return (0.06, self.conv1), (0.06, self.bn1), (0.4, self.layer1)

    def backbone(self, canvas: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.layer2(self.layer1(functional.max_pool2d(self.bn1(self.conv1(canvas)), 3, 2, 1).relu()))
        return fine, self.layer3(fine)
