"""Compare a note with the enrolled ones, and put the result as the inputs of the ANFIS."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge.arrays import Array, Colour, Mask
from edge.features.keypoint_index import KeypointIndex
from edge.features.keypoints import KeypointFit, align, with_perspective
from edge.features.note_features import ten_features
from edge.features.note_outline import frame
from edge.features.overlay import Overlay, overlay
from edge.judges.banknote.note import Note

_TRIES = (3, 2, 2)  # references aligned for each value, in the order of the values' votes
_SURE_INLIERS, _SURE_AGREEMENT = 14, 0.7
_FURTHER = 14
_USUAL_GAP = np.array([0.1, 0.1, 0.1, 0.02, 0.007, 0.007, 0.12, 0.12, 0.12, 0.06], np.float32)
"""How far each of the ten features typically lies apart between two photos of banknotes."""
_CHANCE_AGREEMENT, _CHANCE_INLIERS = 0.15, 5


@dataclass(frozen=True)
class NoteComparison:
    """A note against the reference of one value that fits it best."""

    value: str
    reference: Note
    alignment: KeypointFit
    overlay: Overlay
    gaps: Array
    """For each of the ten features, from -0.5 (alike) to 0.5; 0 where a grey picture cannot tell."""

    @property
    def verified(self) -> bool:
        """The two share more print than chance would give."""
        return self.alignment.inliers >= 8 and self.overlay.agreement >= 0.3


@dataclass(frozen=True)
class Album:
    """The enrolled notes, by position."""

    values: Array
    keypoints: Sequence[Array]
    index: KeypointIndex
    note: Callable[[int], Note]

    def compare(self, note: Note, also: str | None = None, among: Mask | None = None) -> list[NoteComparison]:
        """With the likeliest few values, and with `also`. `among` leaves references out."""
        ranked = self._ranked(note, among, probes=1)
        values = self.values[ranked]
        tries = dict(zip(dict.fromkeys(values.tolist()), _TRIES, strict=False))
        if also:
            tries.setdefault(also, _TRIES[-1])
        shortlist = [int(at) for value, count in tries.items() for at in ranked[values == value][:count]]
        aligned = {at: align(note.keypoints, self.keypoints[at]) for at in shortlist}

        def inliers(position: int) -> int:
            found = aligned[position]
            return found.inliers if found else 0

        if max(map(inliers, aligned), default=0) < _SURE_INLIERS:  # a badly worn note gets few votes: look further
            further = [at for at in self._ranked(note, among, probes=2)[:_FURTHER].tolist() if at not in aligned]
            aligned |= {at: align(note.keypoints, self.keypoints[at]) for at in further}
        fitting: dict[str, list[int]] = {}
        for position in sorted(aligned, key=inliers, reverse=True):
            value = str(self.values[position])
            if not fitting or value == also or inliers(position) > _CHANCE_INLIERS:
                fitting.setdefault(value, []).append(position)
        kept = [own for rank, (value, own) in enumerate(fitting.items()) if rank < len(_TRIES) or value == also]
        best = [self._with(note, own[0], aligned[own[0]]) for own in kept]
        if not any(comparison.overlay.agreement >= _SURE_AGREEMENT for comparison in best):
            for rank, own in enumerate(kept):  # the fault may be the reference's, so every value gets another go
                more = [self._with(note, at, aligned[at]) for at in own[1:3] if inliers(at) >= _SURE_INLIERS]
                best[rank] = max([best[rank], *more], key=lambda comparison: comparison.overlay.agreement)
        return best

    def _ranked(self, note: Note, among: Mask | None, probes: int) -> Array:
        ranked = np.argsort(-self.index.votes(note.keypoints, probes), kind="stable")
        return ranked if among is None else ranked[among[ranked]]

    def _with(self, note: Note, position: int, alignment: KeypointFit | None) -> NoteComparison:
        value, reference = str(self.values[position]), self.note(position)
        if alignment:
            alignment = with_perspective(alignment, note.keypoints, self.keypoints[position])
        else:
            alignment = KeypointFit(cv2.getPerspectiveTransform(frame(reference.grey), frame(note.grey)), 0)
        gaps = ten_features(laid_over(note, reference, alignment)) - ten_features(reference.colour)
        gaps = np.tanh(np.abs(gaps) / (2 * _USUAL_GAP)) - 0.5
        if note.is_grey or reference.is_grey:
            gaps[:9] = 0
        return NoteComparison(
            value, reference, alignment, overlay(note.relief, reference.relief, alignment.matrix), gaps
        )


def laid_over(note: Note, reference: Note, alignment: KeypointFit) -> Colour:
    """The note, turned and scaled to lie as the reference does."""
    size, flags = reference.grey.shape[::-1], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(note.colour, alignment.matrix, size, None, flags, cv2.BORDER_REPLICATE)


def anfis_inputs(comparisons: Sequence[NoteComparison]) -> Array:
    """float32 (values, 17). For each value: how well the print fits, its lead over the others, and the ten gaps."""
    rows = []
    for own in comparisons:
        rivals = [other for other in comparisons if other is not own]
        rival_agreement = max([_CHANCE_AGREEMENT, *(rival.overlay.agreement for rival in rivals)])
        rival_inliers = max([_CHANCE_INLIERS, *(rival.alignment.inliers for rival in rivals)])
        inliers, seen = np.log(own.alignment.inliers + 5) / 4, own.overlay
        # A clear lead is no better than a fair one: it only says that no like value is enrolled.
        leads = np.minimum([seen.agreement - rival_agreement, inliers - np.log(rival_inliers + 5) / 4], 0.25)
        rows.append([inliers, seen.agreement, seen.worst_part, seen.best_part, seen.coverage, *leads, *own.gaps])
    return np.array(rows, np.float32).reshape(-1, 17)
