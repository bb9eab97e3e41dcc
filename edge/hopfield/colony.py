"""Ant colony optimisation of a Hopfield network's thresholds, after Tu and Yan."""

import cv2
import numpy as np

from edge.arrays import Array, Mask
from edge.hopfield.memory import Memory

CHOICES = np.array([-0.75, -0.5, -0.25, 0, 0.25], np.float32)  # thresholds that a neuron can take
ANTS = 5
ROUNDS = 4
EVAPORATION = 0.5  # share of the pheromone that is lost in each round
TRIAL_STEPS = 2  # updates of the network for each ant
INK_WEIGHT = 3  # times that of paper; ink is rare, so without this a blank would have the lowest energy
CREDIT_BLUR = 0.5  # neurons: standard deviation of the neighbourhood whose energy a choice is credited with
ENERGY_FLOOR = 0.1  # keeps the pheromone finite where recall is perfect


def colony_thresholds(memory: Memory, cues: Array, targets: Array, free: Mask | bool, side: int) -> Array:
    """Return thresholds (N,) under which the `cues` (S, N) settle close to their `targets` (S, N).

    Each ant picks one threshold for every neuron, and leaves the more pheromone, the lower the energy at which the
    cues then settle. That energy is a sum over the neurons of a `side` x `side` grid, so each choice is credited with
    the part that arises around its neuron: one figure for thousands of choices would teach nothing.
    """
    rng = np.random.default_rng(0)
    neurons = np.arange(cues.shape[1])
    pheromone = np.ones((len(CHOICES), len(neurons)), np.float32)
    weights = np.where(targets > 0, np.float32(INK_WEIGHT), np.float32(1))
    for _ in range(ROUNDS):
        # Each ant draws a choice for each neuron, in proportion to the pheromone.
        cumulative_shares = np.cumsum(pheromone / pheromone.sum(axis=0), axis=0)[:-1]
        draws = rng.random((ANTS, 1, len(neurons)), np.float32)
        paths = (draws > cumulative_shares).sum(axis=1)
        pheromone *= 1 - EVAPORATION
        for path in paths:
            settled = memory.settle(cues, free, CHOICES[path], steps=TRIAL_STEPS)
            energy = (weights * (1 - settled * targets)).mean(axis=0).reshape(side, side)
            local_energy = cv2.GaussianBlur(energy, (3, 3), CREDIT_BLUR).ravel()
            pheromone[path, neurons] += 1 / (local_energy + ENERGY_FLOOR) ** 2
    return np.asarray(CHOICES[pheromone.argmax(axis=0)])
