"""Write the trained descriptor network as an ONNX model whose convolutions have 8 bits."""

import warnings
from pathlib import Path

import numpy as np
import torch

from models.training.quantise import quantise
from models.training.signature.episodes import Episodes
from models.training.signature.network import Descriptors
from models.training.signature.writers import Corpora

CALIBRATION_EPISODES = 60


def export(network: Descriptors, corpora: Corpora, target: Path) -> None:
    """The corpora give the canvases from which each layer's range is taken."""
    episodes = Episodes(corpora)
    canvases = np.array([episodes.next()[None, :1] for _ in range(CALIBRATION_EPISODES)])
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.cpu().eval(),
            (torch.from_numpy(canvases[0]),),
            target,
            input_names=["canvas"],
            output_names=["descriptors", "weights", "hesitancy"],
            opset_version=20,
            dynamo=False,
        )
    quantise(target, canvases, lambda nodes: [node for node in nodes if "/layer" in node.name])
