"""The judge of banknotes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from edge.arrays import Array
from edge.errors import Refused
from edge.features.note_outline import find_outlines, frame, is_note_shaped, size_of
from edge.judges.banknote.explanation import draw_notes
from edge.judges.banknote.learnt import RECIPE, NoteLearner
from edge.judges.banknote.note import TEMPLATE_VERSION, Note
from edge.judges.banknote.recognition import NoteRecognition, recognise_note
from edge.judges.base import Judgement, PageJudge, Progress
from edge.judges.odds import ranked
from edge.page.sheet import Page
from edge.store.gallery import Template
from edge.store.people import People
from edge.verdict import Candidate, Outcome, Region, Verdict

MOST_NOTES = 6  # on one page
SHORTEST_REFERENCE = 160  # pixels along a note
ADVISED_REFERENCES = 10  # for each value
PATIENCE_S = 45  # for learning that a page waits on; its worker is given up on after two minutes


@dataclass(frozen=True)
class _NotesFound:
    """What a page holds, and what follows from it."""

    outcome: Outcome
    reason: str
    outlines: list[Array]
    recognitions: Sequence[NoteRecognition] = ()


class BanknoteJudge(PageJudge):
    """Names the value of the notes on a page. An enrolled "person" is a value, and a claim is one too."""

    kind = "banknote"

    def __init__(self, people: People) -> None:
        super().__init__(people)
        self._learner = NoteLearner(self.gallery)

    def template_version(self) -> str:
        """Return the version of the keypoints' format."""
        return TEMPLATE_VERSION

    def version(self) -> str:
        """Return the recipe's version and that of this desk's ANFIS, which is learnt first if that is due."""
        learnt = self._learner.current(patience_s=PATIENCE_S)
        return f"{RECIPE}.{learnt.anfis.version}" if learnt else RECIPE

    def template(self, image: bytes) -> Template:
        """Return the keypoints of a reference."""
        return Note.from_file(image).template()

    def references(self, page: Page, name: str) -> list[bytes]:
        """Return each note on the page as a small JPEG file. Raises Refused unless all things on it are fit."""
        picture = _picture_of(page)
        outlines = find_outlines(picture)
        if outlines is None:
            outlines = [frame(picture)]
        if not outlines:
            raise Refused("The page is blank")
        if len(outlines) > MOST_NOTES or not all(is_note_shaped(outline) for outline in outlines):
            raise Refused("This is not shaped like a note: crop the photo, or lay whole notes apart on a plain ground")
        if any(max(size_of(outline)) < SHORTEST_REFERENCE for outline in outlines):
            raise Refused(f"The note is under {SHORTEST_REFERENCE} pixels long: scan it at a higher resolution")
        notes = [Note.within(picture, outline) for outline in outlines]
        if not all(note.has_print for note in notes):
            raise Refused("There is too little print to know this note by")
        return [note.to_file() for note in notes]

    def advice(self, name: str) -> str:
        """Ask for more while the value has few references."""
        if len(self.gallery.templates(name)) >= ADVISED_REFERENCES:
            return ""
        return f"Enrol both sides of every series, in {ADVISED_REFERENCES} or more pictures of different notes."

    def finish_enrolment(self, progress: Progress) -> None:
        """Learn from the present references, without a time limit."""
        self._learner.current(progress)
        progress(1)

    def check(self, page: Page, claim: str | None) -> Judgement:
        """Name the value of the notes on a page, and hold it against the claimed value if there is one."""
        picture = _picture_of(page)
        found = self._find_notes(picture, claim)
        candidates = _candidates(found.recognitions)
        ratios = [candidate.log10_lr for candidate in candidates if claim is None or candidate.name == claim]
        verdict = Verdict(
            kind=self.kind,
            claim=claim,
            verdict=found.outcome,
            log10_lr=ratios[0] if ratios else None,
            reason=found.reason,
            candidates=candidates,
            regions=[_region(page, picture, outline) for outline in found.outlines],
        )
        judgement = Judgement(verdict, partial(draw_notes, picture, found.outlines, found.recognitions))
        if len(found.outlines) == 1:
            judgement.sample = lambda: Note.within(picture, found.outlines[0]).to_file()
        return judgement

    def _find_notes(self, picture: Array, claim: str | None) -> _NotesFound:
        things = find_outlines(picture)
        outlines = [frame(picture)] if things is None else things
        if not outlines:
            return _NotesFound("missing", "There is no note on the page", outlines)
        learnt = self._learner.current(patience_s=PATIENCE_S)
        if not learnt:
            return _NotesFound("unknown", "No banknotes are enrolled", outlines)
        if claim and claim not in learnt.album.values:
            return _NotesFound("unknown", f"{claim} is not an enrolled value", outlines)

        if things is None:
            recognitions = [recognise_note(picture, None, learnt, claim)]
        else:
            recognitions = [recognise_note(picture, outline, learnt, claim) for outline in things[:MOST_NOTES]]
        recognitions = _without_fragments(recognitions)
        outcome, reason = _decide(recognitions, len(outlines), claim)
        outlines = [
            recognition.whole_outline if recognition.best.verified else recognition.cut_outline
            for recognition in recognitions
        ]
        return _NotesFound(outcome, reason, outlines, recognitions)


