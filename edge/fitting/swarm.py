"""Particle swarm optimisation."""

from collections.abc import Callable

import numpy as np

from edge.arrays import Array

_INERTIA, _PULL = 0.6, 1.5


def particle_swarm(cost: Callable[[Array], float], population: Array, rounds: int, rng: np.random.Generator) -> Array:
    """The cheapest place seen by particles that start at the rows of `population`."""
    places, speeds, fastest = population.copy(), np.zeros_like(population), population.std(axis=0)
    own_best, own_cost = places.copy(), np.array([cost(place) for place in places])
    for _ in range(rounds):
        to_own, to_swarm = _PULL * rng.random((2, *places.shape))
        speeds = _INERTIA * speeds + to_own * (own_best - places) + to_swarm * (own_best[own_cost.argmin()] - places)
        speeds = speeds.clip(-fastest, fastest)
        places += speeds
        costs = np.array([cost(place) for place in places])
        better = costs < own_cost
        own_best[better], own_cost[better] = places[better], costs[better]
    best: Array = own_best[own_cost.argmin()]
    return best
