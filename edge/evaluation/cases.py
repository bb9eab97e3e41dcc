"""Labelled comparisons, drawn from writers' signatures, to fit or to measure the decision network."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from edge.arrays import Array, Mask
from edge.judges.signature.distances import pair
from edge.judges.signature.evidence import FEATURES, Profile
from edge.judges.signature.traits import Traits

GENUINE, FORGED, STRANGER = range(3)
STRANGERS_EACH = 3


class Specimen(NamedTuple):
    """One genuine signature."""

    enrolled: Traits
    questioned: Traits
    """The same as it is checked, which may be in another pen."""
    sitting: str = ""
    """Names the day on which it was given; empty if that is unknown."""


@dataclass
class Hand:
    """One writer's signatures, and forgeries of them."""

    genuine: list[Specimen] = field(default_factory=list)
    forged: list[Traits] = field(default_factory=list)

    @property
    def sittings(self) -> list[str]:
        """In the order in which they first appear."""
        return list(dict.fromkeys(specimen.sitting for specimen in self.genuine))


class Draw(NamedTuple):
    """How one set of references is taken."""

    references: int
    spanning: bool = False
    """From all sittings but one. Otherwise from as few as will do."""


@dataclass(frozen=True)
class Trials:
    """N comparisons of a questioned signature with a set of references."""

    features: Array  # (N, len(FEATURES))
    truth: Array  # GENUINE, FORGED or STRANGER
    writer: Array  # whose references, counted from 0
    references: Array  # how many
    later: Mask  # whether this writer's genuine signatures are from other sittings than the references

    def where(self, chosen: Mask) -> Trials:
        """The cases for which `chosen` is true."""
        return Trials(*(getattr(self, column.name)[chosen] for column in fields(self)))


def joined(parts: Sequence[Trials]) -> Trials:
    """All these cases, with the writers of each part kept apart."""
    columns = {column.name: [getattr(part, column.name) for part in parts] for column in fields(Trials)}
    firsts = np.cumsum([0, *(part.writer.max(initial=0) + 1 for part in parts[:-1])])
    columns["writer"] = [part.writer + first for part, first in zip(parts, firsts, strict=True)]
    return Trials(**{name: np.concatenate(arrays) for name, arrays in columns.items()})


def _split(hand: Hand, draw: Draw, rng: Generator) -> tuple[list[Specimen], list[Specimen]]:
    """References and honest questions. Where the writer has several sittings, none is on both sides."""
    specimens = [hand.genuine[index] for index in rng.permutation(len(hand.genuine))]
    sittings = [str(sitting) for sitting in rng.permutation(hand.sittings)]
    if len(sittings) < 2:
        return specimens[: draw.references], specimens[draw.references :]
    enrolled_from = [specimen for specimen in specimens if specimen.sitting != sittings[-1]]
    if not draw.spanning:
        enrolled_from.sort(key=lambda specimen: sittings.index(specimen.sitting))
    references = enrolled_from[: draw.references]
    used = {reference.sitting for reference in references}
    return references, [specimen for specimen in specimens if specimen.sitting not in used]


def draw_cases(hands: Sequence[Hand], draws: Iterable[Draw], seed: int = 0) -> Trials:
    """For each writer and draw: a set of references, and their other signatures, forgeries and strangers against it.

    A draw for which a writer has too few signatures is left out.
    """
    rng = np.random.default_rng(seed)
    draws = list(draws)
    rows = []
    for writer, hand in enumerate(hands):
        if not hand.genuine:
            continue
        pairer = cache(pair)
        others = [other for other in hands if other is not hand and other.genuine]
        strangers = [others[index].genuine[0].questioned for index in rng.permutation(len(others))[:STRANGERS_EACH]]
        for draw in draws:
            references, honest = _split(hand, draw, rng)
            if len(references) < draw.references or not honest:
                continue
            days = len({reference.sitting for reference in references})
            profile = Profile([reference.enrolled for reference in references], days, pairer)
            groups = {GENUINE: [one.questioned for one in honest], FORGED: hand.forged, STRANGER: strangers}
            for truth, signatures in groups.items():
                about = truth, writer, draw.references, len(hand.sittings) > 1
                rows += [(profile.evidence(signature)[0], *about) for signature in signatures]
    features = np.array([row[0] for row in rows], np.float32).reshape(-1, len(FEATURES))
    truths, writers, counts, later = np.array([row[1:] for row in rows], int).reshape(-1, 4).T
    return Trials(features, truths, writers, counts, later.astype(bool))
