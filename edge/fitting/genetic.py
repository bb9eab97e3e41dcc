"""A genetic algorithm over real numbers."""

from collections.abc import Callable

import numpy as np

from edge.arrays import Array

BLEND_OVERSHOOT = 0.25  # how far a child's gene may lie beyond its parents', as a share of their difference
MUTATION_RATE = 0.1  # share of genes


def genetic_algorithm(
    cost: Callable[[Array], float], population: Array, rounds: int, rng: np.random.Generator
) -> Array:
    """Minimise `cost`, starting from the rows of `population`, and return the best row that was bred.

    Each round picks parents by tournaments of two, blends them, and mutates the children.
    """
    count = len(population)
    mutation_size = population.std(axis=0)
    costs = np.array([cost(chromosome) for chromosome in population])
    for _ in range(rounds):
        contenders, opponents = rng.integers(count, size=(2, 2, count))
        winners = np.where(costs[contenders] < costs[opponents], contenders, opponents)
        mothers, fathers = population[winners]
        blend = rng.uniform(-BLEND_OVERSHOOT, 1 + BLEND_OVERSHOOT, mothers.shape)
        children = mothers + blend * (fathers - mothers)
        mutated = rng.random(children.shape) < MUTATION_RATE
        children += mutated * rng.normal(0, mutation_size, children.shape)

        # Parents compete with their children, so the best is never lost.
        population = np.vstack([population, children])
        costs = np.append(costs, [cost(child) for child in children])
        fittest = np.argsort(costs, kind="stable")[:count]
        population = population[fittest]
        costs = costs[fittest]
    return population[costs.argmin()]