def _picture_of(page: Page) -> Array:
    return page.grey if page.colour is None else page.colour


def _region(page: Page, picture: Array, outline: Array) -> Region:
    """Return the upright box around an outline in `picture`, in the pixels of the file."""
    page_size = np.array(page.grey.shape[::-1])
    on_page = (outline + 0.5) * page_size / picture.shape[1::-1]
    corners = on_page.clip(0, page_size).round().astype(int)
    left, top = corners.min(axis=0).tolist()
    right, bottom = corners.max(axis=0).tolist()
    return Region(box=page.in_file((left, top, right - left, bottom - top)))


def _without_fragments(recognitions: list[NoteRecognition]) -> list[NoteRecognition]:
    """Drop things that lie within a note that was recognised better: a pale or torn note can be found as several."""
    surest_first = sorted(recognitions, key=lambda recognition: (bool(recognition.doubt), -recognition.log10_lr))
    kept: list[NoteRecognition] = []
    for recognition in surest_first:
        centre = recognition.cut_outline.mean(axis=0).tolist()
        known_notes = [earlier.whole_outline for earlier in kept if earlier.best.verified]
        if not any(cv2.pointPolygonTest(outline, centre, measureDist=False) > 0 for outline in known_notes):
            kept.append(recognition)
    return kept


def _candidates(recognitions: Sequence[NoteRecognition]) -> list[Candidate]:
    """Return the candidates of the least sure note, which speaks for the page."""
    if not recognitions:
        return []
    weakest = min(recognitions, key=lambda recognition: recognition.log10_lr)
    return ranked({rating.comparison.value: rating.log10_lr for rating in weakest.ratings})


def _decide(recognitions: Sequence[NoteRecognition], things_found: int, claim: str | None) -> tuple[Outcome, str]:
    """Return the outcome for the whole page, and its reason."""
    if not any(recognition.best.verified for recognition in recognitions):
        return "unknown", "This is like no enrolled note"
    if things_found > MOST_NOTES:
        return "review", f"There are more than {MOST_NOTES} things on the page"

    count = len(recognitions)
    doubts = [recognition.doubt for recognition in recognitions if recognition.doubt]
    names = ["one not recognised" if recognition.doubt else recognition.best.value for recognition in recognitions]
    if count > 1 and (doubts or len(set(names)) > 1):
        return "review", f"There are {count} things on the page: {', '.join(names)}"
    best = recognitions[0].best
    if doubts:
        return "review", f"It looks most like {best.value}, but {doubts[0]}"
    if claim and claim != best.value:
        return "suspect", f"The note is {best.value}, not {claim}"
    if count > 1:
        return "match", f"All {count} notes are {best.value}"
    return "match", f"The note is {best.value}: {best.alignment.inliers} keypoints fit an enrolled one"
