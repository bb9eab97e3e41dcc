"""Take references from pages. The command line, the API, a desk's scanner and the console's uploads all come here."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from edge import names
from edge.arrays import Colour
from edge.document.judging.field_ink import EMPTY
from edge.document.pages import Pages
from edge.document.records import Records
from edge.document.references.own_signatures import likely_among, new_references, signatures_among
from edge.document.references.picture import draw_proposal
from edge.document.taught_pages import TaughtPage, TaughtPages
from edge.errors import Refused, Unreadable
from edge.page.codes import read_codes, without_codes
from edge.page.decode import Source
from edge.page.forms.fields import field_page, read_field
from edge.page.limits import MAX_PAGES
from edge.page.sheet import Lifted, Page, Zone
from edge.page.signatures import PageSurvey, Writing, in_reading_order, survey
from edge.verdict import Kind

MOST_PICTURES = 20  # pages of one file

type _Keep = Callable[[str, list[bytes], int], None]
"""Takes a person's name, the references from one page, and that page's number."""


@dataclass(frozen=True)
class EnrolmentOrder:
    """Who is to be enrolled, and from what."""

    name: str
    files: Sequence[Source]
    kind: Kind = "signature"
    zones: Sequence[Zone] = ()
    most_pages: int = MAX_PAGES
    """Of each file."""
    take_all: bool = False
    """Every signature on the pages is this person's, however they differ."""
    picked: Collection[int] = ()
    """Take only the writings with these numbers. They are numbered through each file, in reading order."""
    pictures: bool = False
    """Whether to draw `PageResult.picture`."""
    skipped: Collection[int] = ()
    """The numbers of pages to pass over without a result."""


class PageResult(NamedTuple):
    """What came of one page that was to be enrolled."""

    file: int
    """The index of its file."""
    page: int
    images: list[bytes]
    """The references that it gave; none if it was refused."""
    reason: str
    """What was added, or why the page was refused."""
    advice: str = ""
    """About the person's references with these added: that one does not fit, or that more are needed."""
    picture: Colour | None = None
    """If asked for: the page with its writings' numbers, and the references."""

    @property
    def remark(self) -> str:
        """The reason and the advice together."""
        return f"{self.reason} {self.advice}".strip()


def enrol(
    records: Records,
    order: EnrolmentOrder,
    *,
    staff: bool = False,
    on_stored: Callable[[int], None] = lambda _: None,
) -> list[PageResult]:
    """Store each page's references. A page that is refused changes nothing.

    `on_stored` is given the page's number, inside the transaction that stores its references.
    """
    people = records.people
    gallery = records.judge(order.kind).gallery

    def store(name: str, images: list[bytes], page: int) -> None:
        with people.database.transaction():
            for image in images:
                people.add(name, order.kind, image)
            if staff:
                people.set_staff(name, True)
            gallery.templates(name)  # derived now, so that a failure stores nothing
            on_stored(page)

    return list(_take_pages(records, order, store))


def propose(records: Records, order: EnrolmentOrder) -> list[PageResult]:
    """What `enrol` would store and say, by the same checks. It stores nothing."""
    with records.judge(order.kind).gallery.trial() as add_on_trial:

        def try_out(name: str, images: list[bytes], _page: int) -> None:
            for image in images:
                records.people.check_may_add(name, order.kind, image)
            for image in images:
                add_on_trial(name, image)

        return list(_take_pages(records, order, try_out))


def advice_of(results: Sequence[PageResult]) -> str:
    """The advice that holds once all these pages are added."""
    return next((result.advice for result in reversed(results) if result.images), "")


def _take_pages(records: Records, order: EnrolmentOrder, keep: _Keep) -> Iterator[PageResult]:
    """Hands each page's references to `keep` before it reads the next, so that later pages are checked against them."""
    for index in range(len(order.files)):
        yield from _take_file(records, order, index, keep)


def _take_file(records: Records, order: EnrolmentOrder, index: int, keep: _Keep) -> Iterator[PageResult]:
    judge = records.judge(order.kind)
    pages = Pages([order.files[index]])
    taught_pages = _recognised(records, pages, order.kind, order.most_pages)
    next_writing_number = 1
    for number, page in pages:
        if number > order.most_pages:
            yield PageResult(index, number, images=[], reason=f"Only the first {order.most_pages} pages were read")
            return
        if number in order.skipped:
            continue
        if isinstance(page, Unreadable):
            yield PageResult(index, number, images=[], reason=str(page))
            continue

        enrolment_page = _EnrolmentPage(records, page, taught_pages.taught(page), order, next_writing_number)
        try:
            name = names.checked(order.name)
            images = enrolment_page.references(name)
            keep(name, images, number)
        except (Refused, Unreadable) as refusal:
            result = PageResult(index, number, images=[], reason=str(refusal))
        else:
            added = f"Added {len(images)}, which makes {len(judge.gallery.ids(name))}."
            result = PageResult(index, number, images, reason=added, advice=judge.advice(name))
        if order.pictures and number <= MOST_PICTURES:
            result = result._replace(picture=enrolment_page.picture(result.images))
        yield result
        next_writing_number += len(enrolment_page.writings)
        del page, enrolment_page  # free them before the next is decoded


