"""The verdict on one document, and the pictures behind it, as the ledger keeps them."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field

from edge.verdict import Finding, Verdict, deciding_page

LARGEST_VERDICT = 500_000
LARGEST_EVIDENCE = 1_400_000
"""Bytes of pictures for one document. In base64 they still fit one message."""

Role = Literal["explanation", "sample"]


class Picture(NamedTuple):
    """An image file (PNG, JPEG or WebP): `Judgement.explain()` encoded, or `Judgement.sample()` as it is."""

    role: Role
    image: bytes
    page: int = 1


class Document(Finding):
    """The finding of the page that decides, with all pages inside."""

    file: str = ""
    page: int = Field(default=1, description="The page that decides.")
    sha256: str = Field(default="", description="Of the scan.")
    model: str = Field(default="", description="Names the models behind the verdict.")
    source: str = Field(default="", description="The scanner, folder or camera.")
    best: str | None = Field(default=None, description="The first candidate.")
    seconds: float | None = Field(default=None, description="Spent on judging.")
    time_trusted: bool = Field(default=True, description="False while the desk's clock is not known to be right.")
    pages: list[Verdict] = Field(default_factory=list)

    @classmethod
    def of(cls, pages: Sequence[Verdict], **fields: Any) -> Self:
        """`fields` adds sha256, model and so on, and overrides what the deciding page says."""
        deciding = deciding_page(pages)
        best = deciding.candidates[0].name if deciding.candidates else None
        return cls(**{**dict(deciding), "best": best, "pages": list(pages), **fields})

    def fitted(self) -> Self:
        """Small enough for one message: a very long document gives up its pages' candidates, then late pages."""
        document = self
        if len(document.model_dump_json()) > LARGEST_VERDICT:
            pages = [page.model_copy(update={"candidates": page.candidates[:1]}) for page in self.pages]
            document = self.model_copy(update={"pages": pages})
        while document.pages and len(document.model_dump_json()) > LARGEST_VERDICT:
            document = self.model_copy(update={"pages": document.pages[: len(document.pages) * 3 // 4]})
        return document

    def people_shown(self) -> set[str]:
        """Whose writing the pictures may show. Removing any of them erases the pictures."""
        shown = set[str]()
        for finding in (self, *self.pages):
            compared = [candidate.name for candidate in finding.candidates]
            if finding.claim:
                shown.add(finding.claim)
            if finding.signers:
                shown.update(compared, finding.signers.signed)
            elif not finding.claim or finding.verdict == "unknown":
                shown.update(compared[:1])
        return shown

    def chosen(self, pictures: Sequence[Picture]) -> list[Picture]:
        """As many pictures as one message holds, the deciding page's first."""
        kept, room = [], LARGEST_EVIDENCE
        for picture in sorted(pictures, key=lambda p: (p.page != self.page, p.page, p.role != "sample")):
            if len(picture.image) <= room:
                kept.append(picture)
                room -= len(picture.image)
        return kept
