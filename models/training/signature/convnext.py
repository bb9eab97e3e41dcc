"""The second member: the first three stages of ConvNeXt-Atto. It is built differently, and so errs differently."""

from collections.abc import Sequence

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from models.training.signature.network import Descriptors

PRETRAINED = "timm/convnext_atto.d2_in1k"


class ChannelNorm(nn.LayerNorm):
    def __init__(self, width: int) -> None:
        super().__init__(width, eps=1e-6)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class Block(nn.Module):
    """With the parameter names of timm's ConvNeXt."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv_dw = nn.Conv2d(width, width, 7, 1, 3, groups=width)
        self.norm = ChannelNorm(width)
        self.mlp = nn.ModuleDict({"fc1": nn.Conv2d(width, 4 * width, 1), "fc2": nn.Conv2d(4 * width, width, 1)})
        self.gamma = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        hidden = functional.gelu(self.mlp["fc1"](self.norm(self.conv_dw(x))))
        return x + self.mlp["fc2"](hidden) * self.gamma[:, None, None]


class Stage(nn.Module):
    def __init__(self, before: int, width: int, blocks: int) -> None:
        super().__init__()
        self.downsample: nn.Module = nn.Identity()
        if width != before:
            self.downsample = nn.Sequential(ChannelNorm(before), nn.Conv2d(before, width, 2, 2))
        self.blocks = nn.Sequential(*(Block(width) for _ in range(blocks)))

    def forward(self, x: Tensor) -> Tensor:
        return self.blocks(self.downsample(x))


class ConvNext(Descriptors):
    rate = 7e-4
    has_teacher = False

    def __init__(self) -> None:
        super().__init__(fine_width=80, context_width=160)
        self.stem = nn.Sequential(nn.Conv2d(1, 40, 4, 4), ChannelNorm(40))
        self.stages = nn.ModuleList([Stage(40, 40, 2), Stage(40, 80, 2), Stage(80, 160, 6)])
        self.fine_norm = nn.BatchNorm2d(80)
        self.context_norm = nn.BatchNorm2d(160)

    def start_from_pretrained(self) -> None:
        weights = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
        # A canvas is 0 on paper and 1 on ink, where the pretraining's pictures would be about 2 and -1.
        kernels = weights["stem.0.weight"].sum(1, keepdim=True)
        weights["stem.0.bias"] = weights["stem.0.bias"] + 2 * kernels.sum((1, 2, 3))
        weights["stem.0.weight"] = -3 * kernels
        self.load_state_dict(weights, strict=False)

    def early_layers(self) -> Sequence[tuple[float, nn.Module]]:
        return (0.06, self.stem), (0.3, self.stages[0])

    def backbone(self, canvas: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.stages[1](self.stages[0](self.stem(canvas)))
        return self.fine_norm(fine), self.context_norm(self.stages[2](fine))