def _recognised(records: Records, pages: Pages, kind: Kind, most_pages: int) -> TaughtPages:
    taught_pages = TaughtPages(records.forms)
    if taught_pages.any_taught:
        for _, page in islice(pages, most_pages):
            if isinstance(page, Page):
                taught_pages.note(page)
    taught_pages.settle(kind)
    return taught_pages


def _survey(page: Page, zones: Sequence[Zone] = ()) -> PageSurvey:
    return survey(without_codes(page, read_codes(page)), zones)


class _EnrolmentPage:
    """Takes the references from one page."""

    def __init__(
        self, records: Records, page: Page, taught: TaughtPage | None, order: EnrolmentOrder, first_number: int
    ) -> None:
        self._records = records
        self._page = page
        self._taught = taught
        self._order = order
        is_free_ink = order.kind == "signature" and not taught
        writings, self._unreadable = _survey(page, order.zones) if is_free_ink else PageSurvey([])
        self.writings: dict[int, Writing] = dict(enumerate(in_reading_order(writings), first_number))

    def references(self, name: str) -> list[bytes]:
        """The image files to keep. Raises Refused if there are none."""
        records = self._records
        order = self._order
        if order.picked:
            return new_references(records.signature_judge, self._picked(), name, vouched=True)
        if self._taught:
            return _references_in_fields(records, self._page, self._taught, name, order)
        if order.kind != "signature":
            return records.page_judge(order.kind).references(self._page, name)
        if self._unreadable:
            raise Refused(self._unreadable)
        found = signatures_among(list(self.writings.values()), order.take_all)
        return new_references(records.signature_judge, found, name, vouched=order.take_all)

    def picture(self, references: Sequence[bytes]) -> Colour:
        """The page with its writings' numbers, beside these references."""
        places = {number: writing.place for number, writing in self.writings.items()}
        return draw_proposal(self._page, places, references)

    def _picked(self) -> list[Lifted]:
        if self._taught or self._order.kind != "signature":
            raise Refused("Only signatures on paper that is no taught form can be picked by number")
        picked = {number: writing for number, writing in self.writings.items() if number in self._order.picked}
        if not picked:
            raise Refused("No writing on this page has a number that was picked")
        if self._unreadable:
            raise Refused(self._unreadable)
        for number, writing in picked.items():
            if not writing.readings:
                raise Refused(f"Number {number} is no signature")
        return [writing.readings[0] for writing in picked.values()]


def _references_in_fields(
    records: Records, page: Page, taught: TaughtPage, name: str, order: EnrolmentOrder
) -> list[bytes]:
    """From a taught form, only what the claimant had to write is taken."""
    kind = order.kind
    if taught.doubt:
        raise Refused(taught.doubt)
    fields = [field for field in taught.fields if field.rule == "claimant" and field.kind == kind]
    if not fields:
        raise Refused(f"This page of {taught.form.name} has no {kind} field for the claimant")
    if kind != "signature":
        # Further fields may be another signer's, and only signatures can be told apart without references.
        writing = field_page(page, taught.placement.alignment, fields[0])
        return records.page_judge(kind).references(writing, name)
    found = _signatures_in_fields(page, taught)
    if not found:
        raise Refused(f"{fields[0].label}: {EMPTY}")
    return new_references(records.signature_judge, found, name, vouched=order.take_all)


def _signatures_in_fields(page: Page, taught: TaughtPage) -> list[Lifted]:
    """Those in the claimant's fields. Raises Refused if one cannot be lifted whole."""
    found: list[Lifted] = []
    for field in taught.fields:
        if field.rule == "claimant" and field.kind == "signature":
            ink = read_field(page, taught.placement.alignment, field, taught.neighbours_of(field))
            if ink.unreadable:
                raise Refused(f"{field.label}: {ink.unreadable}")
            if not ink.readings:
                continue
            likeliest = ink.readings[0]
            if likeliest.doubt:
                raise Refused(f"{field.label}: {likeliest.doubt}")
            found.append(likeliest)
    return found


def signatures_in(records: Records, file: Source) -> list[Lifted]:
    """The signatures in a file that may be the claimant's. Raises Refused or Unreadable if it has no usable one."""
    pages = Pages([file])
    taught_pages = _recognised(records, pages, "signature", MAX_PAGES)
    found: list[Lifted] = []
    for _, page in pages:
        if isinstance(page, Unreadable):
            raise page
        if taught := taught_pages.taught(page):
            found += _signatures_in_fields(page, taught)
            continue
        writings, unreadable = _survey(page)
        if unreadable:
            raise Unreadable(unreadable)
        found += [candidate.lifted for candidate in likely_among(writings)]
    if not found:
        raise Refused("No signature was found")
    for lifted in found:
        if lifted.too_poor:
            raise Unreadable(lifted.too_poor)
    return found
