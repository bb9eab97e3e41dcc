"""The training loop of the teachers and of their student."""

import math
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from models.training.signature.network import DEVICE, Descriptors

HEAD_RATE = 1.5e-3
WEIGHT_DECAY = 0.05
WARM_STEPS = 100
LARGEST_GRADIENT = 3
SAVE_EVERY_S = 120


def _optimiser(network: Descriptors) -> torch.optim.AdamW:
    head = set(network.head.parameters())
    body = [parameter for parameter in network.parameters() if parameter not in head]
    groups = [{"params": body}, {"params": list(network.head.parameters())}]
    return torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)


def is_finished(checkpoint: Path, steps: int) -> bool:
    """Whether the checkpoint exists and has had so many steps."""
    return checkpoint.exists() and torch.load(checkpoint, DEVICE)["step"] >= steps


def optimise(network: Descriptors, next_loss: Callable[[], Tensor], steps: int, checkpoint: Path) -> None:
    """Train the network in place, one batch a step. It resumes from the checkpoint, and keeps that up."""
    network.to(DEVICE, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = _optimiser(network)
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, DEVICE)
        done = saved["step"]
        network.load_state_dict(saved["network"])
        if done < steps:
            optimiser.load_state_dict(saved["optimiser"])

    losses = []
    saved_at = time.monotonic()
    for step in range(done + 1, steps + 1):
        pace = min(step / WARM_STEPS, 0.505 + 0.495 * math.cos(math.pi * step / steps))
        for group, rate in zip(optimiser.param_groups, (network.rate, HEAD_RATE), strict=True):
            group["lr"] = rate * pace
        loss = next_loss()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), LARGEST_GRADIENT)
        optimiser.step()
        losses.append(loss.detach())
        if step == steps or time.monotonic() > saved_at + SAVE_EVERY_S:
            print(f"{checkpoint.stem} step {step}: loss {torch.stack(losses[-100:]).mean():.3f}", flush=True)
            torch.save({"step": step, "network": network.state_dict(), "optimiser": optimiser.state_dict()}, checkpoint)
            saved_at = time.monotonic()
    network.eval()
