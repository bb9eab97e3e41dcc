"""Teach a desk its forms, from a blank or from filled-in copies.

The modules that work on pictures are imported where they are used, so that listing forms stays quick.
"""

import builtins
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from edge import names
from edge.errors import Refused
from edge.page.forms.form import Field, Form, PageKey
from edge.store.form_checks import check_page_count, checked_form
from edge.store.forms import Forms
from edge.strictness import NOT_CHOSEN, Strictness

if TYPE_CHECKING:
    from edge.arrays import Colour
    from edge.page.decode import Source


@dataclasses.dataclass(frozen=True)
class Taught:
    """A form as it was stored, and what its teacher should know about it."""

    form: Form
    proposed: bool
    """The fields were found, not given, and should be checked."""
    alike: tuple[str, ...]
    """Other taught forms with a page that looks like one of this form's."""
    notes: tuple[str, ...]
    """Sentences for the user, on these and on anything else that deserves a look."""


class BlankPages(NamedTuple):
    """The printed matter of a form, before it is stored."""

    blanks: list[bytes | None]
    """An image file for each page; None for one with too little print."""
    proposed: list[Field]


class TrimmedForm(NamedTuple):
    """A form without its empty pages, and with the rest numbered anew."""

    form: Form
    blanks: list[bytes]
    notes: list[str]
    """A sentence for each page that was left out."""


class Teacher:
    """Changes the forms of a desk or of a site. `by` names who does, in the ledger."""

    def __init__(self, forms: Forms, by: str = "local") -> None:
        self._forms = forms
        self._by = by

    def add(
        self,
        name: str,
        blank: Source | Sequence[Source],
        fields: Sequence[Field] = (),
        *,
        replace: bool = False,
        strictness: Strictness = NOT_CHOSEN,
    ) -> Taught:
        """Teach a form from its blank: one file, or several whose pages follow each other.

        Without `fields`, the signature fields of a fillable PDF are taken. Raises Refused or Unreadable with the
        cause, and then changes nothing.
        """
        self._forms.check_may_add(names.checked(name), replace=replace, by=self._by)
        blanks, proposed = read_print(_as_list(blank), propose=not fields)
        if not fields and not proposed:
            raise Refused("The blank has no signature fields of its own: give each with --field LABEL=X,Y,WIDTH,HEIGHT")
        form = Form(name, len(blanks), tuple(fields or proposed), strictness)
        return self._store(form, blanks, proposed=not fields, replace=replace)

    def learn(
        self,
        name: str,
        scans: Source | Sequence[Source],
        fields: Sequence[Field] = (),
        *,
        pages: int | None = None,
        replace: bool = False,
        strictness: Strictness = NOT_CHOSEN,
    ) -> Taught:
        """Teach a form from five or more filled-in copies. Nothing of them is kept but the print that they share.

        Each file is one copy. Where files hold stacks of copies, `pages` says how many pages one copy has. Without
        `fields`, the places where people signed are taken.
        """
        self._forms.check_may_add(names.checked(name), replace=replace, by=self._by)
        blanks, proposed = learn_print(_as_list(scans), pages, self._forms.database.folder, propose=not fields)
        if not fields and not proposed:
            raise Refused("No place is signed on most of the copies: give each with --field LABEL=X,Y,WIDTH,HEIGHT")
        form = Form(name, len(blanks), tuple(fields or proposed), strictness)
        return self._store(form, blanks, proposed=not fields, replace=replace)

    def _store(self, form: Form, blanks: Sequence[bytes | None], *, proposed: bool, replace: bool) -> Taught:
        form, kept, notes = without_empty_pages(checked_form(form), blanks)
        if replaced := self._forms.get(form.name):  # a new edition must not become more lenient unasked
            form = form._replace(strictness=form.strictness.over(replaced.strictness))
        alike = self.alike(form.name, kept)
        form = self._forms.add(form, kept, replace=replace, by=self._by)
        if proposed:
            notes.append(
                "The fields are proposals. Check where they lie and who must sign each, and edit what is wrong"
            )
        if alike:
            notes.append(
                f"It has a page that looks like one of {', '.join(alike)}. "
                "A desk may take one for the other: if they are the same form, remove one"
            )
        return Taught(form, proposed, alike, tuple(notes))

    def alike(self, name: str, blanks: Sequence[bytes]) -> tuple[str, ...]:
        """The other forms that a desk would recognise in these pages."""
        from edge.page.forms.blank import BLANK_DPI, decoded
        from edge.page.sheet import Page

        catalogue = self._forms.catalogue()
        if catalogue is None:
            return ()
        found = set()
        for blank in blanks:
            recognition = catalogue.recognise(Page(decoded(blank), BLANK_DPI))
            found |= {placement.key.form for placement in recognition.placements}
        return tuple(sorted(found - {name}))

    def edit(self, name: str, fields: Sequence[Field], strictness: Strictness | None = None) -> Form:
        """Give a form other fields, in place of all that it has, and perhaps another strictness. Its blank stays."""
        return self._forms.set_fields(name, fields, self._by, strictness)

    def get(self, name: str) -> Form:
        """Return a form. Raises InkgateError if it is not taught."""
        return self._forms.require(name)

    def list(self) -> builtins.list[Form]:
        """Return all taught forms."""
        return self._forms.all()

    def show(self, name: str) -> builtins.list[Colour]:
        """An RGB picture of each blank page, with the fields drawn on it."""
        from edge.document.blanks.picture import draw_fields

        form = self.get(name)
        numbers = range(1, form.pages + 1)
        return [draw_fields(form, number, self._forms.blank(PageKey(form.name, number))) for number in numbers]

    def remove(self, name: str) -> None:
        """Forget a form. Raises InkgateError if it is not taught."""
        self._forms.remove(name, self._by)


