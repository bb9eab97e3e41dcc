"""Put the evidence on a writer into words."""

from collections.abc import Mapping

from edge.odds import graded_support

MOST_NAMED_TRAITS = 3
# Degrees of unlikeness above which a trait is named.
SOMEWHAT_DIFFERENT = 0.5
CLEARLY_DIFFERENT = 0.85


def in_words(log10_lr: float) -> str:
    """Return a sentence on how strongly these odds support the same hand or another."""
    return graded_support(log10_lr, if_for="the same hand", if_against="another hand")


def name_differences(unlikeness: Mapping[str, float]) -> str:
    """Return sentences that name the traits which differ most, or an empty string if none stands out.

    An unlikeness of 0 is as alike as one hand's pages are, and 1 is beyond nearly all of them.
    """
    worst = sorted(unlikeness, key=lambda trait: -unlikeness[trait])[:MOST_NAMED_TRAITS]
    clearly = [trait for trait in worst if unlikeness[trait] > CLEARLY_DIFFERENT]
    somewhat = [trait for trait in worst if SOMEWHAT_DIFFERENT < unlikeness[trait] <= CLEARLY_DIFFERENT]
    sentences = []
    if clearly:
        sentences.append(f"Clearly different: {', '.join(clearly)}")
    if somewhat:
        sentences.append(f"Somewhat different: {', '.join(somewhat)}")
    return ". ".join(sentences)
