"""A batch in the spool: where its pages came from, and which of them make up each document."""

from collections.abc import Iterator, Sequence
from pathlib import Path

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
    """It is saved before the first verdict, so that the split stays the same after a restart."""

    pages: int
    documents: list[PlannedDocument]


def make_plan(
    ticket: BatchTicket, files: Sequence[SourceFile], pages: Sequence[Path], marks: Sequence[SplitSigns]
) -> BatchPlan:
    """`pages` are those of all `files` in order, and `marks` has an item for each."""
    places = [(file, number) for file in files for number in range(1, file.pages + 1)]
    parts = []
    for stack in _stacks(files):
        for part in split(marks[stack.start : stack.stop], ticket.rule):
            parts.append(DocumentSpan(stack[part.pages.start : part.pages.stop], part.incomplete))
    parts = parts or [DocumentSpan(range(1))]  # a file of nothing but blank sheets and separators gets a verdict too
    parts[-1].incomplete = ticket.incomplete or parts[-1].incomplete

    documents = []
    claimed_up_to = 0
    for part in parts:
        file, first_page = places[part.pages.start]
        begun = [source for source, number in places[claimed_up_to : part.pages.stop] if number == 1]
        claimed_up_to = part.pages.stop
        problems = [places[index][0].problem for index in part.pages]
        document = PlannedDocument(
            pages=[pages[index].name for index in part.pages],
            label=file.label,
            first_page=first_page,
            claims=ticket.claims + [claim for source in begun for claim in source.claims],
            incomplete=part.incomplete,
            problem=next(filter(None, problems), ""),
            can_gain_pages=file.can_gain_pages,
        )
        documents.append(document)
    return BatchPlan(pages=len(pages), documents=documents)


def _stacks(files: Sequence[SourceFile]) -> Iterator[range]:
    """The runs of pages that are split together: each file of several pages, and the one-page files between them."""
    start = 0
    end = 0
    for file in files:
        if file.pages > 1:
            yield range(start, end)
            yield range(end, end + file.pages)
            start = end + file.pages
        end += file.pages
    yield range(start, end)
