"""The banknote judge."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from edge.arrays import Array
from edge.errors import Refused
from edge.features.note_outline import cut, find_outlines, frame, is_note_shaped, lying, sides
from edge.judges.banknote.drawing import draw_readings
from edge.judges.banknote.learnt import RECIPE, LearntStore
from edge.judges.banknote.note import PIXELS, TEMPLATE_VERSION, Note
from edge.judges.banknote.reading import NoteRecognition, read
from edge.judges.base import Judgement, PageJudge, Progress
from edge.judges.odds import ranked
from edge.page.sheet import Page
from edge.store.gallery import Template
from edge.store.people import People
from edge.verdict import Outcome, Region, Verdict

MOST_NOTES = 6
_NARROWEST = 160  # pixels along a reference
_ENOUGH_REFERENCES = 10
_PATIENCE_S = 45  # for learning that a page waits on; its worker is given up on after two minutes


class BanknoteJudge(PageJudge):
    kind = "banknote"

    def __init__(self, people: People) -> None:
        super().__init__(people)
        self._learnt = LearntStore(self.gallery)

    def template_version(self) -> str:
        return TEMPLATE_VERSION

    def version(self) -> str:
        learnt = self._learnt.current(patience_s=_PATIENCE_S)
        return f"{RECIPE}.{learnt.anfis.version}" if learnt else RECIPE

    def template(self, image: bytes) -> Template:
        return Note.from_file(image).template()

    def references(self, page: Page, name: str) -> list[bytes]:
        picture = _picture(page)
        outlines = find_outlines(picture)
        if outlines is None:
            outlines = [lying(frame(picture))]
        if not outlines:
            raise Refused("The page is blank")
        if len(outlines) > MOST_NOTES or not all(map(is_note_shaped, outlines)):
            raise Refused("This is not shaped like a note: crop the photo, or lay whole notes apart on a plain ground")
        if min(sides(outline)[0] for outline in outlines) < _NARROWEST:
            raise Refused(f"The note is under {_NARROWEST} pixels long: scan it at a higher resolution")
        notes = [Note(cut(picture, outline, PIXELS)[0]) for outline in outlines]
        if not all(note.has_print for note in notes):
            raise Refused("There is too little print to know this note by")
        return [note.to_file() for note in notes]

    def advice(self, name: str) -> str:
        if len(self.gallery.templates(name)) >= _ENOUGH_REFERENCES:
            return ""
        return f"Enrol both sides of every series, in {_ENOUGH_REFERENCES} or more pictures of different notes."

    def finish_enrolment(self, progress: Progress) -> None:
        self._learnt.current(progress)
        progress(1)

    def check(self, page: Page, claim: str | None) -> Judgement:
        picture = _picture(page)
        found = find_outlines(picture)
        outlines, readings = [frame(picture)] if found is None else found, list[NoteRecognition]()
        outcome: Outcome
        if not outlines:
            outcome, reason = "missing", "There is no note on the page"
        elif not (learnt := self._learnt.current(patience_s=_PATIENCE_S)):
            outcome, reason = "unknown", "No banknotes are enrolled"
        elif claim and claim not in learnt.album.values:
            outcome, reason = "unknown", f"{claim} is not an enrolled value"
        else:
            cuts: Sequence[Array | None] = [None] if found is None else found[:MOST_NOTES]
            readings = _apart([read(picture, outline, learnt, claim) for outline in cuts])
            outcome, reason = _decide(readings, claim)
            if len(outlines) > MOST_NOTES and outcome != "unknown":
                outcome, reason = "review", f"There are more than {MOST_NOTES} things on the page"
            outlines = [r.whole_outline if r.best.verified else r.outline for r in readings]
        # The weakest note speaks for the page.
        weakest = min(readings, key=lambda reading: reading.ranked[0][0], default=None)
        candidates = ranked({c.value: odds for odds, c in weakest.ranked} if weakest else {})
        verdict = Verdict(
            kind=self.kind,
            claim=claim,
            verdict=outcome,
            log10_lr=next((c.log10_lr for c in candidates if claim in (None, c.name)), None),
            reason=reason,
            candidates=candidates,
            regions=[_region(page, picture, outline) for outline in outlines],
        )
        sample = partial(_sample, picture, outlines[0]) if len(outlines) == 1 else None
        return Judgement(verdict, partial(draw_readings, picture, outlines, readings), sample)


def _picture(page: Page) -> Array:
    return page.grey if page.colour is None else page.colour


def _sample(picture: Array, outline: Array) -> bytes:
    return Note(cut(picture, lying(outline), PIXELS)[0]).to_file()


def _region(page: Page, picture: Array, outline: Array) -> Region:
    size = np.array(page.grey.shape[::-1])
    corners = ((outline + 0.5) * size / picture.shape[1::-1]).clip(0, size).round().astype(int)
    (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    return Region(box=page.in_file((left, top, right - left, bottom - top)))


def _apart(readings: list[NoteRecognition]) -> list[NoteRecognition]:
    """Without those that lie within a note already read: a pale or torn note can be found as several things."""
    kept: list[NoteRecognition] = []
    for reading in sorted(readings, key=lambda reading: (bool(reading.doubt), -reading.ranked[0][0])):
        centre = reading.outline.mean(axis=0).tolist()
        if not any(k.best.verified and cv2.pointPolygonTest(k.whole_outline, centre, False) > 0 for k in kept):
            kept.append(reading)
    return kept


def _decide(readings: Sequence[NoteRecognition], claim: str | None) -> tuple[Outcome, str]:
    if not any(reading.best.verified for reading in readings):
        return "unknown", "This is like no enrolled note"
    named = [reading.best.value if not reading.doubt else "one not recognised" for reading in readings]
    doubtful = next((reading for reading in readings if reading.doubt), None)
    if len(readings) > 1 and (doubtful or len(set(named)) > 1):
        return "review", f"There are {len(readings)} things on the page: {', '.join(named)}"
    best = readings[0].best
    if doubtful:
        return "review", f"It looks most like {best.value}, but {doubtful.doubt}"
    if claim and claim != best.value:
        return "suspect", f"The note is {best.value}, not {claim}"
    if len(readings) > 1:
        return "match", f"All {len(readings)} notes are {best.value}"
    return "match", f"The note is {best.value}: {best.alignment.inliers} keypoints fit an enrolled one"
