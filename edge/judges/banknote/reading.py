"""Read one thing that lies on a page: which enrolled value it is, and how surely."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.arrays import Array
from edge.features.note_outline import cut, frame, is_note_shaped, lying, sides
from edge.inference import Network
from edge.judges.banknote.evidence import NoteComparison, anfis_inputs
from edge.judges.banknote.learnt import LearntNotes
from edge.judges.banknote.note import PIXELS, Note

MATCH_FROM = 1.0
"""The log10 likelihood ratio from which a value is named."""
_LEAD = 1.0
_LEAST_COVERAGE = 0.6
_BOUND = 4.0  # a few hundred practice notes cannot support more


@dataclass(frozen=True)
class NoteRecognition:
    note: Note
    placement: Array
    """(3, 3), from the note to the page's picture."""
    ranked: list[tuple[float, NoteComparison]]
    """Each value's log10 likelihood ratio, best first; never empty."""

    @property
    def best(self) -> NoteComparison:
        return self.ranked[0][1]

    @property
    def doubt(self) -> str:
        """Why the best value cannot be named; empty if it can."""
        odds = self.ranked[0][0]
        if not self.best.verified:
            return "its print is not that note's"
        if self.best.overlay.coverage < _LEAST_COVERAGE:
            return "too much of the note is missing or faded"
        if odds < MATCH_FROM:
            return "the print agrees only in part"
        if close := [rival.value for other, rival in self.ranked[1:] if odds - other < _LEAD]:
            return f"{close[0]} fits almost as well"
        return ""

    @property
    def outline(self) -> Array:
        """The corners on the page of what was cut out."""
        return cv2.perspectiveTransform(frame(self.note.grey)[None], self.placement)[0]

    @property
    def whole_outline(self) -> Array:
        """The corners on the page that the best reference would have."""
        to_page = self.placement @ self.best.alignment.matrix
        return cv2.perspectiveTransform(frame(self.best.reference.grey)[None], to_page)[0]


def read(picture: Array, outline: Array | None, learnt: LearntNotes, claim: str | None) -> NoteRecognition:
    """Without an outline, the note may be anywhere in the picture."""
    cluttered = outline is None and not is_note_shaped(frame(picture))
    corners = lying(frame(picture)) if outline is None else outline
    first = _read(picture, corners, 3 * PIXELS if cluttered else PIXELS, learnt, claim)
    if first.best.alignment.inliers < 8 or not (first.doubt or cluttered):
        return first
    # Where the cut was wrong (a torn or pale note, a busy table), the keypoints show the right one.
    whole = first.whole_outline
    astray = np.linalg.norm(whole[:, None] - corners, axis=2).min(axis=1).max()
    if astray < 0.12 * sides(whole)[0] or not cv2.isContourConvex(whole):
        return first
    second = _read(picture, whole, PIXELS, learnt, claim)
    return second if second.best.verified else first


def _read(picture: Array, corners: Array, pixels: int, learnt: LearntNotes, claim: str | None) -> NoteRecognition:
    cutting, placement = cut(picture, corners, pixels)
    note = Note(cutting)
    return NoteRecognition(note, placement, weigh(learnt.album.compare(note, claim), learnt.anfis))


def weigh(comparisons: list[NoteComparison], anfis: Network) -> list[tuple[float, NoteComparison]]:
    """Each with its log10 likelihood ratio, best first."""
    odds = anfis(anfis_inputs(comparisons))[0][:, 0] / np.log(10)
    # The ANFIS has met few notes that share next to nothing with a reference, and must not speak for one.
    odds = np.where([comparison.verified for comparison in comparisons], odds, -np.logaddexp(0, -odds))
    bounded = (_BOUND * np.tanh(odds / _BOUND)).tolist()
    return sorted(zip(bounded, comparisons, strict=True), key=lambda pair: -pair[0])
