"""The one scale of words for odds, which verdicts, reasons and the console's pages all use.

Odds are given as `log10_lr`, the base-10 logarithm of a likelihood ratio: 2 is 100 to 1 for, and -2 as much against.
"""

import math
from typing import NamedTuple


class Grade(NamedTuple):
    """One step of the scale: how much support odds give, for or against."""

    word: str
    start: float
    """The least absolute `log10_lr` that has this grade."""


NO_SUPPORT = "no"
SCALE = (
    Grade(NO_SUPPORT, -math.inf),
    Grade("weak", 0.3),
    Grade("moderate", 1),
    Grade("moderately strong", 2),
    Grade("strong", 3),
    Grade("very strong", 4),
)
FADE_WIDTH = 0.4  # in log10_lr: one grade fades into the next over this span, centred on the start of the next
LEAST_DEGREE_NAMED = 0.05  # a smaller one would be written as 0.0


def strength_in_words(log10_lr: float) -> str:
    """The grade of these odds and their direction, such as "moderate support against"."""
    reached = [grade for grade in SCALE if abs(log10_lr) >= grade.start]
    word = reached[-1].word
    if word == NO_SUPPORT:
        return "no support either way"
    direction = "for" if log10_lr > 0 else "against"
    return f"{word} support {direction}"


def memberships(log10_lr: float) -> dict[str, float]:
    """The scale as fuzzy sets: the degree to which these odds belong to each grade that applies, highest first.

    The degrees add up to 1. Two grades apply near the border between them, and one everywhere else.
    """
    degrees = {}
    in_higher_grades = 0.0
    for grade in reversed(SCALE):
        beyond_start = abs(log10_lr) - grade.start
        in_this_or_higher = min(max(0.5 + beyond_start / FADE_WIDTH, 0.0), 1.0)
        if in_this_or_higher > in_higher_grades:
            degrees[grade.word] = in_this_or_higher - in_higher_grades
        in_higher_grades = in_this_or_higher
    return dict(sorted(degrees.items(), key=lambda item: item[1], reverse=True))


def graded_support(log10_lr: float, if_for: str, if_against: str) -> str:
    """A sentence on what these odds support, which names both grades with their degrees where two apply.

    `if_for` and `if_against` name what positive and negative odds support. For example:
    "Moderate (0.7) or moderately strong (0.3) support for the same hand".
    """
    degrees = {word: degree for word, degree in memberships(log10_lr).items() if degree >= LEAST_DEGREE_NAMED}
    if list(degrees) == [NO_SUPPORT]:
        return "No support either way"
    if len(degrees) == 1:
        [grades] = degrees
    else:
        grades = " or ".join(f"{word} ({degree:.1f})" for word, degree in degrees.items())
    supported = if_for if log10_lr > 0 else if_against
    return f"{grades.capitalize()} support for {supported}"
