"""What a reviewer gets of a document: every page, and every signature or field with what it was compared with.

The pictures are plain. The console adds boxes, names and odds as text.
"""

import io
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

import cv2
from PIL import Image

from edge.arrays import Array, Box
from edge.document.decide import Severity, deciding_finding, outcome_of, severity_of, text_of
from edge.document.findings import Finding, PageFindings, Reason
from edge.document.pictures import sample_of
from edge.document.records import Records
from edge.judges.picture import fitted
from edge.judges.signature import explanation
from edge.page.sheet import Page, Zone
from edge.store.documents import LARGEST_EVIDENCE, FindingVerdict, Picture, Role

log = logging.getLogger(__name__)

PAGE_PX = 1754  # the long side: A4 at 150 dpi
REDUCED_PAGE_PX = 1170  # A4 at 100 dpi, where ordinary print can still be read
QUALITY = 50
REDUCED_QUALITY = 35
REFERENCES_SENT = 3  # for each signature


class Need(IntEnum):
    """Where one message cannot hold all pictures, those with the highest number go first."""

    WRITING = 0
    ABOUT_A_FAILURE = 1
    PAGE = 2
    COMPARISON = 3


Rank = tuple[Need, Severity]


def _rank(need: Need, about: Finding) -> Rank:
    severity = severity_of(about)
    return min(need, Need.ABOUT_A_FAILURE) if severity < Severity.MATCH else need, severity


@dataclass
class _Kept:
    picture: Picture
    rank: Rank
    may_reduce: bool = False


def _encoded(pixels: Array) -> bytes:
    """In JPEG, because the lamp waits for it. WebP is smaller, but many times slower."""
    _, file = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, QUALITY])
    return file.tobytes()


def _page_image(page: Page) -> bytes:
    side = min(PAGE_PX, max(page.grey.shape))
    pixels = page.colour if page.colour is not None and max(page.colour.shape) >= side else page.grey
    return _encoded(fitted(pixels, side, side)[0])


def _reduced(page_image: bytes) -> bytes:
    file = io.BytesIO()
    with Image.open(io.BytesIO(page_image)) as image:
        image.thumbnail((REDUCED_PAGE_PX, REDUCED_PAGE_PX))
        image.save(file, "WEBP", quality=REDUCED_QUALITY, method=2)
    return file.getvalue()


def _zone(page: Page, box: Box) -> Zone:
    """From the file's own pixels to shares of the page."""
    width = page.grey.shape[1] * page.zoom[0]
    height = page.grey.shape[0] * page.zoom[1]
    return round(box[0] / width, 4), round(box[1] / height, 4), round(box[2] / width, 4), round(box[3] / height, 4)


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
        repeat_of=next((doubt.repeat_of for doubt in finding.doubts if doubt.repeat_of), None),
        zones=[_zone(page, box) for box in boxes],
    )


class Evidence:
    """Collects a document's findings and pictures, page by page, and keeps the pictures within one message."""

    def __init__(self, records: Records) -> None:
        self.findings: list[FindingVerdict] = []
        self._records = records
        self._kept: list[_Kept] = []
        self._dropped_from: Rank | None = None

    def add(self, page: Page, found: PageFindings) -> None:
        """The findings must have their workings."""
        first_number = len(self.findings) + 1
        numbered = list(enumerate(found.findings, first_number))
        self.findings += [_described(number, finding, page) for number, finding in numbered]
        try:
            self._draw(page, numbered)
            self._fit()
        except Exception:  # the verdict stands without them
            log.exception("Cannot draw the evidence")

    def pictures(self) -> list[Picture]:
        return [kept.picture for kept in self._kept]

    def _draw(self, page: Page, numbered: Sequence[tuple[int, Finding]]) -> None:
        findings = [finding for _, finding in numbered]
        deciding = deciding_finding(findings)
        if self._has_room(Need.PAGE, deciding):
            self._keep(Picture("page", _page_image(page), page.number), Need.PAGE, deciding)
        for number, finding in numbered:
            if finding is deciding and (sample := sample_of(findings)):
                self._keep(Picture("sample", sample, page.number, number), Need.WRITING, finding)
            elif finding.sample:
                self._keep(Picture("ink", finding.sample, page.number, number), Need.WRITING, finding)
            if self._has_room(Need.COMPARISON, finding):
                for role, image in self._comparisons(finding):
                    self._keep(Picture(role, image, page.number, number), Need.COMPARISON, finding)

    def _comparisons(self, finding: Finding) -> Iterator[tuple[Role, bytes]]:
        for doubt in finding.doubts:
            if doubt.original:
                yield "original", doubt.original
        if finding.workings.explain:
            yield "explanation", _encoded(finding.workings.explain())
        elif weighing := finding.workings.weighing:
            references = explanation.nearest_references(weighing, self._records.signature_judge.gallery)
            for reference in references[:REFERENCES_SENT]:
                yield "reference", reference
            yield "differences", _encoded(explanation.differences(weighing))
            if references:
                yield "overlay", _encoded(explanation.overlay(weighing, references[0]))

    def _has_room(self, need: Need, about: Finding) -> bool:
        """Once pictures of some rank have been dropped, it is no use to draw more of them."""
        return self._dropped_from is None or _rank(need, about) < self._dropped_from

    def _keep(self, picture: Picture, need: Need, about: Finding) -> None:
        self._kept.append(_Kept(picture, _rank(need, about), may_reduce=picture.role == "page"))

    def _fit(self) -> None:
        """Reduce the pages, the least telling first. If that is not enough, drop what is least needed."""
        self._kept.sort(key=lambda kept: kept.rank)
        while sum(len(kept.picture.image) for kept in self._kept) > LARGEST_EVIDENCE:
            page = next((kept for kept in reversed(self._kept) if kept.may_reduce), None)
            if page:
                page.picture = page.picture._replace(image=_reduced(page.picture.image))
                page.may_reduce = False
            else:
                dropped = self._kept.pop().rank
                self._dropped_from = min(dropped, self._dropped_from or dropped)
