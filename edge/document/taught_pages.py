"""Which page of which taught form each page of a document is, and which pages it lacks."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from edge.document.pages import KEPT_PAGES
from edge.page.forms.form import Field, Form, PageKey
from edge.page.sheet import Page
from edge.store.forms import Forms
from edge.verdict import Kind

if TYPE_CHECKING:
    from edge.page.forms.recognise import Placement

SAME_PLACE = 0.01  # boxes whose sides differ by less than this share of the page are one field


class PageChoice(NamedTuple):
    """The taught page that a scanned page is taken for."""

    key: PageKey
    doubt: str = ""
    """Names a look-alike with other fields that the page may be as well."""


class TaughtPage(NamedTuple):
    """A scanned page that is a page of a taught form, and how the blank lies on it."""

    form: Form
    placement: Placement
    doubt: str
    """As in `PageChoice`."""

    @property
    def fields(self) -> list[Field]:
        """The form's fields on this page."""
        return _fields_on(self.form, self.placement.key.page)

    def neighbours_of(self, field: Field) -> list[Field]:
        """Return the other fields on this page."""
        return [other for other in self.fields if other != field]


def _fields_on(form: Form, page: int) -> list[Field]:
    return [field for field in form.fields if field.page == page]


def _same_field(one: Field, other: Field) -> bool:
    same_place = all(math.isclose(a, b, abs_tol=SAME_PLACE) for a, b in zip(one.box, other.box, strict=True))
    return same_place and (one.rule, one.required, one.kind) == (other.rule, other.required, other.kind)


def _same_fields(ours: Sequence[Field], theirs: Sequence[Field]) -> bool:
    return len(ours) == len(theirs) and all(map(_same_field, ours, theirs, strict=True))


def _asks_the_same(one: PageKey, other: PageKey, forms: Mapping[str, Form]) -> bool:
    """Whether it makes no difference to the verdict which of the two a page is taken for."""
    ours = forms[one.form]
    theirs = forms[other.form]
    same_here = _same_fields(_fields_on(ours, one.page), _fields_on(theirs, other.page))
    same_terms = (ours.pages, ours.strictness) == (theirs.pages, theirs.strictness)
    return same_here and same_terms and _same_fields(ours.fields, theirs.fields)


def choose(candidates: Mapping[int, Sequence[PageKey]], forms: Mapping[str, Form]) -> dict[int, PageChoice]:
    """Settle what each page is, given by its number all the taught pages that it looks like, best first.

    Among look-alikes, the form that most pages of the document agree with wins. Within that form, the page is taken
    for one that the document has least of so far.
    """
    support = Counter(name for keys in candidates.values() for name in {key.form for key in keys})
    taken = Counter(keys[0] for keys in candidates.values() if len(keys) == 1)
    choices = {}
    for number, keys in candidates.items():
        most_support = max(support[key.form] for key in keys)
        likeliest = [key for key in keys if support[key.form] == most_support]
        fewest_taken = min(taken[key] for key in likeliest)
        chosen, *rivals = [key for key in likeliest if taken[key] == fewest_taken]
        rivals += [key for key in likeliest if key.form != chosen.form]
        if len(keys) > 1:
            taken[chosen] += 1
        rival = next((key for key in rivals if not _asks_the_same(chosen, key, forms)), None)
        doubt = f"This may be page {rival.page} of {rival.form}, whose fields differ" if rival else ""
        choices[number] = PageChoice(chosen, doubt)
    return choices


class TaughtPages:
    """Knows which pages of one document belong to taught forms.

    Call `note` for every page and then `settle`, before anything else is asked.
    """

    def __init__(self, forms: Forms) -> None:
        self._store = forms
        self._catalogue = forms.catalogue()
        self._candidates: dict[int, list[PageKey]] = {}
        self._placements: dict[int, Sequence[Placement]] = {}
        self._other_editions: dict[int, PageKey] = {}
        self._forms: dict[str, Form] = {}
        self._choices: dict[int, PageChoice] = {}

    @property
    def any_taught(self) -> bool:
        """Whether the desk has any taught form. If not, `note` need not be called."""
        return self._catalogue is not None

    def note(self, page: Page) -> None:
        """Look for the taught pages that this page resembles."""
        if self._catalogue is None:
            return
        placements, kindred = self._catalogue.recognise(page)
        if kindred:
            self._other_editions[page.number] = kindred
        self._candidates[page.number] = [placement.key for placement in placements]
        if page.number <= KEPT_PAGES:  # each holds its blank, so later pages are recognised again instead
            self._placements[page.number] = placements

    def settle(self, kind: Kind) -> None:
        """Choose among them for every page.

        A document of another kind than signatures counts as a form only if the form has a field of that kind.
        """
        for name in {key.form for keys in self._candidates.values() for key in keys}:
            form = self._store.get(name)
            if form and (kind == "signature" or any(field.kind == kind for field in form.fields)):
                self._forms[name] = form
        usable = {}
        for number, keys in self._candidates.items():
            usable_keys = [key for key in keys if key.form in self._forms]
            if usable_keys:
                usable[number] = usable_keys
        self._choices = choose(usable, self._forms)

    def taught(self, page: Page) -> TaughtPage | None:
        """Return what the page was taken for, or None for paper that is not a taught form."""
        choice = self._choices.get(page.number)
        if choice is None or self._catalogue is None:
            return None
        placements = self._placements.get(page.number) or self._catalogue.recognise(page).placements
        placement = next(placement for placement in placements if placement.key == choice.key)
        return TaughtPage(self._forms[choice.key.form], placement, choice.doubt)

    def other_editions(self) -> list[str]:
        """A sentence for each page that is nearly a taught one. Its fields' rules could not be applied."""
        return [
            f"Page {number} looks like page {key.page} of {key.form}, but some of its print has moved or is missing: "
            "scan it again, or teach this edition"
            for number, key in self._other_editions.items()
        ]

    def missing_pages(self) -> list[str]:
        """A sentence for each form that lacks pages. A file may hold several copies, and each needs all its pages."""
        present = Counter(choice.key for choice in self._choices.values())
        sentences = []
        for name in sorted({key.form for key in present}):
            keys = [PageKey(name, page) for page in range(1, self._forms[name].pages + 1)]
            copies = max(present[key] for key in keys)
            lacking = [str(key.page) for key in keys if present[key] < copies and self._can_be_missed(key)]
            if lacking:
                sentence = (
                    f"Page {lacking[0]} of {name} is missing"
                    if len(lacking) == 1
                    else f"Pages {', '.join(lacking)} of {name} are missing"
                )
                if copies > 1:
                    sentence += f" from one of {copies} copies"
                sentences.append(sentence)
        return sentences

    def _can_be_missed(self, key: PageKey) -> bool:
        """An empty back is never recognised, so nobody knows whether it is there."""
        from edge.page.forms.blank import is_recognisable  # a desk without forms never loads it

        return bool(_fields_on(self._forms[key.form], key.page)) or is_recognisable(self._store.blank(key))
