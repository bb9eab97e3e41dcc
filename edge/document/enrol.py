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
    skipped: Collection[int] = ()
    """The numbers of pages to pass over without a result."""


MOST_PICTURES = 20  # pages of one file


class PageResult(NamedTuple):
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
    enrolling: EnrolmentOrder,
    *,
    staff: bool = False,
    on_stored: Callable[[int], None] = lambda _: None,
) -> list[PageResult]:
    """Store each page's references. A page that is refused changes nothing.

    `on_stored` is given the page's number, inside the transaction that stores its references.
    """
    people = records.people
    gallery = records.judge(enrolling.kind).gallery

    def store(name: str, images: list[bytes], page: int) -> None:
        with people.database.transaction():
            for image in images:
                people.add(name, enrolling.kind, image)
            if staff:
                people.set_staff(name, True)
            gallery.templates(name)  # derived now, so that a failure stores nothing
            on_stored(page)

    return list(_take_pages(records, enrolling, store))


def propose(records: Records, enrolling: EnrolmentOrder) -> list[PageResult]:
    """What `enrol` would store and say, by the same checks. It stores nothing."""
    with records.judge(enrolling.kind).gallery.trial() as add_on_trial:

        def try_out(name: str, images: list[bytes], _page: int) -> None:
            for image in images:
                records.people.check_may_add(name, enrolling.kind, image)
            for image in images:
                add_on_trial(name, image)

        return list(_take_pages(records, enrolling, try_out))


def advice_of(results: Sequence[PageResult]) -> str:
    """The advice that holds once all these pages are added."""
    return next((result.advice for result in reversed(results) if result.images), "")


def _take_pages(
    records: Records, enrolling: EnrolmentOrder, keep: Callable[[str, list[bytes], int], None]
) -> Iterator[PageResult]:
    """Hands each page's references to `keep` before it reads the next, so that later pages are checked against them."""
    judge = records.judge(enrolling.kind)
    for index, file in enumerate(enrolling.files):
        pages = Pages([file])
        taught_pages = _recognised(records, pages, enrolling)
        next_number = 1
        for number, page in pages:
            if number > enrolling.most_pages:
                yield PageResult(index, number, [], f"Only the first {enrolling.most_pages} pages were read")
                break
            if number in enrolling.skipped:
                continue
            if isinstance(page, Unreadable):
                yield PageResult(index, number, [], str(page))
                continue
            reading = _PageReading(records, page, taught_pages.taught(page), enrolling, next_number)
            try:
                name = names.checked(enrolling.name)
                images = reading.references(name)
                keep(name, images, number)
            except (Refused, Unreadable) as refusal:
                result = PageResult(index, number, [], str(refusal))
            else:
                added = f"Added {len(images)}, which makes {len(judge.gallery.ids(name))}."
                result = PageResult(index, number, images, added, judge.advice(name))
            if enrolling.pictures and number <= MOST_PICTURES:
                places = {each: writing.place for each, writing in reading.writings.items()}
                result = result._replace(picture=draw_proposal(page, places, result.images))
            yield result
            next_number += len(reading.writings)
            del page, reading  # free them before the next is decoded


def _recognised(records: Records, pages: Pages, enrolling: EnrolmentOrder) -> TaughtPages:
    taught_pages = TaughtPages(records.forms)
    if taught_pages.any_taught:
        for _, page in islice(pages, enrolling.most_pages):
            if isinstance(page, Page):
                taught_pages.note(page)
    taught_pages.settle(enrolling.kind)
    return taught_pages


def _survey(page: Page, zones: Sequence[Zone] = ()) -> PageSurvey:
    return survey(without_codes(page, read_codes(page)), zones)


class _PageReading:
    """Takes the references from one page."""

    def __init__(
        self, records: Records, page: Page, taught: TaughtPage | None, enrolling: EnrolmentOrder, first_number: int
    ) -> None:
        self._records = records
        self._page = page
        self._taught = taught
        self._enrolling = enrolling
        is_free_ink = enrolling.kind == "signature" and not taught
        writings, self._unreadable = _survey(page, enrolling.zones) if is_free_ink else PageSurvey([])
        self.writings: dict[int, Writing] = dict(enumerate(in_reading_order(writings), first_number))

    def references(self, name: str) -> list[bytes]:
        """The image files to keep. Raises Refused if there are none."""
        records, enrolling = self._records, self._enrolling
        if enrolling.picked:
            return new_references(records.signature_judge, self._picked(), name, vouched=True)
        if self._taught:
            return _references_in_fields(records, self._page, self._taught, name, enrolling)
        if enrolling.kind != "signature":
            return records.page_judge(enrolling.kind).references(self._page, name)
        if self._unreadable:
            raise Refused(self._unreadable)
        found = signatures_among(list(self.writings.values()), enrolling.take_all)
        return new_references(records.signature_judge, found, name, vouched=enrolling.take_all)

    def _picked(self) -> list[Lifted]:
        if self._taught or self._enrolling.kind != "signature":
            raise Refused("Only signatures on paper that is no taught form can be picked by number")
        picked = {number: writing for number, writing in self.writings.items() if number in self._enrolling.picked}
        if not picked:
            raise Refused("No writing on this page has a number that was picked")
        if self._unreadable:
            raise Refused(self._unreadable)
        if unfit := [number for number, writing in picked.items() if not writing.readings]:
            raise Refused(f"Number {unfit[0]} is no signature")
        return [writing.readings[0] for writing in picked.values()]


def _references_in_fields(
    records: Records, page: Page, taught: TaughtPage, name: str, enrolling: EnrolmentOrder
) -> list[bytes]:
    """From a taught form, only what the claimant had to write is taken."""
    kind = enrolling.kind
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
    return new_references(records.signature_judge, found, name, vouched=enrolling.take_all)


def _signatures_in_fields(page: Page, taught: TaughtPage) -> list[Lifted]:
    """Those in the claimant's fields. Raises Refused if one cannot be lifted whole."""
    found: list[Lifted] = []
    for field in taught.fields:
        if field.rule == "claimant" and field.kind == "signature":
            ink = read_field(page, taught.placement.alignment, field, taught.neighbours_of(field))
            if fault := ink.unreadable or (ink.readings and ink.readings[0].doubt):
                raise Refused(f"{field.label}: {fault}")
            found += ink.readings[:1]
    return found


def signatures_in(records: Records, file: Source) -> list[Lifted]:
    """The signatures in a file that may be the claimant's. Raises Refused or Unreadable if it has no usable one."""
    pages = Pages([file])
    taught_pages = _recognised(records, pages, EnrolmentOrder("", [file]))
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
    if poor := next((lifted.too_poor for lifted in found if lifted.too_poor), ""):
        raise Unreadable(poor)
    return found
