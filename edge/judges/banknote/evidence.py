"""Compare a note with one reference, and put such comparisons as the inputs of the ANFIS."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge.arrays import Array, Colour
from edge.features.keypoints import KeypointFit
from edge.features.note_features import COLOUR_FEATURES, FEATURE_COUNT, ten_features
from edge.features.overlay import Overlay, overlay
from edge.judges.banknote.note import Note

# What two unrelated notes may show.
CHANCE_INLIERS = 5
CHANCE_AGREEMENT = 0.15
# What shows that two notes share some print.
VERIFYING_INLIERS = 8
VERIFYING_AGREEMENT = 0.3

MOST_LEAD = 0.25  # a clear lead is no better than a fair one: it only says that no like value is enrolled

# How far each of the ten features typically lies apart between two photos of banknotes.
USUAL_GAPS = np.array([0.1, 0.1, 0.1, 0.02, 0.007, 0.007, 0.12, 0.12, 0.12, 0.06], np.float32)

# The inputs of the ANFIS, in order. The gaps in the ten features follow them.
PRINT_INPUTS = ("inliers", "agreement", "worst part", "best part", "coverage", "lead in agreement", "lead in inliers")


@dataclass(frozen=True)
class NoteComparison:
    """A note against one reference."""

    value: str
    """The name that the reference is enrolled under."""
    reference: Note
    alignment: KeypointFit
    overlay: Overlay
    gaps: Array
    """For each of the ten features, from -0.5 (alike) to 0.5; 0 where a grey picture cannot tell."""

    @property
    def verified(self) -> bool:
        """Whether the two share more print than chance would give."""
        return self.alignment.inliers >= VERIFYING_INLIERS and self.overlay.agreement >= VERIFYING_AGREEMENT


def laid_over(note: Note, reference: Note, alignment: KeypointFit) -> Colour:
    """Return the note, turned and scaled to lie as the reference does."""
    return cv2.warpPerspective(
        note.colour,
        alignment.matrix,
        reference.grey.shape[::-1],
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )


def compare_aligned(note: Note, value: str, reference: Note, alignment: KeypointFit) -> NoteComparison:
    """Compare the print and the ten features of a note with those of a reference of `value`."""
    differences = ten_features(laid_over(note, reference, alignment)) - ten_features(reference.colour)
    gaps = np.tanh(np.abs(differences) / (2 * USUAL_GAPS)) - 0.5
    if note.is_grey or reference.is_grey:
        gaps[:COLOUR_FEATURES] = 0
    return NoteComparison(value, reference, alignment, overlay(note.relief, reference.relief, alignment.matrix), gaps)


def _inlier_score(inliers: int) -> float:
    """Bring a count of inliers to about the range of a correlation."""
    return float(np.log(inliers + CHANCE_INLIERS) / 4)


def anfis_inputs(comparisons: Sequence[NoteComparison]) -> Array:
    """Return float32 (values, 17), given one comparison for each value: PRINT_INPUTS, and then the ten gaps."""
    rows = []
    for own in comparisons:
        rivals = [other for other in comparisons if other is not own]
        rival_agreement = max([CHANCE_AGREEMENT, *(rival.overlay.agreement for rival in rivals)])
        rival_inliers = max([CHANCE_INLIERS, *(rival.alignment.inliers for rival in rivals)])
        inlier_score = _inlier_score(own.alignment.inliers)
        of_print = {
            "inliers": inlier_score,
            "agreement": own.overlay.agreement,
            "worst part": own.overlay.worst_part,
            "best part": own.overlay.best_part,
            "coverage": own.overlay.coverage,
            "lead in agreement": min(own.overlay.agreement - rival_agreement, MOST_LEAD),
            "lead in inliers": min(inlier_score - _inlier_score(rival_inliers), MOST_LEAD),
        }
        rows.append([*(of_print[name] for name in PRINT_INPUTS), *own.gaps])
    return np.array(rows, np.float32).reshape(-1, len(PRINT_INPUTS) + FEATURE_COUNT)
