"""What a desk knows about a taught form, apart from the pictures of its blank pages."""

from typing import TYPE_CHECKING, Literal, NamedTuple

from edge.strictness import NOT_CHOSEN, Strictness
from edge.verdict import Kind

if TYPE_CHECKING:  # the daemon stores forms, and must not load numpy
    from edge.page.sheet import Zone

Rule = Literal["claimant", "staff", "anybody", "initials", "search"]
"""Who must fill a field: the claimed person or the account's signers, any staff member, anybody (a witness),
anybody with initials, or whichever enrolled person a search finds."""


class Field(NamedTuple):
    """A place on a form that is judged."""

    label: str
    box: Zone
    """x, y, width and height as shares of the blank page."""
    page: int = 1
    rule: Rule = "claimant"
    required: bool = True
    kind: Kind = "signature"


class Form(NamedTuple):
    """A taught form: its name, its number of pages and the fields on all of them."""

    name: str
    pages: int
    fields: tuple[Field, ...]
    strictness: Strictness = NOT_CHOSEN
    """What is given here goes before the desk's own."""


class PageKey(NamedTuple):
    """Names one page of one form."""

    form: str
    page: int
