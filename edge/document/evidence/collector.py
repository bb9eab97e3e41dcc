"""What a reviewer gets of a document: every page, and every signature or field with what it was compared with.

The pictures are plain. The console adds boxes, names and odds as text.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import NamedTuple

import cv2

from edge.arrays import Array, Box
from edge.document.decide import Severity, deciding_finding, outcome_of, repeated_verdict, severity_of, text_of
from edge.document.evidence.explanation import sample_of
from edge.document.evidence.reference_choice import ReferenceChoice, could_be_reference
from edge.document.findings import Circumstances, Finding, PageFindings, Reason
from edge.document.records import Records
from edge.judges.picture import fitted
from edge.judges.signature import explanation
from edge.page.sheet import Page, Zone
from edge.store.documents import LARGEST_EVIDENCE, FindingVerdict, Picture, Role

log = logging.getLogger(__name__)

PAGE_PX = 1754  # the long side: A4 at 150 dpi
REDUCED_PAGE_PX = 1170  # A4 at 100 dpi, where ordinary print can still be read
QUALITY = 50  # JPEG's, from 1 to 100
REDUCED_QUALITIES = (25, 12, 5)  # the first at which a page is small enough is taken
LARGEST_REDUCED_PAGE = 150_000  # bytes; dense small print takes 125 kB
FINE_PAGES_BYTES = 1_400_000  # of a document's pages together; later ones are reduced, unless they fail
FINE_FAILED_PAGES_BYTES = 2 * FINE_PAGES_BYTES
ROOM_PER_PAGE = 50_000  # bytes for other pictures, beyond one message; a signature and its comparisons take about 30 kB
REFERENCES_SENT = 3  # for each signature
ZONE_DECIMALS = 4  # of a share of the page


class Need(IntEnum):
    """Where there is no room for all pictures of writing, those with the highest number go first."""

    WRITING = 0
    ABOUT_A_FAILURE = 1
    COMPARISON = 2


class Rank(NamedTuple):
    """How much a picture is needed. Ranks compare in order, and the highest is dropped first."""

    need: Need
    severity: Severity


def _rank(need: Need, about: Finding) -> Rank:
    severity = severity_of(about)
    if severity < Severity.MATCH:
        need = min(need, Need.ABOUT_A_FAILURE)
    return Rank(need, severity)


@dataclass
class _Kept:
    picture: Picture
    rank: Rank


class _Undrawn(NamedTuple):
    """A picture that is still to be drawn. It holds on to its page or its finding's workings until then."""

    role: Role
    draw: Callable[[], bytes]
    page: int
    finding: int | None = None
    rank: Rank | None = None
    """None for a picture of a whole page, which is never dropped."""


def _encoded(pixels: Array, quality: int = QUALITY) -> bytes:
    """The RGB picture as a JPEG file. WebP is hardly smaller, and ten times slower."""
    is_short_of_room = quality < QUALITY
    options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, int(is_short_of_room)]
    _, file = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), options)
    return file.tobytes()


def _scaled(page: Page, longest_side: int) -> Array:
    side = min(longest_side, max(page.grey.shape))
    pixels = page.colour if page.colour is not None and max(page.colour.shape) >= side else page.grey
    return fitted(pixels, side, side)[0]


def _reduced_image(page: Page) -> bytes:
    pixels = _scaled(page, REDUCED_PAGE_PX)
    for quality in REDUCED_QUALITIES:
        image = _encoded(pixels, quality)
        if len(image) <= LARGEST_REDUCED_PAGE:
            break
    return image


def _zone(page: Page, box: Box) -> Zone:
    """From the file's own pixels to shares of the page."""
    page_width = page.grey.shape[1] * page.zoom[0]
    page_height = page.grey.shape[0] * page.zoom[1]
    x, y, width, height = box
    return (
        round(x / page_width, ZONE_DECIMALS),
        round(y / page_height, ZONE_DECIMALS),
        round(width / page_width, ZONE_DECIMALS),
        round(height / page_height, ZONE_DECIMALS),
    )


def _described(number: int, finding: Finding, page: Page) -> FindingVerdict:
    boxes = [finding.place.box] if finding.place else finding.boxes
    is_set_aside = finding.reason == Reason.SET_ASIDE and severity_of(finding) == Severity.NO_SAY
    return FindingVerdict(
        number=number,
        page=page.number,
        label=finding.place.field.label if finding.place else None,
        kind=finding.kind,
        verdict=None if is_set_aside else outcome_of(finding),
        log10_lr=finding.log10_lr,
        compared_with=finding.candidates[0].name if finding.candidates else None,
        reason=text_of(finding),
        repeat_of=repeated_verdict([finding]),
        zones=[_zone(page, box) for box in boxes],
    )


