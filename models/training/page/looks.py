"""Fit the logistic regression that tells a lifted signature from other handwriting."""

import numpy as np
from numpy.random import Generator

from edge.arrays import Array, Grey
from edge.features.ink import harden
from edge.judges.signature.looks import looks_of
from edge.judges.signature.traits import traits_of
from models.training.page.materials import Materials
from models.training.page.pictures import stacked
from models.training.page.sheet import Field, Sheet

DPI = 300
SAMPLES = 4000
WEIGHT_DECAY = 40
NEWTON_STEPS = 12


def _sample(materials: Materials, rng: Generator, is_signature: bool) -> Grey:
    sheet = Sheet(materials, rng, DPI, (0.1, 0.1))
    if is_signature:
        return sheet.sign(Field(0, 0, 3, rng.uniform(0.25, 0.6)), plainly=0).dark
    if sheet.chance(0.06):  # initials
        return sheet.signature(rng.uniform(0.25, 0.5), rng.uniform(0.2, 0.33))
    sheet.hand_size = rng.uniform(0.55, 1.35)
    dark = sheet.phrase(rng.uniform(0.6, 3.5), figures=sheet.chance(0.12))
    if sheet.chance(0.15):  # two rows that were taken for one writing
        return stacked([dark, sheet.phrase(rng.uniform(0.6, 3))], rng)
    return dark


def logistic(features: Array, labels: Array, decay: float) -> Array:
    """Weights for features whose last column is 1. The decay works on standardised ones."""
    mean = np.r_[features[:, :-1].mean(0), 0]
    scale = np.r_[features[:, :-1].std(0) + 1e-6, 1]
    standard = (features - mean) / scale
    weights = np.zeros(len(mean))
    for _ in range(NEWTON_STEPS):
        chances = 1 / (1 + np.exp(-standard @ weights))
        curvature = standard.T * (chances * (1 - chances)) @ standard + decay * np.eye(len(weights))
        weights += np.linalg.solve(curvature, standard.T @ (labels - chances) - decay * weights)
    weights /= scale
    weights[-1] -= weights @ mean
    return weights.astype(np.float32)


def fit_looks(materials: Materials, rng: Generator) -> Array:
    labels = np.arange(SAMPLES) % 2 == 0
    inks = (harden(np.pad(_sample(materials, rng, label), 4) / np.float32(235)) for label in labels.tolist())
    features = np.array([looks_of(ink, DPI, traits_of(ink, DPI)) for ink in inks])
    return logistic(features, labels, WEIGHT_DECAY)
