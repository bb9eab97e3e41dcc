"""The picture behind a banknote verdict."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.arrays import Array, Colour
from edge.judges.banknote.evidence import laid_over
from edge.judges.banknote.reading import NoteRecognition
from edge.judges.picture import BLUE, RED, Panel, fitted, side_by_side


def draw_readings(picture: Array, outlines: Sequence[Array], readings: Sequence[NoteRecognition]) -> Colour:
    """The page with what was found; beside it each note, its nearest reference and the print that differs."""
    page, zoom = fitted(picture, 420, 590)
    cv2.polylines(page, [(outline * zoom).round().astype(np.int32) for outline in outlines], True, BLUE, 2)
    columns = [[(caption, fitted(panel, 360, 260)[0]) for caption, panel in _panels(r)] for r in readings]
    return side_by_side([[("Page", page)], *columns])


def _panels(reading: NoteRecognition) -> list[Panel]:
    best = reading.best
    if not best.verified:
        return [("Like no enrolled note", reading.note.colour)]
    laid = laid_over(reading.note, best.reference, best.alignment)
    clash = cv2.resize(best.overlay.clash, laid.shape[1::-1])[..., None] * 0.7
    marked = cv2.cvtColor(laid, cv2.COLOR_RGB2GRAY)[..., None] * (1 - clash) + clash * RED
    return [
        ("This note", laid),
        ("Nearest reference", best.reference.colour),
        ("Red: the print differs", marked.astype(np.uint8)),
    ]
