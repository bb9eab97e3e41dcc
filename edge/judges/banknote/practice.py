"""Make training data for the ANFIS: enrolled notes, roughly handled, each judged without its own reference."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from edge.arrays import Array
from edge.judges.banknote.album import Album
from edge.judges.banknote.evidence import NoteComparison, anfis_inputs
from edge.judges.banknote.note import Note
from edge.judges.banknote.wear import sibling, worn

SIBLING_EVERY = 6  # exercises; the other odd ones are worn notes, and the even ones notes as they were enrolled
# One note is often photographed many times. Thinning the references takes most of its twins away too.
KEPT_SHARES = (0.25, 1)  # one is drawn for each exercise
FEWEST_KEPT = 12  # references of a value, on average


class Exercise(NamedTuple):
    """One note, compared with the album."""

    comparisons: list[NoteComparison]
    true_value: str | None
    """None for a note that is not enrolled."""


class PracticeRow(NamedTuple):
    """The ANFIS's inputs for one note and one value, and whether the note has that value."""

    inputs: Array
    is_true: bool


def exercises(album: Album, count: int, rng: Generator) -> Iterator[Exercise]:
    """Draw `count` enrolled notes, and compare each with the others."""
    _, value_numbers, value_sizes = np.unique(album.values, return_inverse=True, return_counts=True)
    references_of_value = value_sizes[value_numbers]
    chances = references_of_value**-0.5  # rare values get more than their share
    positions = rng.choice(len(chances), count, p=chances / chances.sum())
    for number, position in enumerate(positions.tolist()):
        note = album.load_note(position)
        value = str(album.values[position])
        draws = rng.random(len(chances))
        among = draws < np.maximum(rng.choice(KEPT_SHARES), FEWEST_KEPT / references_of_value)
        among[position] = False
        if (number + 1) % SIBLING_EVERY == 0:
            stranger = Note(worn(sibling(note.colour, rng), rng))
            yield Exercise(album.compare(stranger, among=among), true_value=None)
        elif number % 2:
            yield Exercise(album.compare(Note(worn(note.colour, rng)), value, among), value)
        else:
            note.keypoints = album.keypoints[position]  # spares finding them again
            yield Exercise(album.compare(note, value, among), value)


def practice_rows(exercise: Exercise) -> list[PracticeRow]:
    """Return the rows of an exercise: as if the note's value had never been enrolled, and as it was judged."""
    comparisons, true_value = exercise
    of_other_values = [comparison for comparison in comparisons if comparison.value != true_value]
    rows = [PracticeRow(inputs, is_true=False) for inputs in anfis_inputs(of_other_values)]
    # A side or a series that was enrolled only once has nothing left to be recognised by.
    if any(comparison.value == true_value and comparison.verified for comparison in comparisons):
        for inputs, comparison in zip(anfis_inputs(comparisons), comparisons, strict=True):
            rows.append(PracticeRow(inputs, is_true=comparison.value == true_value))
    return rows
