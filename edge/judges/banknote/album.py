"""Search the enrolled notes for the references that a questioned note is most like."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Mask
from edge.features.keypoint_index import KeypointIndex
from edge.features.keypoints import KeypointFit, align, with_perspective
from edge.features.note_outline import frame
from edge.judges.banknote.evidence import CHANCE_INLIERS, NoteComparison, compare_aligned
from edge.judges.banknote.note import Note

ALIGNED_BY_RANK = (3, 2, 2)  # references that are aligned for the values with most votes
MOST_VALUES = len(ALIGNED_BY_RANK)  # that are compared, beside a claimed one
WIDER_SEARCH = 14  # references that are aligned if none of those fits surely
MOST_OVERLAID = 3  # references of one value
SURE_INLIERS = 14
SURE_AGREEMENT = 0.7


class _AlignedReference(NamedTuple):
    position: int
    alignment: KeypointFit | None

    @property
    def inliers(self) -> int:
        return self.alignment.inliers if self.alignment else 0


@dataclass(frozen=True)
class Album:
    """The enrolled notes, each known by its position."""

    values: Array
    """The name that each is enrolled under."""
    keypoints: Sequence[Array]
    index: KeypointIndex
    load_note: Callable[[int], Note]

    def compare(self, note: Note, also: str | None = None, among: Mask | None = None) -> list[NoteComparison]:
        """Compare a note with the best reference of each of the likeliest few values, and of the value `also`.

        If `among` is given, only the references that are set in it are used.
        """
        groups = self._likeliest_values(self._align_likeliest(note, also, among), also)
        comparisons = [self._compare_with(note, group[0]) for group in groups]
        if any(comparison.overlay.agreement >= SURE_AGREEMENT for comparison in comparisons):
            return comparisons

        # The fault may be the reference's, so every value gets another go.
        for rank, group in enumerate(groups):
            for aligned in group[1:MOST_OVERLAID]:
                if aligned.inliers < SURE_INLIERS:
                    continue
                other = self._compare_with(note, aligned)
                if other.overlay.agreement > comparisons[rank].overlay.agreement:
                    comparisons[rank] = other
        return comparisons

    def _by_votes(self, note: Note, among: Mask | None, probes: int) -> Array:
        """Return the positions of the references, those with most votes first."""
        positions = np.argsort(-self.index.votes(note.keypoints, probes), kind="stable")
        return positions if among is None else positions[among[positions]]

    def _align(self, note: Note, positions: list[int]) -> list[_AlignedReference]:
        return [_AlignedReference(position, align(note.keypoints, self.keypoints[position])) for position in positions]

    def _align_likeliest(self, note: Note, also: str | None, among: Mask | None) -> list[_AlignedReference]:
        positions = self._by_votes(note, among, probes=1)
        values = self.values[positions]
        likeliest_values = dict.fromkeys(values.tolist())
        counts = dict(zip(likeliest_values, ALIGNED_BY_RANK, strict=False))
        if also:
            counts.setdefault(also, ALIGNED_BY_RANK[-1])
        shortlist = []
        for value, count in counts.items():
            shortlist += positions[values == value][:count].tolist()
        aligned = self._align(note, shortlist)
        if any(reference.inliers >= SURE_INLIERS for reference in aligned):
            return aligned

        # A badly worn note gets few votes, so look further.
        wider = self._by_votes(note, among, probes=2)[:WIDER_SEARCH].tolist()
        return aligned + self._align(note, [position for position in wider if position not in shortlist])

    def _likeliest_values(self, aligned: list[_AlignedReference], also: str | None) -> list[list[_AlignedReference]]:
        """Group the references by value, best first, and keep the groups that are worth an overlay."""
        groups: dict[str, list[_AlignedReference]] = {}
        for reference in sorted(aligned, key=lambda reference: reference.inliers, reverse=True):
            value = str(self.values[reference.position])
            is_best = not groups
            if is_best or value == also or reference.inliers > CHANCE_INLIERS:
                groups.setdefault(value, []).append(reference)
        return [group for rank, (value, group) in enumerate(groups.items()) if rank < MOST_VALUES or value == also]

    def _compare_with(self, note: Note, aligned: _AlignedReference) -> NoteComparison:
        reference = self.load_note(aligned.position)
        if aligned.alignment:
            alignment = with_perspective(aligned.alignment, note.keypoints, self.keypoints[aligned.position])
        else:
            corner_to_corner = cv2.getPerspectiveTransform(frame(reference.grey), frame(note.grey))
            alignment = KeypointFit(corner_to_corner, inliers=0)
        return compare_aligned(note, str(self.values[aligned.position]), reference, alignment)
