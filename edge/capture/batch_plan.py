"""A batch in the spool: where its pages came from, and which of them make up each document."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from edge.document.claims import Claim
from edge.splitting import DocumentSpan, SplitRule, SplitSigns, split

PLAN = "plan.json"
STOPPED = "The desk stopped during this scan"


class SourceFile(BaseModel):
    """A file from the hot folder, whose pages lie in the spool."""

    label: str
    pages: int
    key: str = ""
    """Names this arrival of these bytes."""
    claims: list[Claim] = []
    """For its first document."""
    can_gain_pages: bool = False
    problem: str = ""
    """Why its pages cannot be listed. Then it lies in the spool whole, as one page."""


class BatchTicket(BaseModel):
    """The part of a run's ticket that says how its pages are to be split, and where they came from."""

    rule: SplitRule
    name: str = ""
    """Empty for a scanner's stack."""
    files: list[SourceFile] = []
    """Empty for a scanner's stack."""
    claims: list[Claim] = []
    """For every document."""
    incomplete: str = STOPPED
    """Why pages may be missing at the end."""


class PlannedDocument(BaseModel):
    """One document of a batch. The fields without a comment are those of `Scan`."""

    pages: list[str]
    """Names of files in the batch's folder."""
    label: str
    first_page: int
    """Within the file that `label` names."""
    claims: list[Claim]
    incomplete: str
    problem: str
    can_gain_pages: bool


class BatchPlan(BaseModel):
    """The documents of a batch. It is saved before the first verdict, so that a restart splits in the same way."""

    pages: int
    documents: list[PlannedDocument]


class _PageOrigin(NamedTuple):
    file: SourceFile
    number: int
    """Within that file, from 1."""


def _document_spans(
    ticket: BatchTicket, files: Sequence[SourceFile], signs: Sequence[SplitSigns]
) -> list[DocumentSpan]:
    """Split each stack by the batch's rule. The spans count pages from the start of the batch."""
    spans = []
    for stack in _stacks(files):
        for span in split(signs[stack.start : stack.stop], ticket.rule):
            spans.append(DocumentSpan(stack[span.pages.start : span.pages.stop], span.incomplete))
    if not spans:  # a file of nothing but blank sheets and separators gets a verdict too
        spans.append(DocumentSpan(range(1)))
    if ticket.incomplete:
        spans[-1] = DocumentSpan(spans[-1].pages, ticket.incomplete)
    return spans


def make_plan(
    ticket: BatchTicket, files: Sequence[SourceFile], pages: Sequence[Path], signs: Sequence[SplitSigns]
) -> BatchPlan:
    """Split a batch into documents. `pages` are those of all `files` in order, and `signs` has an item for each."""
    origins = [_PageOrigin(file, number) for file in files for number in range(1, file.pages + 1)]
    documents = []
    previous_end = 0
    for span in _document_spans(ticket, files, signs):
        # A file's claims go to its first document, even if the file begins with a separator sheet.
        claims = list(ticket.claims)
        for origin in origins[previous_end : span.pages.stop]:
            if origin.number == 1:
                claims += origin.file.claims
        previous_end = span.pages.stop

        first = origins[span.pages.start]
        problems = [origins[index].file.problem for index in span.pages if origins[index].file.problem]
        document = PlannedDocument(
            pages=[pages[index].name for index in span.pages],
            label=first.file.label,
            first_page=first.number,
            claims=claims,
            incomplete=span.incomplete,
            problem=problems[0] if problems else "",
            can_gain_pages=first.file.can_gain_pages,
        )
        documents.append(document)
    return BatchPlan(pages=len(pages), documents=documents)


def _stacks(files: Sequence[SourceFile]) -> Iterator[range]:
    """Yield the pages that are split together: each file of several pages, and the one-page files between them."""
    start = 0
    end = 0
    for file in files:
        if file.pages > 1:
            yield range(start, end)
            yield range(end, end + file.pages)
            start = end + file.pages
        end += file.pages
    yield range(start, end)
