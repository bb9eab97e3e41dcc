"""Join the trained descriptor networks into one ONNX model. The ResNet's convolutions get 8 bits."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.features.elastic import DEPTH
from models.training.quantise import quantise
from models.training.signature.episodes import Episodes
from models.training.signature.network import Descriptors
from models.training.signature.writers import Corpora

CALIBRATION_EPISODES = 120
INKED = 0.2  # the weight from which a cell counts for the principal directions


class Ensemble(nn.Module):
    """The members' descriptors side by side, reduced to the principal directions that they have on `canvases`."""

    def __init__(self, members: Sequence[Descriptors], canvases: Tensor) -> None:
        super().__init__()
        self.members = nn.ModuleList(members).eval()
        descriptors, weights, _ = self._joined(canvases)
        inked = descriptors[weights > INKED]
        self.register_buffer("directions", torch.linalg.eigh(inked.T @ inked).eigenvectors[:, -DEPTH:].contiguous())

    def _joined(self, canvas: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        descriptors, weights, hesitancy, _ = zip(*(member(canvas) for member in self.members), strict=True)
        return torch.cat(descriptors, 2), torch.stack(weights).mean(0), torch.stack(hesitancy).mean(0)

    def forward(self, canvas: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        descriptors, weights, hesitancy = self._joined(canvas)
        return functional.normalize(descriptors @ self.directions, dim=2), weights, hesitancy


def export(members: Sequence[Descriptors], corpora: Corpora, target: Path) -> None:
    """The corpora give the canvases from which the principal directions and each layer's range are taken."""
    episodes = Episodes(corpora, np.random.default_rng(0))
    canvases = np.array([episodes.next()[:1] for _ in range(CALIBRATION_EPISODES)])
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            Ensemble(members, torch.from_numpy(canvases)).eval(),
            (torch.from_numpy(canvases[:1]),),
            target,
            input_names=["canvas"],
            output_names=["descriptors", "weights", "hesitancy"],
            opset_version=20,
            dynamo=False,
        )
    quantise(target, canvases[::2, None], lambda nodes: [node for node in nodes if "/layer" in node.name])
