"""A stock of canvases, drawn once on all cores, and the variations that make each use of one look new."""

import multiprocessing
import os
from collections.abc import Callable

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edge.arrays import Array
from edge.features.canvas import HEIGHT, WIDTH
from models.training.signature.network import DEVICE

LEVELS = 170  # a stored canvas is uint8, and its darkest pixels are 1.5
CHUNK = 100  # episodes that one process draws at a time
WARP = 0.07  # the standard deviation of a smooth warp, as a share of half the canvas's height
STRETCH = 0.06  # the same for the log of each side's length

Drawer = Callable[[int], Callable[[], Array]]
"""From a seed to a function that draws the next few canvases."""
_drawer: Drawer  # forked processes inherit it, since the corpora are too large to send to them


def _chunk(seed: int) -> Array:
    cv2.setNumThreads(1)
    draw = _drawer(seed)
    return np.array([(draw().clip(0, 255 / LEVELS) * LEVELS).round().astype(np.uint8) for _ in range(CHUNK)])


def drawn(drawer: Drawer, count: int) -> Tensor:
    """`count` draws, as uint8 (count, canvases, HEIGHT, WIDTH)."""
    global _drawer
    _drawer = drawer
    with multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
        return torch.cat([torch.from_numpy(chunk) for chunk in pool.imap(_chunk, range(-(-count // CHUNK)))])


def _sometimes(count: int, *shape: int) -> Tensor:
    """Normal noise (count, *shape), of which every other item on average is zero."""
    chosen = torch.rand(count, *[1] * len(shape), device=DEVICE) < 0.5
    return torch.randn(count, *shape, device=DEVICE) * chosen


def varied(episodes: Tensor) -> Tensor:
    """Stored episodes as canvases (N, 1, HEIGHT, WIDTH). Mirrors and warps shared by one make it a new writer's."""
    count = len(episodes)
    mirrors = torch.randint(2, (count, 2), device=DEVICE) * 2 - 1
    scales = mirrors * (STRETCH * _sometimes(count, 2)).exp()
    affine = functional.pad(torch.diag_embed(scales), (0, 1))
    grid = functional.affine_grid(affine, [count, 1, HEIGHT, WIDTH], align_corners=False)
    warp = functional.interpolate(WARP * _sometimes(count, 2, 3, 6), (HEIGHT, WIDTH), mode="bicubic")
    warp[:, 0] *= HEIGHT / WIDTH
    grid += warp.permute(0, 2, 3, 1)
    canvases = functional.grid_sample(episodes / LEVELS, grid, "bicubic", align_corners=False)
    return canvases.clamp(min=0).view(-1, 1, HEIGHT, WIDTH)
