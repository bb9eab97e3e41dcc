"""Join the trained descriptor networks into one ONNX model, with 8-bit convolutions."""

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
from models.training.signature.writers import Writer


class Ensemble(nn.Module):
    """The members' descriptors side by side, reduced to their principal directions."""

    def __init__(self, members: Sequence[Descriptors], canvases: Tensor) -> None:
        super().__init__()
        self.members = nn.ModuleList(members).eval()
        descriptors, weights, _ = self._joined(canvases)
        inked = descriptors[weights > 0.2]
        self.register_buffer("directions", torch.linalg.eigh(inked.T @ inked).eigenvectors[:, -DEPTH:].contiguous())

    def _joined(self, canvas: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        descriptors, weights, hesitancy = zip(*(member(canvas) for member in self.members), strict=True)
        return torch.cat(descriptors, 2), torch.stack(weights).mean(0), torch.stack(hesitancy).mean(0)

    def forward(self, canvas: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        descriptors, weights, hesitancy = self._joined(canvas)
        return functional.normalize(descriptors @ self.directions, dim=2), weights, hesitancy


def _member(checkpoint: Path) -> Descriptors:
    weights = torch.load(checkpoint)
    network = Descriptors(broad="wide.weight" in weights)
    network.load_state_dict(weights)
    return network


def export(checkpoints: Sequence[Path], corpora: dict[str, dict[str, Writer]], target: Path) -> None:
    episodes = Episodes(corpora, np.random.default_rng(0))
    canvases = np.concatenate([episodes.next()[3:5] for _ in range(80)])[:, None]
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            Ensemble([_member(checkpoint) for checkpoint in checkpoints], torch.from_numpy(canvases)).eval(),
            (torch.from_numpy(canvases[:1]),),
            target,
            input_names=["canvas"],
            output_names=["descriptors", "weights", "hesitancy"],
            opset_version=17,
            dynamo=False,
        )
    quantise(target, canvases[::3, None], lambda nodes: [node for node in nodes if "/layer" in node.name])