def read_print(sources: Sequence[Source], *, propose: bool = True) -> BlankPages:
    """The pages of a blank as they are stored, and the fields that a fillable PDF proposes."""
    from edge.document.blanks.filled_copies import whole_file
    from edge.document.blanks.proposals import fields_from_widgets
    from edge.page.decode import read_widgets
    from edge.page.forms.blank import blank_of

    blanks: list[bytes | None] = []
    widgets = []
    for source in sources:
        pages_before = len(blanks)
        for page in whole_file(source):
            check_page_count(len(blanks) + 1)
            blanks.append(blank_of(page))
        if propose:
            widgets += [dataclasses.replace(widget, page=pages_before + widget.page) for widget in read_widgets(source)]
    return BlankPages(blanks, fields_from_widgets(widgets))


def learn_print(scans: Sequence[Source], pages: int | None, folder: Path, *, propose: bool = True) -> BlankPages:
    """The print that filled-in copies share, and fields where people signed. The scans wait in the data `folder`."""
    from edge.document.blanks.filled_copies import sorted_copies
    from edge.document.blanks.proposals import fields_from_places
    from edge.document.blanks.signed_places import signed_places
    from edge.page.forms.blank import blank_of, is_recognisable
    from edge.page.forms.learn import learn_page

    blanks: list[bytes | None] = []
    places = []
    with sorted_copies(scans, pages, folder) as copies:
        for number in range(1, copies.pages + 1):
            first_copy = next(copies.of_page(number))
            if not is_recognisable(blank_of(first_copy)):  # such as the back of a sheet
                blanks.append(None)
                continue
            try:
                learnt = learn_page(copies.of_page(number))
            except Refused as refusal:
                raise Refused(f"Page {number}: {refusal}{copies.hint}") from refusal
            blanks.append(learnt.blank)
            if propose:
                places += [(number, zone) for zone in signed_places(learnt.copies)]
    if not any(blanks):
        raise Refused("The copies have too little print to be recognised")
    return BlankPages(blanks, fields_from_places(places))


def _as_list(sources: Source | Sequence[Source]) -> list[Source]:
    return [sources] if isinstance(sources, str | bytes | Path) else list(sources)


def without_empty_pages(form: Form, blanks: Sequence[bytes | None]) -> TrimmedForm:
    """Leave out pages that no desk could recognise, such as empty backs, which would always count as missing.

    Raises Refused if such a page has a field.
    """
    from edge.page.forms.blank import is_recognisable

    kept = []
    notes = []
    new_numbers = {}
    for number, blank in enumerate(blanks, 1):
        if blank and is_recognisable(blank):
            kept.append(blank)
            new_numbers[number] = len(kept)
        else:
            notes.append(f"Page {number} has too little print to be recognised, and is not counted as part of the form")
    for field in form.fields:
        if field.page not in new_numbers:
            raise Refused(f"Page {field.page}, with the field {field.label}, has too little print to be recognised")
    fields = tuple(field._replace(page=new_numbers[field.page]) for field in form.fields)
    return TrimmedForm(form._replace(pages=len(kept), fields=fields), kept, notes)
