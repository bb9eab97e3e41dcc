"""What the teachers are trained for. A batch is several episodes of SIZE canvases, one after the other."""

import itertools
import math

import torch
from torch import Tensor
from torch.nn import functional

from edge.features.elastic import ROAMING_COST
from models.training.signature.episodes import FORGED, GENUINE, SIZE
from models.training.signature.network import DEVICE, Described

TRAVEL = torch.from_numpy(ROAMING_COST).to(DEVICE)
HONEST_PAIRS = list(itertools.combinations(range(GENUINE), 2))
FORGED_PAIRS = list(itertools.product(range(GENUINE), range(GENUINE, GENUINE + FORGED)))
STRANGER_PAIRS = [(0, SIZE), (1, SIZE + 1)]  # with the next episode
PAIRS = torch.tensor(HONEST_PAIRS + FORGED_PAIRS + STRANGER_PAIRS, device=DEVICE)
# For each genuine signature, which of the honest pairs it is in.
IN_PAIR = torch.tensor([[float(own in pair) for own in range(GENUINE)] for pair in HONEST_PAIRS], device=DEVICE)
LEANING = 0.6  # the power of the references' spread by which a distance is divided
INKED = 0.2  # the weight from which a cell counts as inked


def elastic_distance(described: Described, first: Tensor, second: Tensor) -> Tensor:
    """For these pairs of canvases: each cell takes its best match in the other, plus a penalty for distance."""
    likeness = described.descriptors[first] @ described.descriptors[second].transpose(1, 2)
    costs = 1 + TRAVEL - likeness
    forward = _weighted_mean(costs.min(2).values, described.weights[first])
    backward = _weighted_mean(costs.min(1).values, described.weights[second])
    return (forward + backward) / 2


def _weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum(1) / weights.sum(1)


def _ranking(near: Tensor, far: Tensor, softness: float) -> Tensor:
    """Small where each of `near` is below each of `far`."""
    return functional.softplus((near[..., None] - far[..., None, :] + 0.1) / softness).mean()


def _against_references(near: Tensor, far: Tensor) -> Tensor:
    """As a desk judges: each genuine signature in turn is questioned, and the others are the references."""
    honest = near @ IN_PAIR
    spread = LEANING * ((near.sum(1, keepdim=True) - honest) / math.comb(GENUINE - 1, 2)).log()
    forged = far.view(-1, GENUINE, FORGED)
    forged = (forged.sum(1, keepdim=True) - forged).log() - spread[..., None]
    return _ranking((honest.log() - spread).flatten(), forged.flatten(), 0.08)


def _pen_blindness(described: Described) -> Tensor:
    """A cell must find itself again in another pen, among all cells of its own and of a forged signature."""
    descriptors = described.descriptors.unflatten(0, (-1, SIZE))
    inked = (described.weights[::SIZE] > INKED).float()
    rivals = torch.cat([descriptors[:, -1], descriptors[:, GENUINE]], 1)
    likeness = descriptors[:, 0] @ rivals.transpose(1, 2)
    missed = -(likeness / 0.12).log_softmax(2).diagonal(dim1=1, dim2=2)
    return (missed * inked).sum() / inked.sum().clamp(min=1)


def verification_loss(described: Described) -> Tensor:
    """A writer's genuine pairs must rank above their forgeries, in any pen."""
    count = len(described.weights)
    pairs = (PAIRS + torch.arange(0, count, SIZE, device=DEVICE)[:, None, None]) % count
    distances = elastic_distance(described, pairs[..., 0].flatten(), pairs[..., 1].flatten()) + 0.02
    near, far, strange = distances.view(len(pairs), -1).split([len(HONEST_PAIRS), len(FORGED_PAIRS), 2], 1)
    hesitancy = described.hesitancy.view(-1, SIZE)
    return (
        0.7 * _ranking(near.log(), far.log(), 0.1)
        # One reference has no spread to go by, so distances must also be comparable between writers.
        + 0.4 * _ranking(near.log().flatten(), torch.cat([far, strange], 1).log().flatten(), 0.12)
        + 0.4 * _against_references(near, far)
        + 0.3 * _pen_blindness(described)
        + 0.3 * _ranking(hesitancy[:, :GENUINE], hesitancy[:, GENUINE:-1], 1)
    )
