"""What the descriptor network is taught. A batch is EPISODES episodes of SIZE canvases, one after the other."""

import itertools
import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.features.elastic import COLUMNS, DEPTH, ROAMING_COST, ROWS
from models.training.signature import teacher
from models.training.signature.episodes import FORGED, GENUINE
from models.training.signature.network import Described
from models.training.signature.resnet import CONTEXT_WIDTH

EPISODES = 3
SIZE = GENUINE + FORGED + 1
TRAVEL = torch.from_numpy(ROAMING_COST)
HONEST_PAIRS = list(itertools.combinations(range(GENUINE), 2))
FORGED_PAIRS = list(itertools.product(range(GENUINE), range(GENUINE, GENUINE + FORGED)))
STRANGER_PAIRS = [(0, SIZE), (1, SIZE + 1)]  # with the next episode


def elastic_distance(described: Described, first: Tensor, second: Tensor) -> Tensor:
    """For these pairs of canvases: each cell takes its best match in the other, less a penalty for distance."""
    one = described.descriptors[first]
    other = described.descriptors[second]
    with torch.no_grad():
        costs = torch.baddbmm(TRAVEL, one, other.transpose(1, 2), alpha=-1)
        forward = costs.min(2).indices
        backward = costs.min(1).indices
    total = torch.zeros(len(first))
    for own, theirs, best, index in ((one, other, forward, first), (other, one, backward, second)):
        matched = theirs.gather(1, best[..., None].expand_as(own))
        cost = 1 - (own * matched).sum(2) + TRAVEL[torch.arange(len(TRAVEL)), best]
        weights = described.weights[index]
        total = total + (cost * weights).sum(1) / weights.sum(1)
    return total / 2


def _ranking(near: Tensor, far: Tensor, softness: float) -> Tensor:
    """Small where each of `near` is below each of `far`."""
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


def _pen_blindness(described: Described) -> Tensor:
    """A cell must find itself again in another pen, among all cells of its own and of a forged signature."""
    descriptors = described.descriptors.unflatten(0, (EPISODES, SIZE))
    inked = (described.weights[::SIZE] > 0.2).float()
    likeness = descriptors[:, 0] @ torch.cat([descriptors[:, -1], descriptors[:, GENUINE]], 1).transpose(1, 2)
    missed = -(likeness / 0.12).log_softmax(2).diagonal(dim1=1, dim2=2)
    return (missed * inked).sum() / inked.sum().clamp(min=1)


def verification_loss(described: Described) -> Tensor:
    """A writer's genuine pairs must rank above their forgeries, in any pen."""
    pairs = torch.tensor(HONEST_PAIRS + FORGED_PAIRS + STRANGER_PAIRS)
    pairs = (pairs + SIZE * torch.arange(EPISODES)[:, None, None]) % (EPISODES * SIZE)
    distances = elastic_distance(described, pairs[..., 0].flatten(), pairs[..., 1].flatten()) + 0.02
    near, far, strange = distances.view(EPISODES, -1).split([len(HONEST_PAIRS), len(FORGED_PAIRS), 2], 1)
    hesitancy = described.hesitancy.view(EPISODES, SIZE)
    return (
        0.7 * _ranking(near.log(), far.log(), 0.1)
        # One reference has no spread to go by, so distances must also be comparable between writers.
        + 0.4 * _ranking(near.log().flatten(), torch.cat([far, strange], 1).log().flatten(), 0.12)
        + 0.4 * _against_references(near, far)
        + 0.3 * _pen_blindness(described)
        + 0.3 * _ranking(hesitancy[:, :GENUINE], hesitancy[:, GENUINE:-1], 1)
    )


class Distillation(nn.Module):
    """The teacher's features must be readable from the network's, so that it keeps what few writers would not teach."""

    def __init__(self) -> None:
        super().__init__()
        self._teacher = teacher.Teacher()
        self.standardise = nn.BatchNorm2d(teacher.WIDTH, affine=False)
        self.from_descriptors = nn.Conv2d(DEPTH, teacher.WIDTH, 1)
        self.from_context = nn.Conv2d(CONTEXT_WIDTH, teacher.WIDTH, 1)

    def forward(self, canvases: Tensor, described: Described) -> Tensor:
        """The loss on one canvas of each episode: the teacher is too slow for more."""
        chosen = torch.arange(0, len(canvases), SIZE) + torch.randint(SIZE - 1, (EPISODES,))
        wanted = self.standardise(self._teacher(canvases[chosen]))
        inked = (15 * functional.adaptive_avg_pool2d(canvases[chosen], teacher.GRID)[:, 0]).clamp(0, 1)
        descriptors = 4 * described.descriptors[chosen].transpose(1, 2).unflatten(2, (ROWS, COLUMNS))
        missed = torch.zeros_like(inked)
        for guess in (self.from_descriptors(descriptors), self.from_context(described.context[chosen])):
            resized = functional.interpolate(guess, teacher.GRID, mode="bilinear")
            missed = missed + (1 - functional.cosine_similarity(resized, wanted)) / 2
        return (missed * inked).sum() / inked.sum()
