"""A genetic algorithm over real numbers."""

from collections.abc import Callable

import numpy as np

from edge.arrays import Array


def genetic_algorithm(
    cost: Callable[[Array], float], population: Array, rounds: int, rng: np.random.Generator
) -> Array:
    """The cheapest chromosome bred from the rows of `population`: tournaments, blend crossover and mutation."""
    count, spread = len(population), population.std(axis=0)
    costs = np.array([cost(chromosome) for chromosome in population])
    for _ in range(rounds):
        one, other = rng.integers(count, size=(2, 2, count))
        mothers, fathers = population[np.where(costs[one] < costs[other], one, other)]
        children = mothers + rng.uniform(-0.25, 1.25, mothers.shape) * (fathers - mothers)
        children += (rng.random(children.shape) < 0.1) * rng.normal(0, spread, children.shape)
        # Parents compete with their children, so the best is never lost.
        population, costs = np.vstack([population, children]), np.r_[costs, [cost(child) for child in children]]
        fittest = np.argsort(costs, kind="stable")[:count]
        population, costs = population[fittest], costs[fittest]
    best: Array = population[costs.argmin()]
    return best
