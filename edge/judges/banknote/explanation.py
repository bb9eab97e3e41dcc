"""Draw the picture behind a banknote verdict."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.arrays import Array, Colour
from edge.judges.banknote.evidence import laid_over
from edge.judges.banknote.recognition import NoteRecognition
from edge.judges.picture import BLUE, PAGE_HEIGHT, PAGE_WIDTH, RED, Panel, fitted, side_by_side

NOTE_WIDTH = 360  # pixels
NOTE_HEIGHT = 260
CLASH_OPACITY = 0.7


def _panel(caption: str, note: Colour) -> Panel:
    picture, _ = fitted(note, NOTE_WIDTH, NOTE_HEIGHT)
    return caption, picture


def _panels(recognition: NoteRecognition) -> list[Panel]:
    best = recognition.best
    if not best.verified:
        return [_panel("Like no enrolled note", recognition.note.colour)]
    aligned = laid_over(recognition.note, best.reference, best.alignment)
    grey = cv2.cvtColor(aligned, cv2.COLOR_RGB2GRAY)
    redness = cv2.resize(best.overlay.clash, grey.shape[::-1])[..., None] * CLASH_OPACITY
    marked = grey[..., None] * (1 - redness) + redness * RED
    return [
        _panel("This note", aligned),
        _panel("Nearest reference", best.reference.colour),
        _panel("Red: the print differs", marked.astype(np.uint8)),
    ]


def draw_notes(picture: Array, outlines: Sequence[Array], recognitions: Sequence[NoteRecognition]) -> Colour:
    """Draw the page with the outlines, and beside it each note, its nearest reference and the print that differs."""
    page, zoom = fitted(picture, PAGE_WIDTH, PAGE_HEIGHT)
    polygons = [(outline * zoom).round().astype(np.int32) for outline in outlines]
    cv2.polylines(page, polygons, isClosed=True, color=BLUE, thickness=2)
    return side_by_side([[("Page", page)], *(_panels(recognition) for recognition in recognitions)])
