"""The local-descriptor network: a descriptor and a weight for each 8 x 8 cell of the canvas."""

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

DESCRIPTOR = 64


class Block(nn.Module):
    """A residual block, with the parameter names of timm's ResNet."""

    def __init__(self, before: int, after: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after)
        self.conv2, self.bn2 = nn.Conv2d(after, after, 3, 1, 1, bias=False), nn.BatchNorm2d(after)
        self.downsample: nn.Module = nn.Identity()
        if stride > 1:
            self.downsample = nn.Sequential(nn.Conv2d(before, after, 1, stride, bias=False), nn.BatchNorm2d(after))

    def forward(self, x: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_())) + self.downsample(x)).relu_()


class Descriptors(nn.Module):
    """The first two stages of ResNet-18 and, if `broad`, a block of the third, which sees a cell's surroundings."""

    def __init__(self, broad: bool) -> None:
        super().__init__()
        self.broad = broad
        self.conv1, self.bn1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Block(64, 64), Block(64, 64))
        self.layer2 = nn.Sequential(Block(64, 128, 2), Block(128, 128))
        self.near = nn.Conv2d(128, DESCRIPTOR + 2, 1)
        if broad:
            self.layer3, self.wide = nn.Sequential(Block(128, 256, 2)), nn.Conv2d(256, DESCRIPTOR + 2, 1)
        self.centre = nn.BatchNorm2d(DESCRIPTOR, affine=False)

    def start_from_resnet(self) -> None:
        weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
        weights["conv1.weight"] = -3 * weights["conv1.weight"].sum(1, keepdim=True)
        self.load_state_dict(weights, strict=False)

    def freeze_early_layers(self, progress: float) -> None:
        """Early layers settle first, and leaving them alone from then on saves a quarter of the time."""
        for after, layer in ((0.06, self.conv1), (0.06, self.bn1), (0.4, self.layer1[0]), (0.75, self.layer1[1])):
            if progress > after:
                layer.requires_grad_(False).eval()

    def forward(self, canvas: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(N, 1, 96, 192) to unit descriptors (N, 288, 64), weights (N, 288) and hesitancy (N,)."""
        x = self.layer2(self.layer1(functional.max_pool2d(self.bn1(self.conv1(canvas)), 3, 2, 1).relu()))
        around = (
            functional.interpolate(self.wide(self.layer3(x)), scale_factor=2.0, mode="bilinear") if self.broad else 0
        )
        x = self.near(x) + around
        inked = (functional.avg_pool2d(canvas, 12, 8, 2) * 20).clamp(0, 1).flatten(1)
        weights = functional.softplus(x[:, -1].flatten(1) + 1) * inked + 1e-6
        hesitancy = (x[:, -2].flatten(1) * inked).sum(1) / (inked.sum(1) + 1e-3)
        return functional.normalize(self.centre(x[:, :-2]).flatten(2).transpose(1, 2), dim=2), weights, hesitancy
