"""Practice for the ANFIS: enrolled notes, roughly handled, each judged without itself among the references."""

from collections.abc import Iterator

import cv2
import numpy as np

from edge.arrays import Array, Colour
from edge.judges.banknote.evidence import Album, NoteComparison, anfis_inputs
from edge.judges.banknote.note import Note

Rng = np.random.Generator


def _waves(shape: tuple[int, ...], cells: int, rng: Rng) -> Array:
    coarse = rng.standard_normal((cells, 2 * cells), np.float32)
    return cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC)


def worn(note: Colour, rng: Rng) -> Colour:
    """Crumpled, creased, faded and under another lamp; sometimes taped, torn or scanned in grey."""
    height, width = note.shape[:2]
    shift = np.dstack([_waves(note.shape, 3, rng), _waves(note.shape, 3, rng)]) * np.float32(
        rng.uniform(0, width / 200)
    )
    picture = cv2.remap(note, shift, None, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP, None, cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.3, 1.1) * width / 300).astype(np.float32)
    paper = np.percentile(picture[::8, ::8], 75, axis=(0, 1)).astype(np.float32)
    picture += (paper - picture) * np.float32(rng.uniform(0, 0.4))
    creases = np.zeros((height, width), np.float32)
    for _ in range(rng.integers(8)):
        top, bottom = (int(x) for x in rng.integers(width) + rng.integers(-width // 8, width // 8, 2))
        cv2.line(creases, (top, 0), (bottom, height), rng.uniform(-0.25, 0.15), max(width // 200, 1))
    light = 1 + cv2.blur(creases, (3, 3)) + 0.06 * _waves(note.shape, 2, rng) + 0.015 * _waves(note.shape, 24, rng)
    picture *= light[..., None] * (rng.uniform(0.7, 1.1) * rng.uniform(0.87, 1.13, 3)).astype(np.float32)
    if rng.random() < 0.3:
        left = rng.integers(width)
        tape = picture[:, left : left + width // 9]
        tape += (paper - tape) * np.float32(rng.uniform(0.3, 0.9))
    if rng.random() < 0.3:
        corner = rng.integers(2, size=2) * (width, height)
        reach = rng.uniform((0.1, 0.3), (0.35, 0.9)) * (width, height) * np.where(corner, -1, 1)
        cv2.fillConvexPoly(picture, (corner + np.vstack([[0, 0], np.diag(reach)])).astype(np.int32), (245, 245, 245))
    result = cv2.convertScaleAbs(np.maximum(picture, 0))
    return cv2.cvtColor(cv2.cvtColor(result, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB) if rng.random() < 0.15 else result


def sibling(note: Colour, rng: Rng) -> Colour:
    """Stands for a value of the same series that nobody enrolled: part of the print is kept, the rest is other."""
    choice = _waves(note.shape, 3, rng)
    kept = choice > np.quantile(choice[::4, ::4], rng.uniform(0.4, 0.65))
    return np.where(kept[..., None], note, note[::-1])


def exercises(album: Album, count: int, rng: Rng) -> Iterator[tuple[list[NoteComparison], str | None]]:
    """Comparisons, and the true value; None for a note that is not enrolled."""
    _, value_of, sizes = np.unique(album.values, return_inverse=True, return_counts=True)
    chances = sizes[value_of] ** -0.5  # rare values get more than their share
    for number, position in enumerate(rng.choice(len(chances), count, p=chances / chances.sum())):
        note, value = album.note(position), str(album.values[position])
        # One note is often photographed many times. Thinning the references takes most of its twins away too.
        among = rng.random(len(chances)) < np.maximum(rng.choice([0.25, 1]), 12 / sizes[value_of])
        among[position] = False
        if number % 6 == 5:
            yield album.compare(Note(worn(sibling(note.colour, rng), rng)), among=among), None
        elif number % 2:
            yield album.compare(Note(worn(note.colour, rng)), value, among), value
        else:
            note.keypoints = album.keypoints[position]
            yield album.compare(note, value, among), value


def labelled(comparisons: list[NoteComparison], value: str | None) -> Iterator[tuple[Array, bool]]:
    """Rows of inputs and their truth: as the note was judged, and as if its value had never been enrolled."""
    others = [comparison for comparison in comparisons if comparison.value != value]
    yield from ((row, False) for row in anfis_inputs(others))
    # A side or a series that was enrolled only once has nothing left to be recognised by.
    if any(comparison.value == value and comparison.verified for comparison in comparisons):
        yield from zip(anfis_inputs(comparisons), (c.value == value for c in comparisons), strict=True)
