"""Train the descriptor network to rank a writer's genuine pairs above their forgeries."""

import copy
import itertools
import math
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edge.features.elastic import ROAMING_COST
from models.training.signature.episodes import FORGED, GENUINE, Episodes
from models.training.signature.network import Descriptors
from models.training.signature.writers import Writer

EPISODES, SIZE = 3, GENUINE + FORGED + 1
RATE = 1.5e-3
TRAVEL = torch.from_numpy(ROAMING_COST)


def elastic_distance(descriptors: Tensor, weights: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """Each cell takes its best match in the other signature, less a penalty for distance, both ways."""
    a, b = descriptors[first], descriptors[second]
    with torch.no_grad():
        forward = torch.baddbmm(TRAVEL, a, b.transpose(1, 2), alpha=-1).min(2).indices
        backward = torch.baddbmm(TRAVEL, b, a.transpose(1, 2), alpha=-1).min(2).indices
    total = torch.zeros(len(first))
    for own, other, best, weight in ((a, b, forward, weights[first]), (b, a, backward, weights[second])):
        matched = other.gather(1, best[..., None].expand_as(own))
        cost = 1 - (own * matched).sum(2) + TRAVEL[torch.arange(len(TRAVEL)), best]
        total = total + (cost * weight).sum(1) / weight.sum(1)
    return total / 2


def _ranking(near: Tensor, far: Tensor, softness: float) -> Tensor:
    return functional.softplus((near[..., None] - far[..., None, :] + 0.1) / softness).mean()


def _against_references(near: Tensor, far: Tensor) -> Tensor:
    """As a desk judges: each genuine signature in turn is questioned, and the others are the references."""
    among = torch.zeros(EPISODES, GENUINE, GENUINE)
    among[:, *torch.triu_indices(GENUINE, GENUINE, 1)] = near
    honest = (among + among.transpose(1, 2)).sum(2)
    spread = 0.6 * ((near.sum(1, keepdim=True) - honest) / math.comb(GENUINE - 1, 2)).log()
    forged = far.view(EPISODES, GENUINE, FORGED)
    forged = (forged.sum(1, keepdim=True) - forged).log() - spread[..., None]
    return _ranking((honest.log() - spread).flatten(), forged.flatten(), 0.08)


def _pen_blindness(descriptors: Tensor, weights: Tensor) -> Tensor:
    """A cell must find itself again in another pen, among all cells of its own and of a forged signature."""
    descriptors, inked = descriptors.view(EPISODES, SIZE, *descriptors.shape[1:]), (weights[::SIZE] > 0.2).float()
    likeness = descriptors[:, 0] @ torch.cat([descriptors[:, -1], descriptors[:, GENUINE]], 1).transpose(1, 2)
    missed = -(likeness / 0.12).log_softmax(2).diagonal(dim1=1, dim2=2)
    return (missed * inked).sum() / inked.sum().clamp(min=1)


def loss_of(network: Descriptors, canvases: Tensor) -> Tensor:
    descriptors, weights, hesitancy = network(canvases)
    honest = list(itertools.combinations(range(GENUINE), 2))
    forged = list(itertools.product(range(GENUINE), range(GENUINE, GENUINE + FORGED)))
    strangers = [(0, SIZE), (1, SIZE + 1)]
    pairs = (torch.tensor(honest + forged + strangers) + SIZE * torch.arange(EPISODES)[:, None, None]) % len(canvases)
    distance = elastic_distance(descriptors, weights, pairs[..., 0].flatten(), pairs[..., 1].flatten())
    near, far, strange = (distance + 0.02).view(EPISODES, -1).split([len(honest), len(forged), 2], 1)
    hesitancy = hesitancy.view(EPISODES, SIZE)
    return (
        0.7 * _ranking(near.log(), far.log(), 0.1)
        # One reference has no spread to go by, so distances must also be comparable between writers.
        + 0.4 * _ranking(near.log().flatten(), torch.cat([far, strange], 1).log().flatten(), 0.12)
        + 0.4 * _against_references(near, far)
        + (0.3 * _pen_blindness(descriptors, weights) if network.broad else 0)
        + 0.3 * _ranking(hesitancy[:, :GENUINE], hesitancy[:, GENUINE:-1], 1)
    )


def train(corpora: dict[str, dict[str, Writer]], broad: bool, steps: int, seed: int, checkpoint: Path) -> None:
    """The checkpoint holds a running average of the weights, and is rewritten every 100 steps."""
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    episodes = Episodes(corpora, np.random.default_rng(seed))
    network = Descriptors(broad)
    network.start_from_resnet()
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    average = copy.deepcopy(network)
    optimiser = torch.optim.AdamW(network.parameters(), RATE, weight_decay=0.05, fused=True)
    losses, start = [], time.monotonic()
    for step in range(1, steps + 1):
        optimiser.param_groups[0]["lr"] = RATE * min(step / 30, 0.51 + 0.49 * math.cos(math.pi * step / steps))
        network.freeze_early_layers(step / steps)
        canvases = torch.from_numpy(np.concatenate([episodes.next() for _ in range(EPISODES)]))[:, None]
        loss = loss_of(network, canvases.contiguous(memory_format=torch.channels_last))
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 3)
        optimiser.step()
        losses.append(loss.item())
        for kept, new in zip(average.state_dict().values(), network.state_dict().values(), strict=True):
            if kept.is_floating_point():
                kept.lerp_(new, max(8 / (step + 7), 0.004))
        if step % 100 == 0 or step == steps:
            print(f"step {step} loss {np.mean(losses[-100:]):.3f} {time.monotonic() - start:.0f} s", flush=True)
            torch.save(average.state_dict(), checkpoint)
