"""Take references from pages. The command line, the API, a desk's scanner and the console's uploads all come here."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from edge import names
from edge.document.field_ink import EMPTY
from edge.document.free_ink import MOST_SIGNATURES
from edge.document.own_signatures import new_references
from edge.document.pages import Pages
from edge.document.records import Records
from edge.document.taught_pages import TaughtPage, TaughtPages
from edge.errors import Refused, Unreadable
from edge.page.decode import Source
from edge.page.forms.fields import field_page, read_field
from edge.page.limits import MAX_PAGES
from edge.page.sheet import Lifted, Page, Zone
from edge.page.signatures import find_signatures
from edge.verdict import Kind


@dataclass(frozen=True)
class Enrolling:
    """Who is to be enrolled, and from what."""

    name: str
    files: Sequence[Source]
    kind: Kind = "signature"
    zones: Sequence[Zone] = ()
    most_pages: int = MAX_PAGES
    """Of each file."""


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


def enrol(records: Records, enrolling: Enrolling, *, staff: bool = False) -> list[PageResult]:
    """Store each page's references. A page that is refused changes nothing."""
    people = records.people
    gallery = records.judge(enrolling.kind).gallery

    def store(name: str, images: list[bytes]) -> None:
        with people.database.transaction():
            for image in images:
                people.add(name, enrolling.kind, image)
            if staff:
                people.set_staff(name, True)
            gallery.templates(name)  # derived now, so that a failure stores nothing

    return list(_take_pages(records, enrolling, store))


def propose(records: Records, enrolling: Enrolling) -> list[PageResult]:
    """What `enrol` would store and say, by the same checks. It stores nothing."""
    with records.judge(enrolling.kind).gallery.trial() as add_on_trial:

        def try_out(name: str, images: list[bytes]) -> None:
            for image in images:
                records.people.check_may_add(name, enrolling.kind, image)
            for image in images:
                add_on_trial(name, image)

        return list(_take_pages(records, enrolling, try_out))


def advice_of(results: Sequence[PageResult]) -> str:
    """The advice that holds once all these pages are added."""
    return next((result.advice for result in reversed(results) if result.images), "")


def _take_pages(
    records: Records, enrolling: Enrolling, keep: Callable[[str, list[bytes]], None]
) -> Iterator[PageResult]:
    """Hands each page's references to `keep` before it reads the next, so that later pages are checked against them."""
    judge = records.judge(enrolling.kind)
    for index, file in enumerate(enrolling.files):
        pages = Pages([file])
        taught_pages = _recognised(records, pages, enrolling)
        for number, page in pages:
            if number > enrolling.most_pages:
                yield PageResult(index, number, [], f"Only the first {enrolling.most_pages} pages were read")
                break
            try:
                if isinstance(page, Unreadable):
                    raise page
                name = names.checked(enrolling.name)
                images = _references_on(records, page, taught_pages.taught(page), name, enrolling)
                keep(name, images)
            except (Refused, Unreadable) as refusal:
                yield PageResult(index, number, [], str(refusal))
            else:
                added = f"Added {len(images)}, which makes {len(judge.gallery.ids(name))}."
                yield PageResult(index, number, images, added, judge.advice(name))
            del page  # free it before the next is decoded


def _recognised(records: Records, pages: Pages, enrolling: Enrolling) -> TaughtPages:
    taught_pages = TaughtPages(records.forms)
    if taught_pages.any_taught:
        for _, page in islice(pages, enrolling.most_pages):
            if isinstance(page, Page):
                taught_pages.note(page)
    taught_pages.settle(enrolling.kind)
    return taught_pages


def _references_on(
    records: Records, page: Page, taught: TaughtPage | None, name: str, enrolling: Enrolling
) -> list[bytes]:
    """The image files to keep from one page. Raises Refused if there are none."""
    if taught:
        return _references_in_fields(records, page, taught, name, enrolling.kind)
    if enrolling.kind != "signature":
        return records.page_judge(enrolling.kind).references(page, name)
    found = find_signatures(page, enrolling.zones)
    if len(found) > MOST_SIGNATURES:
        raise Refused(f"The page holds more than {MOST_SIGNATURES} signatures")
    return new_references(records.signature_judge, found, name)


def _references_in_fields(records: Records, page: Page, taught: TaughtPage, name: str, kind: Kind) -> list[bytes]:
    """From a taught form, only what the claimant had to write is taken."""
    if taught.doubt:
        raise Refused(taught.doubt)
    fields = [field for field in taught.fields if field.rule == "claimant" and field.kind == kind]
    if not fields:
        raise Refused(f"This page of {taught.form.name} has no {kind} field for the claimant")
    if kind != "signature":
        # Further fields may be another signer's, and only signatures can be told apart without references.
        writing = field_page(page, taught.placement, fields[0])
        return records.page_judge(kind).references(writing, name)
    found: list[Lifted] = []
    for field in fields:
        ink = read_field(page, taught.placement, field, taught.neighbours_of(field))
        if fault := ink.unreadable or ink.doubt:
            raise Refused(f"{field.label}: {fault}")
        found += ink.readings[:1]
    if not found:
        raise Refused(f"{fields[0].label}: {EMPTY}")
    return new_references(records.signature_judge, found, name)