class EvidenceCollector:
    """Collects a document's findings and pictures, page by page. Their size grows no faster than the pages.

    `add` keeps the pictures that exist already, such as lifted writing and references, and only notes those that must
    be drawn. `draw` draws them, which may wait until the verdict is out. With `references_only`, no picture is kept
    but the writing that may become a reference.
    """

    def __init__(self, records: Records, *, references_only: bool = False) -> None:
        self._records = records
        self._references_only = references_only
        self._findings: list[FindingVerdict] = []
        self._choice = ReferenceChoice()
        self._pages: list[Picture] = []
        self._kept: list[_Kept] = []
        self._undrawn: list[_Undrawn] = []
        self._fine_bytes = 0
        self._room = LARGEST_EVIDENCE
        self._dropped_from: Rank | None = None

    def add(self, page: Page, found: PageFindings) -> None:
        """Take one page. Its findings must have their workings."""
        first_number = len(self._findings) + 1
        numbered = list(enumerate(found.findings, first_number))
        for number, finding in numbered:
            self._findings.append(_described(number, finding, page))
            self._choice.add(number, finding)
        self._room += ROOM_PER_PAGE
        try:
            if self._references_only:
                self._keep_possible_references(page, numbered)
            else:
                self._add_pictures(page, numbered)
        except Exception:  # the verdict stands without them
            log.exception("Cannot gather the evidence")
        self._drop_what_does_not_fit()

    def findings(self, circumstances: Circumstances) -> list[FindingVerdict]:
        """The findings of all pages, each with whether it may become a reference."""
        chosen = self._choice.chosen(circumstances)
        return [one.model_copy(update={"may_be_reference": one.number in chosen}) for one in self._findings]

    def undrawn_count(self) -> int:
        """How many pictures wait for `draw`."""
        return len(self._undrawn)

    def draw(self) -> None:
        """Draw the pictures that wait, and let go of their pages."""
        for undrawn in self._undrawn:
            try:
                picture = Picture(undrawn.role, undrawn.draw(), undrawn.page, undrawn.finding)
            except Exception:  # the verdict stands without it
                log.exception("Cannot draw the evidence")
                continue
            if undrawn.rank is None:
                self._pages.append(picture)
            else:
                self._kept.append(_Kept(picture, undrawn.rank))
        self._undrawn.clear()
        self._drop_what_does_not_fit()

    def take_pictures(self, circumstances: Circumstances) -> list[Picture]:
        """The pictures that are ready, and that no earlier call has returned."""
        pictures = [kept.picture for kept in self._kept]
        self._room -= sum(len(picture.image) for picture in pictures)
        pictures += self._pages
        self._kept = []
        self._pages = []
        if self._references_only:
            chosen = self._choice.chosen(circumstances)
            return [picture for picture in pictures if picture.finding in chosen]
        return pictures

    def _keep_possible_references(self, page: Page, numbered: Sequence[tuple[int, Finding]]) -> None:
        for number, finding in numbered:
            if finding.sample and could_be_reference(finding):
                self._keep(Picture("ink", finding.sample, page.number, number), Need.WRITING, finding)

    def _add_pictures(self, page: Page, numbered: Sequence[tuple[int, Finding]]) -> None:
        findings = [finding for _, finding in numbered]
        deciding = deciding_finding(findings)
        self._undrawn.append(_Undrawn("page", partial(self._page_image, page, deciding), page.number))
        for number, finding in numbered:
            sample = sample_of(findings) if finding is deciding else None
            if sample:
                self._keep(Picture("sample", sample, page.number, number), Need.WRITING, finding)
            elif finding.sample:
                self._keep(Picture("ink", finding.sample, page.number, number), Need.WRITING, finding)
            if self._has_room(Need.COMPARISON, finding):
                self._add_comparisons(page.number, number, finding)

    def _add_comparisons(self, page: int, number: int, finding: Finding) -> None:
        """The pictures that show what one finding was compared with, and how it differs."""

        def keep(role: Role, image: bytes) -> None:
            self._keep(Picture(role, image, page, number), Need.COMPARISON, finding)

        def draw_later(role: Role, draw: Callable[[], Array]) -> None:
            rank = _rank(Need.COMPARISON, finding)
            self._undrawn.append(_Undrawn(role, lambda: _encoded(draw()), page, number, rank))

        for doubt in finding.doubts:
            if doubt.original:
                keep("original", doubt.original)
        comparison = finding.workings.comparison
        if finding.workings.explain:
            draw_later("explanation", finding.workings.explain)
        elif comparison:
            references = explanation.nearest_references(comparison, self._records.signature_judge.gallery)
            for reference in references[:REFERENCES_SENT]:
                keep("reference", reference)
            draw_later("differences", partial(explanation.differences, comparison))
            if references:
                draw_later("overlay", partial(explanation.overlay, comparison, references[0]))

    def _page_image(self, page: Page, deciding: Finding) -> bytes:
        has_failed = severity_of(deciding) < Severity.MATCH
        allowance = FINE_FAILED_PAGES_BYTES if has_failed else FINE_PAGES_BYTES
        if self._fine_bytes < allowance:
            fine = _encoded(_scaled(page, PAGE_PX))
            self._fine_bytes += len(fine)
            if len(fine) <= LARGEST_EVIDENCE:
                return fine
        return _reduced_image(page)

    def _has_room(self, need: Need, about: Finding) -> bool:
        """Once pictures of some rank have been dropped, it is no use to draw more of them."""
        return self._dropped_from is None or _rank(need, about) < self._dropped_from

    def _keep(self, picture: Picture, need: Need, about: Finding) -> None:
        self._kept.append(_Kept(picture, _rank(need, about)))

    def _drop_what_does_not_fit(self) -> None:
        """The least needed go first. Pages are never dropped."""
        self._kept.sort(key=lambda kept: kept.rank)
        size = sum(len(kept.picture.image) for kept in self._kept)
        while size > self._room:
            dropped = self._kept.pop()
            size -= len(dropped.picture.image)
            self._dropped_from = min(dropped.rank, self._dropped_from or dropped.rank)
