"""Particle swarm optimisation."""

from collections.abc import Callable

import numpy as np

from edge.arrays import Array

INERTIA = 0.6  # share of its velocity that a particle keeps from round to round
PULL = 1.5  # greatest pull towards a best position, as a multiple of the distance to it


def particle_swarm(cost: Callable[[Array], float], population: Array, rounds: int, rng: np.random.Generator) -> Array:
    """Minimise `cost` with particles that start at the rows of `population`, and return the best position seen."""
    positions = population.copy()
    velocities = np.zeros_like(population)
    speed_limit = population.std(axis=0)
    best_positions = positions.copy()
    best_costs = np.array([cost(position) for position in positions])
    for _ in range(rounds):
        own_pull, swarm_pull = PULL * rng.random((2, *positions.shape))
        to_own_best = best_positions - positions
        to_swarm_best = best_positions[best_costs.argmin()] - positions
        velocities = INERTIA * velocities + own_pull * to_own_best + swarm_pull * to_swarm_best
        velocities = velocities.clip(-speed_limit, speed_limit)
        positions += velocities

        costs = np.array([cost(position) for position in positions])
        improved = costs < best_costs
        best_positions[improved] = positions[improved]
        best_costs[improved] = costs[improved]
    return best_positions[best_costs.argmin()]
