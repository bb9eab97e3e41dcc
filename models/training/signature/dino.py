"""A teacher: the first layers of DINOv2, which knows shapes from far more pictures than any corpus has."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.features.elastic import COLUMNS, ROWS
from models.training.signature.network import Descriptors, as_picture, pretrained

PATCH = 14  # pixels; the canvas is enlarged so that a patch is a cell
HEAD_WIDTH = 64
PRETRAINED_GRID = 37  # patches down and across
DROPPED_SHARE = 0.1  # of a layer's outputs while training


class Layer(nn.Module):
    """One transformer layer, started from those of `weights` whose names begin with `prefix`."""

    def __init__(self, weights: dict[str, Tensor], prefix: str) -> None:
        super().__init__()

        def loaded(layer: nn.Module, *names: str) -> nn.Module:
            parts = ("weight", "bias")
            layer.load_state_dict({part: torch.cat([weights[f"{prefix}.{n}.{part}"] for n in names]) for part in parts})
            return layer

        width = len(weights[f"{prefix}.norm1.weight"])
        projections = [f"attention.attention.{name}" for name in ("query", "key", "value")]
        self.attention_norm = loaded(nn.LayerNorm(width, 1e-6), "norm1")
        self.projections = loaded(nn.Linear(width, 3 * width), *projections)
        self.attention_output = loaded(nn.Linear(width, width), "attention.output.dense")
        self.attention_scale = nn.Parameter(weights[f"{prefix}.layer_scale1.lambda1"])
        self.perceptron = nn.Sequential(
            loaded(nn.LayerNorm(width, 1e-6), "norm2"),
            loaded(nn.Linear(width, 4 * width), "mlp.fc1"),
            nn.GELU(),
            loaded(nn.Linear(4 * width, width), "mlp.fc2"),
        )
        self.perceptron_scale = nn.Parameter(weights[f"{prefix}.layer_scale2.lambda1"])

    def _dropped(self, scale: Tensor, count: int) -> Tensor:
        """The scale for each of `count` pictures, which training sets to 0 for some."""
        return functional.dropout(scale.new_ones(count, 1, 1), DROPPED_SHARE, self.training) * scale

    def forward(self, tokens: Tensor) -> Tensor:
        """`tokens` is (N, patches + 1, width)."""
        projected = self.projections(self.attention_norm(tokens)).unflatten(2, (3, -1, HEAD_WIDTH))
        query, key, value = projected.permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        tokens = tokens.addcmul(self.attention_output(attended), self._dropped(self.attention_scale, len(tokens)))
        return tokens.addcmul(self.perceptron(tokens), self._dropped(self.perceptron_scale, len(tokens)))


class Dino(Descriptors):
    """The first `layers` of the model `facebook/dinov2-SIZE`."""

    def __init__(self, size: str, layers: int, rate: float) -> None:
        weights = pretrained(f"facebook/dinov2-{size}")
        places = weights["embeddings.position_embeddings"]
        width = places.shape[2]
        super().__init__(width, width)
        self.rate = rate
        self.patches = nn.Conv2d(3, width, PATCH, PATCH)
        self.patches.load_state_dict(
            {part: weights[f"embeddings.patch_embeddings.projection.{part}"] for part in ("weight", "bias")}
        )
        square = places[:, 1:].transpose(1, 2).reshape(1, width, PRETRAINED_GRID, PRETRAINED_GRID)
        self.register_buffer("places", functional.interpolate(square, (ROWS, COLUMNS), mode="bicubic"))
        self.register_buffer("summary", weights["embeddings.cls_token"] + places[:, :1])
        self.layers = nn.ModuleList(Layer(weights, f"encoder.layer.{index}") for index in range(layers))
        self.norms = nn.ModuleList(nn.BatchNorm2d(width, affine=False) for _ in range(2))

    def backbone(self, canvases: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs of the middle layer and of the last."""
        patches = self.patches(as_picture(canvases, ROWS * PATCH, COLUMNS * PATCH)) + self.places
        tokens = torch.cat([self.summary.expand(len(patches), -1, -1), patches.flatten(2).transpose(1, 2)], 1)
        outputs = []
        for layer in self.layers:
            tokens = layer(tokens)
            outputs.append(tokens[:, 1:])
        middle = self._as_map(outputs[len(outputs) // 2 - 1])
        last = self._as_map(outputs[-1])
        return self.norms[0](middle), self.norms[1](last)

    @staticmethod
    def _as_map(tokens: Tensor) -> Tensor:
        return functional.layer_norm(tokens, tokens.shape[2:]).transpose(1, 2).unflatten(2, (ROWS, COLUMNS))
