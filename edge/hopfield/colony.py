"""An ant colony that picks each neuron's threshold from a small set."""

import cv2
import numpy as np

from edge.arrays import Array, Mask
from edge.hopfield.memory import Memory

CHOICES = np.array([-0.75, -0.5, -0.25, 0, 0.25], np.float32)
ANTS, ROUNDS, EVAPORATION = 5, 4, 0.5


def colony_thresholds(memory: Memory, cues: Array, targets: Array, free: Mask | bool, side: int) -> Array:
    """Thresholds (N,) under which the `cues` (S, N) settle deep in the wells of their `targets`.

    Each ant takes one threshold at every neuron, and leaves pheromone in inverse proportion to the energy at
    which the samples then settle. That energy is a sum over the neurons of a `side` x `side` grid, so each is
    credited with the part that arises around it: one figure for thousands of choices would teach nothing.
    """
    rng, neurons = np.random.default_rng(0), np.arange(cues.shape[1])
    pheromone = np.ones((len(CHOICES), len(neurons)), np.float32)
    # Ink is rare. Unweighted, the deepest state would be a blank.
    depth = np.where(targets > 0, np.float32(3), np.float32(1))
    for _ in range(ROUNDS):
        shares = np.cumsum(pheromone / pheromone.sum(0), axis=0)[:-1]
        paths = (rng.random((ANTS, 1, len(neurons)), np.float32) > shares).sum(1)
        pheromone *= 1 - EVAPORATION
        for path in paths:
            settled = memory.settle(cues, free, CHOICES[path], steps=2)
            energy = (depth * (1 - settled * targets)).mean(0).reshape(side, side)
            pheromone[path, neurons] += 1 / (cv2.GaussianBlur(energy, (3, 3), 0.5).ravel() + 0.1) ** 2
    return np.asarray(CHOICES[pheromone.argmax(0)])
