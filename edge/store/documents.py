"""The verdict on one document, and the pictures behind it, as the ledger keeps them."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Self, TypeVar

from pydantic import Field

from edge.verdict import Conclusion, Verdict, deciding_page

LARGEST_VERDICT = 500_000
LARGEST_EVIDENCE = 1_400_000
"""Bytes of pictures for one document. In base64 they still fit one message."""

Role = Literal["explanation", "sample"]
Item = TypeVar("Item")


def _shortened(items: list[Item]) -> list[Item]:
    return items[: len(items) * 3 // 4]


class Picture(NamedTuple):
    """An image file (PNG, JPEG or WebP): `Judgement.explain()` encoded, or `Judgement.sample()` as it is."""

    role: Role
    image: bytes
    page: int = 1


class Document(Conclusion):
    """The conclusion of the page that decides, with all pages inside."""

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
    def of(cls, pages: Sequence[Verdict], **details: Any) -> Self:
        """Put the verdicts of all pages together. `details` adds sha256, model and so on."""
        deciding = deciding_page(pages)
        ordered = [deciding, *pages]
        whole: dict[str, Any] = {
            "best": deciding.candidates[0].name if deciding.candidates else None,
            "repeat_of": next((page.repeat_of for page in ordered if page.repeat_of), None),
            "form": next((page.form for page in ordered if page.form), None),
            "fields": [field for page in pages for field in page.fields],
            "pages": list(pages),
        }
        return cls(**(dict(deciding) | whole | details))

    def fitted(self) -> Self:
        """Small enough for one message.

        A very long document gives up the pages' further candidates and their copies of the fields. If that is not
        enough, it gives up late pages, and late fields, those that did not match last.
        """
        document = self
        if len(document.model_dump_json()) > LARGEST_VERDICT:
            pages = [page.model_copy(update={"candidates": page.candidates[:1], "fields": []}) for page in self.pages]
            document = self.model_copy(update={"pages": pages})
        while (document.pages or document.fields) and len(document.model_dump_json()) > LARGEST_VERDICT:
            fields = sorted(document.fields, key=lambda field: field.verdict in ("match", "missing"))
            document = self.model_copy(update={"pages": _shortened(document.pages), "fields": _shortened(fields)})
        return document

    def people_concerned(self) -> set[str]:
        """Whom the verdict is about: the claim, an account's signers, or whom a search found."""
        concerned = set[str]()
        for conclusion in (self, *self.pages):
            compared = [candidate.name for candidate in conclusion.candidates]
            if conclusion.claim:
                concerned.add(conclusion.claim)
            if conclusion.signers:
                concerned.update(compared, conclusion.signers.signed)
            elif not conclusion.claim or conclusion.verdict == "unknown":
                concerned.update(compared[:1])
        return concerned

    def people_shown(self) -> set[str]:
        """Whose writing the pictures may show. Removing any of them erases the pictures."""
        in_fields = {field.name for field in self.fields if field.name}
        compared = {candidate.name for page in self.pages if page.form and page.claim for candidate in page.candidates}
        return self.people_concerned() | in_fields | compared

    def chosen(self, pictures: Sequence[Picture]) -> list[Picture]:
        """As many pictures as one message holds, the deciding page's first."""
        kept, room = [], LARGEST_EVIDENCE
        for picture in sorted(pictures, key=lambda p: (p.page != self.page, p.page, p.role != "sample")):
            if len(picture.image) <= room:
                kept.append(picture)
                room -= len(picture.image)
        return kept
