"""Teach the small network to say what the teachers say."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from models.training.signature.network import DEVICE, Described, Descriptors, inked_cells
from models.training.signature.optimise import optimise
from models.training.signature.stock import varied

BATCH = 256  # canvases
WEIGHT_LOSS = 0.2  # each relative to the loss on the descriptors
HESITANCY_LOSS = 0.02


class Lessons(NamedTuple):
    """Canvases with the teachers' answers, in half precision. They are made once, since the teachers are slow."""

    canvases: Tensor
    descriptors: Tensor
    weights: Tensor
    hesitancy: Tensor


def lessons_on(stock: Tensor, faculty: Callable[[Tensor], Described]) -> Lessons:
    """A lesson on a variation of each canvas of the stock, which is (N, 1, HEIGHT, WIDTH)."""
    batches = []
    for stored in stock.split(BATCH):
        canvases = varied(stored)
        batches.append([part.half() for part in (canvases, *faculty(canvases))])
    return Lessons(*(torch.cat(column) for column in zip(*batches, strict=True)))


def teach(student: Descriptors, lessons: Lessons, steps: int, checkpoint: Path) -> None:
    """Train the student in place."""

    def next_loss() -> Tensor:
        chosen = torch.randint(len(lessons.canvases), (BATCH,), device=DEVICE)
        wanted = Lessons(*(column[chosen].float() for column in lessons))
        said = student(wanted.canvases)
        missed = 1 - (said.descriptors * wanted.descriptors).sum(2)
        descriptor_loss = (missed * wanted.weights).sum() / wanted.weights.sum()
        weight_errors = (said.weights - wanted.weights) / wanted.weights.sum() * inked_cells(wanted.canvases).sum()
        hesitancy_errors = said.hesitancy - wanted.hesitancy
        return (
            descriptor_loss
            + WEIGHT_LOSS * weight_errors.square().mean()
            + HESITANCY_LOSS * hesitancy_errors.square().mean()
        )

    optimise(student, next_loss, steps, checkpoint)
