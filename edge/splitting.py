"""Where the documents of a batch begin and end, given what is on each page."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

MOST_PAGES = 500  # of one document, as in one file
SEPARATOR_CODE = "inkgate:?separator"
UNREAD_AFTER = "The page after it in the batch cannot be read"
UNREAD_BEFORE = "The page before it in the batch cannot be read"
CUT_SHORT = "The batch ends within this document"
TOO_LONG = f"No new document begins within {MOST_PAGES} pages"

SplitBy = Literal["count", "code", "separator", "form"]


class SplitRule(NamedTuple):
    """How a source's batches are split."""

    by: SplitBy
    sides: int = 1
    """Pages for each sheet. The two sides of a sheet are never parted."""
    sheets: int = 1
    """Sheets for each document, when splitting by count."""


class SplitSigns(NamedTuple):
    """What a page, or a sheet, shows that bears on the split."""

    codes: frozenset[str] = frozenset()
    """The whole text of each code that claims a name."""
    begins_form: bool = False
    separator: bool = False
    blank: bool = False
    unreadable: bool = False


@dataclass
class DocumentSpan:
    """The pages of one document, counted from 0."""

    pages: range
    incomplete: str = ""
    """Why it may lack pages. Such a document never matches."""


class _Sheet(NamedTuple):
    """One sheet of paper, with the marks of all its sides together."""

    pages: range
    marks: SplitSigns
    only_separates: bool
    """A separator that came with anything else, as after a double feed, must not take that away unjudged."""

    @property
    def hides_its_marks(self) -> bool:
        """Whether nobody can tell if a document begins here."""
        return self.marks.unreadable and not self.marks.codes and not self.marks.begins_form


def split(pages: Sequence[SplitSigns], rule: SplitRule) -> list[DocumentSpan]:
    """The documents, in order. Only separator sheets, and blank pages where no document has begun, are in none."""
    all_pages = range(len(pages))
    if rule.by == "count":
        size = rule.sides * rule.sheets
        documents = [DocumentSpan(run) for run in _runs(all_pages, size)]
    else:
        size = rule.sides
        sheets = [_sheet(run, pages) for run in _runs(all_pages, size)]
        documents = []
        for stretch in _between_separators(sheets):
            documents += _documents(stretch, rule.by)
    if documents and documents[-1].pages.stop % size:
        documents[-1].incomplete = CUT_SHORT
    return [piece for document in documents for piece in _within_limit(document)]


def _runs(pages: range, size: int) -> list[range]:
    """Cut pages into runs of `size`. The last may be shorter."""
    return [pages[start : start + size] for start in range(0, len(pages), size)]


def _sheet(run: range, pages: Sequence[SplitSigns]) -> _Sheet:
    sides = [pages[index] for index in run]
    marks = SplitSigns(
        codes=frozenset(code for side in sides for code in side.codes),
        begins_form=any(side.begins_form for side in sides),
        separator=any(side.separator for side in sides),
        blank=all(side.blank for side in sides),
        unreadable=any(side.unreadable for side in sides),
    )
    is_bare = all(side.separator or side.blank for side in sides) and not marks.codes and not marks.begins_form
    return _Sheet(run, marks, only_separates=marks.separator and is_bare)


def _between_separators(sheets: Sequence[_Sheet]) -> list[list[_Sheet]]:
    """The stretches of sheets between separators, each without the blank sheets that it begins with."""
    stretches: list[list[_Sheet]] = [[]]
    for sheet in sheets:
        if sheet.marks.separator:
            stretches.append([])
        is_leading_blank = sheet.marks.blank and not stretches[-1]
        if not sheet.only_separates and not is_leading_blank:
            stretches[-1].append(sheet)
    return [stretch for stretch in stretches if stretch]


def _documents(sheets: Sequence[_Sheet], by: SplitBy) -> list[DocumentSpan]:
    """Split a stretch between separators.

    An unreadable sheet may begin a document or go on with one. So it gets its own verdict, and casts a doubt.
    """
    if by == "separator":
        return [_span_of(sheets)]
    documents = []
    follows_unread = False
    for group in _groups(sheets, by):
        pieces = _cut_at_unread(group, by)
        if len(pieces) > 1:
            pieces[0].incomplete = UNREAD_AFTER
        if follows_unread and by == "code":  # where every page carries the code, that one may have been its first
            pieces[0].incomplete = UNREAD_BEFORE
        last_with_content = next(sheet for sheet in reversed(group) if not sheet.marks.blank)
        follows_unread = last_with_content.hides_its_marks
        documents += pieces
    return documents


def _cut_at_unread(group: Sequence[_Sheet], by: SplitBy) -> list[DocumentSpan]:
    """Cut a group before each unreadable sheet that could begin a document."""
    last_sure = 0
    if by == "code":  # up to the last sheet that repeats the code, all of it is surely one document
        last_sure = max((index for index, sheet in enumerate(group) if sheet.marks.codes), default=0)
    cuts = [index for index in range(last_sure + 1, len(group)) if group[index].hides_its_marks]
    return [_span_of(group[start:end]) for start, end in pairwise([0, *cuts, len(group)])]


def _groups(sheets: Sequence[_Sheet], by: SplitBy) -> list[list[_Sheet]]:
    """A group begins at a form's first page, or at a code that the group before does not carry."""
    groups: list[list[_Sheet]] = []
    codes: set[str] = set()
    for sheet in sheets:
        has_new_code = bool(sheet.marks.codes) and codes.isdisjoint(sheet.marks.codes)
        begins_group = has_new_code if by == "code" else sheet.marks.begins_form
        if begins_group or not groups:
            groups.append([])
            codes = set()
        groups[-1].append(sheet)
        codes |= sheet.marks.codes
    return groups


def _span_of(sheets: Sequence[_Sheet]) -> DocumentSpan:
    return DocumentSpan(range(sheets[0].pages.start, sheets[-1].pages.stop))


def _within_limit(document: DocumentSpan) -> list[DocumentSpan]:
    """Cut a document that is too long into pieces, none of which can match."""
    if len(document.pages) <= MOST_PAGES:
        return [document]
    return [DocumentSpan(run, TOO_LONG) for run in _runs(document.pages, MOST_PAGES)]
