"""Graded words for evidence. A value belongs to neighbouring grades by degrees that add up to 1."""

from collections.abc import Mapping

import numpy as np

# Each grade holds fully between two log10 ratios, and fades linearly into the next.
GRADES = {
    "almost certainly another hand": (-9, -3),
    "probably another hand": (-2.2, -1.6),
    "possibly another hand": (-1, -0.7),
    "undecided": (-0.2, 0.2),
    "possibly the same hand": (0.7, 1.3),
    "probably the same hand": (2, 2.4),
    "almost certainly the same hand": (3.2, 9),
}


def memberships(log10_lr: float) -> dict[str, float]:
    """The grades that apply, best first."""
    knots = np.ravel(list(GRADES.values()))
    degrees = {grade: float(np.interp(log10_lr, knots, np.repeat([g == grade for g in GRADES], 2))) for grade in GRADES}
    return {grade: degree for grade, degree in sorted(degrees.items(), key=lambda item: -item[1]) if degree > 0}


def in_words(log10_lr: float) -> str:
    grades = [(grade, degree) for grade, degree in memberships(log10_lr).items() if degree >= 0.05]
    words = grades[0][0] if len(grades) == 1 else " or ".join(f"{grade} ({degree:.1f})" for grade, degree in grades)
    return words.capitalize()


def remarks(unlikeness: Mapping[str, float]) -> str:
    """Names the traits that differ most. 0 is as alike as one hand's pages are, and 1 is beyond nearly all of them."""
    worst = sorted(unlikeness, key=lambda trait: -unlikeness[trait])[:3]
    clearly = [trait for trait in worst if unlikeness[trait] > 0.85]
    somewhat = [trait for trait in worst if 0.5 < unlikeness[trait] <= 0.85]
    parts = [
        f"{how} different: {', '.join(traits)}"
        for how, traits in (("Clearly", clearly), ("Somewhat", somewhat))
        if traits
    ]
    return ". ".join(parts)
