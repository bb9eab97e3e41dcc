"""Where the documents of a batch begin and end, given what is on each page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

MOST_PAGES = 500  # of one document, as in one file
SEPARATOR_CODE = "inkgate:?separator"
UNREAD_AFTER = "The page after it in the batch cannot be read"
UNREAD_BEFORE = "The page before it in the batch cannot be read"
CUT_SHORT = "The batch ends within this document"
TOO_LONG = f"No new document begins within {MOST_PAGES} pages"

SplitBy = Literal["count", "code", "separator", "form"]


class SplitRule(NamedTuple):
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
    if rule.by == "count":
        size = rule.sides * rule.sheets
        parts = [DocumentSpan(run, "" if len(run) == size else CUT_SHORT) for run in _runs(range(len(pages)), size)]
    else:
        sheets = [_sheet(run, pages) for run in _runs(range(len(pages)), rule.sides)]
        parts = [part for stretch in _between_separators(sheets) for part in _documents(stretch, rule.by)]
        if parts and parts[-1].pages.stop % rule.sides:
            parts[-1].incomplete = CUT_SHORT
    return [piece for part in parts for piece in _within_limit(part)]


def _runs(pages: range, size: int) -> list[range]:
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
    return _Sheet(run, marks, marks.separator and is_bare)


def _between_separators(sheets: Sequence[_Sheet]) -> list[list[_Sheet]]:
    stretches: list[list[_Sheet]] = [[]]
    for sheet in sheets:
        if sheet.marks.separator:
            stretches.append([])
        if not sheet.only_separates and (stretches[-1] or not sheet.marks.blank):
            stretches[-1].append(sheet)
    return [stretch for stretch in stretches if stretch]


def _documents(sheets: Sequence[_Sheet], by: SplitBy) -> list[DocumentSpan]:
    """An unreadable sheet may begin a document or go on with one. So it gets its own verdict, and casts a doubt."""
    if by == "separator":
        return [_part(sheets)]
    parts = []
    follows_unread = False
    for group in _groups(sheets, by):
        # Up to the last sheet that repeats the code, all of it is surely one document.
        last_sure = max((index for index, sheet in enumerate(group) if sheet.marks.codes), default=0)
        unsure = range(last_sure + 1 if by == "code" else 1, len(group))
        cuts = [index for index in unsure if group[index].hides_its_marks]
        pieces = [_part(group[start:end]) for start, end in zip([0, *cuts], [*cuts, len(group)], strict=True)]
        if cuts:
            pieces[0].incomplete = UNREAD_AFTER
        if follows_unread and by == "code":  # where every page carries the code, that one may have been its first
            pieces[0].incomplete = UNREAD_BEFORE
        follows_unread = next(sheet for sheet in reversed(group) if not sheet.marks.blank).hides_its_marks
        parts += pieces
    return parts


def _groups(sheets: Sequence[_Sheet], by: SplitBy) -> list[list[_Sheet]]:
    """A group begins at a form's first page, or at a code that the group before does not carry."""
    groups: list[list[_Sheet]] = []
    codes: set[str] = set()
    for sheet in sheets:
        has_new_code = bool(sheet.marks.codes) and codes.isdisjoint(sheet.marks.codes)
        if not groups or (has_new_code if by == "code" else sheet.marks.begins_form):
            groups.append([])
            codes = set()
        groups[-1].append(sheet)
        codes |= sheet.marks.codes
    return groups


def _part(sheets: Sequence[_Sheet]) -> DocumentSpan:
    return DocumentSpan(range(sheets[0].pages.start, sheets[-1].pages.stop))


def _within_limit(part: DocumentSpan) -> list[DocumentSpan]:
    if len(part.pages) <= MOST_PAGES:
        return [part]
    return [DocumentSpan(run, TOO_LONG) for run in _runs(part.pages, MOST_PAGES)]
