"""Recognise one thing that lies on a page: which enrolled value it is, and how surely."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array
from edge.features.note_outline import cut_out, frame, is_note_shaped, landscape, size_of
from edge.inference import Network
from edge.judges.banknote.evidence import VERIFYING_INLIERS, NoteComparison, anfis_inputs
from edge.judges.banknote.learnt import LearntNotes
from edge.judges.banknote.note import NOTE_PIXELS, Note

# In log10 likelihood ratios.
MATCH_FROM = 1.0  # a value is named from here on
LEAST_LEAD = 1.0  # over the next value
BOUND = 4.0  # a few hundred practice notes cannot support more

LEAST_COVERAGE = 0.6  # share of the reference's print
CLUTTERED_PIXELS = 3 * NOTE_PIXELS  # for a picture in which the note is only one thing among others
WRONG_CUT = 0.12  # note widths between a corner of the cut and where the keypoints put it


class RatedValue(NamedTuple):
    """The evidence for one value."""

    log10_lr: float
    comparison: NoteComparison


@dataclass(frozen=True)
class NoteRecognition:
    """A thing that was cut out of a page, and the values that it may have."""

    note: Note
    placement: Array
    """(3, 3), from the note to the page's picture."""
    ratings: list[RatedValue]
    """Best first; never empty."""

    @property
    def best(self) -> NoteComparison:
        """The comparison with the likeliest value."""
        return self.ratings[0].comparison

    @property
    def log10_lr(self) -> float:
        """The ratio of the likeliest value."""
        return self.ratings[0].log10_lr

    @property
    def doubt(self) -> str:
        """Why the likeliest value cannot be named; empty if it can."""
        if not self.best.verified:
            return "its print is not that note's"
        if self.best.overlay.coverage < LEAST_COVERAGE:
            return "too much of the note is missing or faded"
        if self.log10_lr < MATCH_FROM:
            return "the print agrees only in part"
        if len(self.ratings) > 1 and self.log10_lr - self.ratings[1].log10_lr < LEAST_LEAD:
            return f"{self.ratings[1].comparison.value} fits almost as well"
        return ""

    @property
    def cut_outline(self) -> Array:
        """The corners on the page of what was cut out."""
        return cv2.perspectiveTransform(frame(self.note.grey)[None], self.placement)[0]

    @property
    def whole_outline(self) -> Array:
        """The corners on the page that the best reference would have."""
        reference_to_page = self.placement @ self.best.alignment.matrix
        return cv2.perspectiveTransform(frame(self.best.reference.grey)[None], reference_to_page)[0]


def rate(comparisons: list[NoteComparison], anfis: Network) -> list[RatedValue]:
    """Give each compared value its log10 likelihood ratio, and return them best first."""
    (natural_logs,) = anfis(anfis_inputs(comparisons))
    ratios = natural_logs[:, 0] / np.log(10)
    # The ANFIS has met few notes that share next to nothing with a reference, and must not speak for one.
    capped_below_zero = -np.logaddexp(0, -ratios)
    ratios = np.where([comparison.verified for comparison in comparisons], ratios, capped_below_zero)
    bounded = (BOUND * np.tanh(ratios / BOUND)).tolist()
    ratings = [RatedValue(ratio, comparison) for ratio, comparison in zip(bounded, comparisons, strict=True)]
    return sorted(ratings, key=lambda rating: -rating.log10_lr)


def recognise_note(picture: Array, outline: Array | None, learnt: LearntNotes, claim: str | None) -> NoteRecognition:
    """Recognise the thing within an outline. Without one, the note may be anywhere in the picture."""

    def recognise_within(corners: Array, pixels: int) -> NoteRecognition:
        cut = cut_out(picture, corners, pixels)
        note = Note(cut.picture)
        return NoteRecognition(note, cut.placement, rate(learnt.album.compare(note, claim), learnt.anfis))

    cluttered = outline is None and not is_note_shaped(frame(picture))
    if outline is None:
        outline = landscape(frame(picture))
    first = recognise_within(outline, CLUTTERED_PIXELS if cluttered else NOTE_PIXELS)
    could_be_better = bool(first.doubt) or cluttered
    if not could_be_better or first.best.alignment.inliers < VERIFYING_INLIERS:
        return first

    # Where the cut was wrong (a torn or pale note, a busy table), the keypoints show the right one.
    whole = first.whole_outline
    to_nearest_corners = np.linalg.norm(whole[:, None] - outline, axis=2).min(axis=1)
    width, _ = size_of(whole)
    if to_nearest_corners.max() < WRONG_CUT * width or not cv2.isContourConvex(whole):
        return first
    second = recognise_within(whole, NOTE_PIXELS)
    return second if second.best.verified else first
