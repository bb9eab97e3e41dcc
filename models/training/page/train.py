"""The training loop and the export."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from edge.arrays import Array


def _orthogonal(step: Tensor) -> Tensor:
    """Muon's Newton-Schulz iteration: equal steps in all directions, so that small networks need fewer of them."""
    matrix = step.reshape(len(step), -1) / (step.norm() + 1e-9)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix.reshape(step.shape)


def fit(network: nn.Module, sample: Callable[[], tuple[Array, ...]], steps: int, batch: int, rate: float = 1) -> None:
    network.to(memory_format=torch.channels_last).train()
    kernels = {p: torch.zeros_like(p) for p in network.parameters() if p.ndim == 4 and p.shape[1] > 1 and len(p) > 8}
    adam = torch.optim.AdamW([p for p in network.parameters() if p not in kernels], betas=(0.9, 0.98))
    losses = []
    for step in range(steps):
        pace = rate * min((step + 1) / 30, 1, (steps - step) / (0.7 * steps))
        columns = zip(*(sample() for _ in range(batch)), strict=True)
        loss = network.loss(*(torch.from_numpy(np.array(column, np.float32)) for column in columns))  # type: ignore[operator]
        network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2)
        adam.param_groups[0]["lr"] = 4e-3 * pace
        adam.step()
        with torch.no_grad():
            for kernel, momentum in kernels.items():
                momentum.lerp_(kernel.grad, 0.08)
                kernel.mul_(1 - 6e-4 * pace).sub_(_orthogonal(kernel.grad.lerp(momentum, 0.92)), alpha=0.015 * pace)
        losses.append(loss.item())
        if len(losses) == math.ceil(steps / 20):
            print(f"{type(network).__name__} step {step + 1}: loss {np.mean(losses):.3f}", flush=True)
            losses = []


def export(network: nn.Module, path: Path) -> None:
    """Weights are stored at half precision, and widened when the model is loaded."""
    network.to(memory_format=torch.contiguous_format).eval()
    axes = {"dark": {0: "count", 2: "height", 3: "width"}}
    torch.onnx.export(
        network, (torch.zeros(1, 1, 64, 64),), path, input_names=["dark"], dynamic_axes=axes, dynamo=False
    )
    model = onnx.load(path)
    for weights in model.graph.initializer:
        if len(weights.dims) == 4:
            name = weights.name
            weights.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weights).astype(np.float16), f"{name}.half"))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT))
    model.graph.output[0].type.tensor_type.ClearField("shape")
    onnx.save(model, path)
