"""The teacher: the first layers of DINOv2-small, which knows shapes from far more pictures than any corpus has."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

REPOSITORY = "facebook/dinov2-small"
LAYERS = 8
HEADS = 6
WIDTH = 384
PATCH = 14  # pixels
GRID = 9, 18  # patches down and across
PRETRAINED_GRID = 37
PAPER = 2.2  # white and black, as the teacher's pictures were normalised
INK = -2.0


class Teacher:
    """Frozen. It is called with canvases (N, 1, H, W), and gives features (N, WIDTH, *GRID)."""

    def __init__(self) -> None:
        self._weights = load_file(hf_hub_download(REPOSITORY, "model.safetensors"))
        places = self._weights["embeddings.position_embeddings"]
        self._summary = self._weights["embeddings.cls_token"] + places[:, :1]
        square = places[:, 1:].transpose(1, 2).reshape(1, WIDTH, PRETRAINED_GRID, PRETRAINED_GRID)
        self._places = functional.interpolate(square, GRID, mode="bicubic")

    def _parameters(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _layer(self, tokens: Tensor, name: str) -> Tensor:
        def linear(part: str, inputs: Tensor) -> Tensor:
            return functional.linear(inputs, *self._parameters(f"{name}.{part}"))

        def normed(part: str, inputs: Tensor) -> Tensor:
            return functional.layer_norm(inputs, [WIDTH], *self._parameters(f"{name}.{part}"), eps=1e-6)

        inputs = normed("norm1", tokens)
        query, key, value = (
            linear(f"attention.attention.{part}", inputs).unflatten(2, (HEADS, -1)).transpose(1, 2)
            for part in ("query", "key", "value")
        )
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        tokens = tokens + linear("attention.output.dense", attended) * self._weights[f"{name}.layer_scale1.lambda1"]
        hidden = functional.gelu(linear("mlp.fc1", normed("norm2", tokens)))
        return tokens + linear("mlp.fc2", hidden) * self._weights[f"{name}.layer_scale2.lambda1"]

    @torch.no_grad()
    def __call__(self, canvases: Tensor) -> Tensor:
        ink = functional.interpolate(canvases, [side * PATCH for side in GRID], mode="bilinear").clamp(0, 1)
        picture = (PAPER + (INK - PAPER) * ink).expand(-1, 3, -1, -1)
        patches = functional.conv2d(picture, *self._parameters("embeddings.patch_embeddings.projection"), stride=PATCH)
        tokens = (patches + self._places).flatten(2).transpose(1, 2)
        tokens = torch.cat([self._summary.expand(len(tokens), -1, -1), tokens], 1)
        for layer in range(LAYERS):
            tokens = self._layer(tokens, f"encoder.layer.{layer}")
        return functional.layer_norm(tokens[:, 1:], [WIDTH]).transpose(1, 2).unflatten(2, GRID)
