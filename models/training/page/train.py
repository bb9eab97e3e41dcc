"""The training loop and the export."""

import copy
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from edge.arrays import Array

ADAM_RATE = 3e-3
MUON_RATE = 0.012
WEIGHT_DECAY = 2e-4
WARM_STEPS = 40
COOLING_SHARE = 0.7  # of all steps, over which the learning rate falls to nothing
AVERAGED_STEPS = 150
SAVE_EVERY = 500


def _orthogonal(step: Tensor) -> Tensor:
    """Muon's Newton-Schulz iteration: equal steps in all directions, so that small networks need fewer of them."""
    matrix = step.reshape(len(step), -1) / (step.norm() + 1e-9)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix.reshape(step.shape)


class Training:
    """A network, its optimisers and a running average of its weights, which is what ships."""

    def __init__(self, network: nn.Module, checkpoint: Path) -> None:
        self.network = network.to(memory_format=torch.channels_last).train()
        self.checkpoint = checkpoint
        self.step = 0
        if checkpoint.exists():
            saved = torch.load(checkpoint)
            network.load_state_dict(saved["weights"])
            self.step = saved["step"]
        self.average = copy.deepcopy(network).eval()
        kernels = [p for p in network.parameters() if p.ndim == 4 and p.shape[1] >= 16 and len(p) >= 16]
        self._momenta = {kernel: torch.zeros_like(kernel) for kernel in kernels}
        self._adam = torch.optim.AdamW([p for p in network.parameters() if p not in self._momenta], betas=(0.9, 0.98))

    def learn(self, samples: Sequence[tuple[Array, ...]], pace: float) -> float:
        """Take one step, at this share of the full learning rate. Returns the loss."""
        columns = [torch.from_numpy(np.array(column, np.float32)) for column in zip(*samples, strict=True)]
        columns[0] = columns[0].contiguous(memory_format=torch.channels_last)
        loss = self.network.loss(*columns)  # type: ignore[operator]
        self.network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 2)
        self._adam.param_groups[0]["lr"] = ADAM_RATE * pace
        self._adam.step()
        self.step += 1
        with torch.no_grad():
            for kernel, momentum in self._momenta.items():
                momentum.lerp_(kernel.grad, 0.08)
                direction = _orthogonal(kernel.grad.lerp(momentum, 0.92))
                kernel.mul_(1 - WEIGHT_DECAY * pace).sub_(direction, alpha=MUON_RATE * pace)
            share = max(1 / AVERAGED_STEPS, 8 / (self.step + 8))
            for mean, now in zip(self.average.state_dict().values(), self.network.state_dict().values(), strict=True):
                if mean.is_floating_point():
                    mean.lerp_(now, share)
        return float(loss.item())

    def run(self, batch: Callable[[], Sequence[tuple[Array, ...]]], steps: int, out: Path) -> None:
        """Train up to step `steps`, writing the checkpoint and the ONNX model `out` as it goes."""
        first = self.step
        losses = []
        while self.step < steps:
            pace = min((self.step - first + 1) / WARM_STEPS, (steps - self.step) / (COOLING_SHARE * steps), 1)
            losses.append(self.learn(batch(), pace))
            if self.step % SAVE_EVERY == 0 or self.step == steps:
                torch.save({"weights": self.average.state_dict(), "step": self.step}, self.checkpoint)
                export(copy.deepcopy(self.average), out)
                minutes = time.process_time() / 60
                print(f"{out.stem} step {self.step}: loss {np.mean(losses):.4f}, {minutes:.1f} CPU minutes", flush=True)
                losses = []


def export(network: nn.Module, path: Path) -> None:
    """Weights are stored at half precision, and widened when the model is loaded."""
    network.to(memory_format=torch.contiguous_format).eval()
    axes = {"dark": {0: "count", 2: "height", 3: "width"}}
    example = torch.zeros(1, next(p for p in network.parameters() if p.ndim == 4).shape[1], 64, 64)
    torch.onnx.export(network, (example,), path, input_names=["dark"], dynamic_axes=axes, dynamo=False)
    model = onnx.load(path)
    for weights in model.graph.initializer:
        if len(weights.dims) == 4:
            name = weights.name
            weights.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weights).astype(np.float16), f"{name}.half"))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT))
    model.graph.output[0].type.tensor_type.ClearField("shape")
    onnx.save(model, path)
