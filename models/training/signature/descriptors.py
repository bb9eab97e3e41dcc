"""The descriptor network's training loop."""

import copy
import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from models.training.signature.episodes import Episodes
from models.training.signature.losses import EPISODES, Distillation, verification_loss
from models.training.signature.network import Descriptors
from models.training.signature.writers import Corpora

FRESH_RATE = 1.5e-3
WEIGHT_DECAY = 0.05
WARM_STEPS = 30
TEACHER_WEIGHT = 3
AVERAGED_STEPS = 400
SAVE_EVERY = 100


def _optimiser(network: Descriptors, distillation: Distillation) -> torch.optim.AdamW:
    fresh = [*network.near.parameters(), *network.wide.parameters(), *distillation.parameters()]
    pretrained = [parameter for parameter in network.parameters() if parameter not in set(fresh)]
    return torch.optim.AdamW([{"params": pretrained}, {"params": fresh}], weight_decay=WEIGHT_DECAY, fused=True)


def _follow(average: Descriptors, network: Descriptors, step: int) -> None:
    share = max(8 / (step + 7), 1 / AVERAGED_STEPS)
    for kept, new in zip(average.state_dict().values(), network.state_dict().values(), strict=True):
        if kept.is_floating_point():
            kept.lerp_(new, share)


def train(kind: Callable[[], Descriptors], corpora: Corpora, steps: int, checkpoint: Path) -> Descriptors:
    """Returns a running average of the network's weights. It resumes from the checkpoint, and keeps that up."""
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    network = kind()
    network.start_from_pretrained()
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    average = copy.deepcopy(network).eval()
    distillation = Distillation()
    optimiser = _optimiser(network, distillation)
    parts = {"network": network, "average": average, "distillation": distillation, "optimiser": optimiser}
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        done = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    episodes = Episodes(corpora, np.random.default_rng(done))
    losses = []
    for step in range(done + 1, steps + 1):
        pace = min(step / WARM_STEPS, 0.51 + 0.49 * math.cos(math.pi * step / steps))
        for group, rate in zip(optimiser.param_groups, (network.rate, FRESH_RATE), strict=True):
            group["lr"] = rate * pace
        for share, layer in network.early_layers():
            if step > share * steps:
                layer.requires_grad_(False).eval()
        canvases = torch.from_numpy(np.concatenate([episodes.next() for _ in range(EPISODES)]))[:, None]
        described = network(canvases.contiguous(memory_format=torch.channels_last))
        verification = verification_loss(described)
        taught = distillation(canvases, described) if network.has_teacher else torch.zeros(())
        optimiser.zero_grad()
        (verification + TEACHER_WEIGHT * taught).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 3)
        optimiser.step()
        _follow(average, network, step)
        losses.append((verification.item(), taught.item()))
        if step % SAVE_EVERY == 0 or step == steps:
            recent = np.mean(losses[-SAVE_EVERY:], axis=0).round(3)
            print(
                f"{checkpoint.stem} step {step}: losses {recent}, {time.process_time() / 60:.1f} CPU minutes",
                flush=True,
            )
            torch.save({name: part.state_dict() for name, part in parts.items()} | {"step": step}, checkpoint)
    return average
