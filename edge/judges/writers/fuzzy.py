"""Graded words for the evidence on a writer."""

from collections.abc import Mapping

from edge.odds import graded_support


def in_words(log10_lr: float) -> str:
    """How strongly these odds support the same hand or another, as a sentence."""
    return graded_support(log10_lr, if_for="the same hand", if_against="another hand")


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
