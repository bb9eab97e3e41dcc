"""The verdict on one document, and the pictures behind it, as the ledger keeps them."""

import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from edge.verdict import Conclusion, Kind, Outcome, Verdict, deciding_page

LARGEST_VERDICT = 500_000
"""Characters of JSON."""
LARGEST_EVIDENCE = 1_400_000
"""Bytes of pictures in one message, which carries them in base64."""
MOST_NAMES_SENT = 1000
"""In a verdict's `may_show`."""
LONGEST_BATCH_NAME = 200  # characters
LONGEST_DISPUTE = 2000  # characters; it lists at most six claims
KEPT_WHEN_SHORTENED = 0.75
"""The share of its pages, fields and findings that a verdict keeps in each round of shortening."""

Role = Literal["page", "sample", "ink", "reference", "original", "differences", "overlay", "explanation"]
"""`sample` is the writing that speaks for its page; `ink` is any other signature."""
LIFTED: tuple[Role, ...] = ("sample", "ink")


def _shortened[Item](items: list[Item]) -> list[Item]:
    return items[: int(len(items) * KEPT_WHEN_SHORTENED)]


def _disputed_names(reason: str) -> list[str]:
    """Verdicts of release 0.1.0 have no `may_show`, and name the claims that disagree only in their reason."""
    _, _, dispute = reason.partition("The claims disagree: ")
    return re.findall(r" says (.+?)(?=, the |\. |$)", dispute[:LONGEST_DISPUTE])


class Picture(NamedTuple):
    """An image file (PNG, JPEG or WebP)."""

    role: Role
    image: bytes
    page: int = 1
    finding: int | None = None
    """The number of the signature or field that it belongs to."""


class FindingVerdict(BaseModel):
    """What became of one signature or field by itself or, where there is neither, of a page."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    number: int
    page: int
    label: str | None = Field(default=None, description="Of a taught form's field.")
    kind: Kind
    verdict: Outcome | None = Field(description="Null for writing that counts neither way.")
    log10_lr: float | None = None
    compared_with: str | None = Field(default=None, description="The person whom the odds are about.")
    reason: str
    repeat_of: str | None = None
    zones: list[tuple[float, float, float, float]] = Field(description="x, y, width and height as shares of the page.")
    may_be_reference: bool | None = Field(
        default=None, description="Of `compared_with`, once a person accepts the document. Null before release 0.3.0."
    )


class BatchPlace(BaseModel):
    """Where a document stands in its batch."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    id: str = Field(max_length=200, description="Of the batch.")
    name: str = Field(max_length=LONGEST_BATCH_NAME, description="The tray's folder, or else the file's name.")
    number: int = Field(ge=1, lt=2**31)
    documents: int = Field(ge=1, lt=2**31, description="In the whole batch.")
    first_page: int = Field(description="The page of `file` with which this document begins.")


class BatchEnd(BaseModel):
    """The body of the ledger entry `batch`, which follows a batch's last verdict."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    id: str = Field(max_length=200)
    name: str = Field(max_length=LONGEST_BATCH_NAME)
    documents: int = Field(ge=1, lt=2**31)
    pages: int = Field(ge=0, lt=2**31)
    totals: dict[str, int] = Field(
        description="Documents by verdict. A `duplicate` got none, as an earlier one stands."
    )


class Document(Conclusion):
    """The conclusion of the page that decides, with all pages inside."""

    file: str = ""
    page: int = Field(default=1, description="The page that decides.")
    sha256: str = Field(default="", description="Of the scan.")
    model: str = Field(default="", description="Names the models behind the verdict.")
    source: str = Field(default="", description="`scanner`, `folder`, `camera`, `head` or `http`.")
    best: str | None = Field(default=None, description="The first candidate.")
    seconds: float | None = Field(default=None, description="Spent on judging.")
    time_trusted: bool = Field(default=True, description="False while the desk's clock is not known to be right.")
    continues: str | None = Field(
        default=None, description="The id of an earlier verdict that may have covered only a part of this document."
    )
    batch: BatchPlace | None = Field(default=None, description="Null unless its source splits batches.")
    pages: list[Verdict] = Field(default_factory=list)
    findings: list[FindingVerdict] = Field(default_factory=list, description="What the pictures belong to.")
    may_show: list[str] = Field(
        default_factory=list,
        description="Every claim, an account's signers, and whom the writing is nearest.",
    )

    @classmethod
    def of(cls, pages: Sequence[Verdict], **details: Any) -> Self:
        """Put the verdicts of all pages together. `details` adds sha256, model and so on."""
        deciding = deciding_page(pages)
        deciding_first = [deciding, *pages]
        whole: dict[str, Any] = {
            "best": deciding.candidates[0].name if deciding.candidates else None,
            "repeat_of": next((page.repeat_of for page in deciding_first if page.repeat_of), None),
            "form": next((page.form for page in deciding_first if page.form), None),
            "fields": [field for page in pages for field in page.fields],
            "pages": list(pages),
        }
        return cls(**(dict(deciding) | whole | details))

    def fitted(self) -> Self:
        """A copy that is small enough for one message.

        A very long document gives up the pages' further candidates and their copies of the fields. If that is not
        enough, it gives up late pages, fields and findings, those that did not match last.
        """
        document = self.model_copy(update={"may_show": self.may_show[:MOST_NAMES_SENT]})
        if not document._is_too_large():
            return document
        pages = [page.model_copy(update={"candidates": page.candidates[:1], "fields": []}) for page in self.pages]
        document = document.model_copy(update={"pages": pages})
        while document._is_too_large() and (document.pages or document.fields or document.findings):
            fields = sorted(document.fields, key=lambda field: field.verdict in ("match", "missing"))
            findings = sorted(document.findings, key=lambda finding: finding.verdict in ("match", "missing", None))
            kept = {"pages": _shortened(document.pages), "fields": _shortened(fields), "findings": _shortened(findings)}
            document = document.model_copy(update=kept)
        return document

    def _is_too_large(self) -> bool:
        return len(self.model_dump_json()) > LARGEST_VERDICT

    def people_concerned(self) -> set[str]:
        """Whom the verdict is about: the claim, an account's signers, or whom a search found."""
        concerned: set[str] = set()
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
        """Whose writing the scan and the pictures may show. Removing any of them erases both."""
        shown = self.people_concerned() | set(self.may_show)
        shown.update(field.name for field in self.fields if field.name)
        shown.update(finding.compared_with for finding in self.findings if finding.compared_with)
        for conclusion in (self, *self.pages):
            compared = [candidate.name for candidate in conclusion.candidates]
            all_are_signers = conclusion.claim and (conclusion.kind == "signature" or conclusion.form)
            shown.update(compared if all_are_signers else compared[:1])
            if not self.may_show:
                shown.update(_disputed_names(conclusion.reason))
        return shown

    def chosen(self, pictures: Sequence[Picture]) -> list[Picture]:
        """The pictures that fit a message, in the order of sending: the deciding page's, lifted writing, the rest."""

        def order(picture: Picture) -> tuple[bool, bool, int]:
            return picture.page != self.page, picture.role not in LIFTED, picture.page

        sendable = [picture for picture in pictures if len(picture.image) <= LARGEST_EVIDENCE]
        return sorted(sendable, key=order)


def people_shown_in(stored: str) -> set[str]:
    """`Document.people_shown` of a verdict in JSON. A damaged one names nobody, and must not stop a migration."""
    try:
        return Document.model_validate_json(stored).people_shown()
    except ValidationError:
        return set()
