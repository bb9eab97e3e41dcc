"""Made-up hands that write lines of cursive text and rows of words, by the signers' pen-stroke model."""

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Array, Grey
from edge.synthetic.strokes import LETTERS, traced

MILLIMETRE = 300 / 25.4  # all lengths are in pixels
MARGIN = 60
FIRST_BASELINE = 130
LINE_PITCH = 150
ROW = ((5, 3, 7), (1, 0, 6), (8, 4, 2), (10, 9, 5))  # four words, as indices into LETTERS


class Writer:
    """A made-up person with their own form of each letter. Pictures are at 300 dpi."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        rng = np.random.default_rng([seed, 3])
        self._letters = [
            np.array(letter) * rng.uniform(0.75, 1.3, 2) + rng.normal(0, 0.2, (len(letter), 2)) for letter in LETTERS
        ]
        self._overlap = rng.uniform(0.16, 0.3)
        self._gap = rng.uniform(1.2, 2.6)  # between words, in letter widths
        width = rng.uniform(1.8, 3)  # of a letter, in millimetres
        height = rng.uniform(2, 3)
        self._shape = MILLIMETRE * np.array([[width, 0], [rng.uniform(-0.6, 1.5), -height]])

    def _word(self, letters: Array, rng: Generator) -> Array:
        """The pen's path in pixels, from x = 0 along the baseline y = 0."""
        points = [np.array([[0, 0.1]])]
        x = 0.0
        for index in letters:
            letter = self._letters[index]
            points.append(letter + rng.normal(0, 0.08, letter.shape) + [x, rng.normal(0, 0.06)])
            x += letter[:, 0].max() + 0.15
        path = traced(np.vstack([*points, [[x + 0.4, 0.4]]]), self._overlap, rng) @ self._shape
        return np.asarray(path - [path[:, 0].min(), 0])

    @staticmethod
    def _drawn(paths: list[Array], width: int, height: int, pen: int) -> Grey:
        sheet = np.full((height, width), 255, np.uint8)
        cv2.polylines(sheet, [(path * 16).astype(np.int32) for path in paths], False, 40, pen, cv2.LINE_AA, 4)
        return sheet

    def page(self, attempt: int, lines: int = 6, width: int = 2000, pen: int = 3) -> Grey:
        """Lines of text, different for each attempt."""
        rng = np.random.default_rng([self.seed, 4, attempt])
        paths = []
        for line in range(lines):
            x = float(MARGIN)
            while True:
                word = self._word(rng.integers(len(LETTERS), size=rng.integers(2, 7)), rng)
                if x + word.max() >= width - MARGIN:
                    break
                paths.append(word + np.array([x, FIRST_BASELINE + LINE_PITCH * line + rng.normal(0, 3)]))
                x += word[:, 0].max() + self._gap * self._shape[0, 0] * rng.uniform(0.8, 1.2)
        return self._drawn(paths, width, LINE_PITCH * lines + 80, pen)

    def row(self, attempt: int, words: tuple[tuple[int, ...], ...] = ROW, pitch: int = 330, pen: int = 3) -> Grey:
        """The same words each time, each in the middle of its own `pitch` pixels."""
        rng = np.random.default_rng([self.seed, 5, attempt])
        paths = [self._word(np.array(word), rng) for word in words]
        placed = [path + np.array([(at + 0.5) * pitch - path[:, 0].max() / 2, 150]) for at, path in enumerate(paths)]
        return self._drawn(placed, pitch * len(words), 260, pen)
