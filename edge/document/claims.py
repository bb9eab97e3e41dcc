"""Who a document is said to be from, and what kind it is said to be."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple
from urllib.parse import parse_qs, unquote

from edge import names
from edge.verdict import KINDS, Kind

if TYPE_CHECKING:  # the daemon handles claims, and must not load numpy
    from edge.page.codes import Code
    from edge.store.people import People

PREFIX = "inkgate:"
ID = re.compile(r"\w[\w.@-]{0,63}")  # one word, as customers' ids are
MOST_CLAIMS_IN_MESSAGE = 6

CodePolicy = Literal["ids", "prefixed", "off"]
"""Which codes on a sheet are claims: all that look like an id, only those that start with PREFIX, or none."""


class Claim(NamedTuple):
    """What one source says about a document: whose it is, what kind it is, or both."""

    origin: str
    """Where it came from, such as `the subfolder`."""
    name: str | None = None
    kind: Kind | None = None


def as_kind(text: str) -> Kind | None:
    """Return the kind that the text names, in any case, or None."""
    word = text.strip().lower()
    return next((kind for kind in KINDS if kind == word), None)


def as_name(text: str) -> str | None:
    """Return the text as a claimed name, or None if it is blank."""
    # An overlong text is cut so that it is still too long to be anybody's name.
    return names.tidy(names.as_utf8(text))[: names.LONGEST + 1] or None


def is_prefixed(text: str) -> bool:
    """Whether a code starts with PREFIX, which says that it is meant for Inkgate."""
    return text.strip().lower().startswith(PREFIX)


def id_in_code(text: str, pattern: str) -> str | None:
    """Return what the pattern's group takes out of a code, or None unless the pattern fits the whole code."""
    if not pattern:
        return None
    fit = re.fullmatch(pattern, text.strip(), re.DOTALL)
    return as_name(fit[1] or "") if fit else None


def parse_code(text: str, origin: str, pattern: str = "") -> Claim:
    """Return the claim in a code's text.

    A code holds a plain id, the name of a kind, or `inkgate:ID?kind=KIND` with either part left out. A longer code that
    fits `pattern` holds an id too.
    """
    if is_prefixed(text):
        name, _, query = text.strip()[len(PREFIX) :].partition("?")
        kinds = parse_qs(query).get("kind", [""])
        return Claim(origin, as_name(unquote(name)), as_kind(kinds[0]))
    if kind := as_kind(text):
        return Claim(origin, kind=kind)
    return Claim(origin, id_in_code(text, pattern) or as_name(text))


def subfolder_claims(folders: Sequence[str], is_id: Callable[[str], bool]) -> list[Claim]:
    """What the path `[KIND/][CLAIM/]...` claims. Deeper folders, such as dates, count only if `is_id` says so."""
    kind = as_kind(folders[0]) if folders else None
    below_kind = folders[1:] if kind else folders
    name = as_name(below_kind[0]) if below_kind else None
    claims = []
    if name or kind:
        claims.append(Claim("the subfolder", name, kind))
    for folder in below_kind[1:]:
        deeper_name = as_name(folder)
        if deeper_name and is_id(deeper_name):
            claims.append(Claim("a folder below it", deeper_name))
    return claims


class Agreed(NamedTuple):
    """What the claims of one document come to."""

    name: str | None
    kind: Kind
    dispute: str
    """Why the claims do not agree; empty if they do."""


def agree(claims: Sequence[Claim], default: Kind) -> Agreed:
    """Return the first name and the first kind that are claimed, with a sentence if other claims differ."""
    origin_of_name: dict[str, str] = {}
    origin_of_kind: dict[Kind, str] = {}
    for claim in claims:
        if claim.name:
            origin_of_name.setdefault(claim.name, claim.origin)
        if claim.kind:
            origin_of_kind.setdefault(claim.kind, claim.origin)

    statements = []
    for origins in (origin_of_name, origin_of_kind):
        if len(origins) > 1:
            statements += [f"{origin} says {what}" for what, origin in origins.items()]
    dispute = ""
    if statements:
        dispute = f"The claims disagree: {', '.join(sorted(statements)[:MOST_CLAIMS_IN_MESSAGE])}"
    return Agreed(name=next(iter(origin_of_name), None), kind=next(iter(origin_of_kind), default), dispute=dispute)


def is_surely_a_claim(text: str, people: People, policy: CodePolicy, pattern: str) -> bool:
    """Whether a code on a sheet is meant as a claim. Forms also carry web addresses, form numbers and postage."""
    if is_prefixed(text) or id_in_code(text, pattern):
        return True
    if policy != "ids":
        return False
    claim = parse_code(text, "")
    return bool(claim.kind or (claim.name and people.has_name_like(claim.name)))


class SheetClaims:
    """Gathers the claims of one document: those that came with it, and the codes on its pages."""

    def __init__(self, people: People, policy: CodePolicy, given: Sequence[Claim], pattern: str = "") -> None:
        self._pattern = pattern
        self._people = people
        self._policy = policy
        self._certain = list(given)
        self._doubtful: list[Claim] = []

    def all(self) -> list[Claim]:
        """Return the claims so far. A QR code with a word that fits nobody counts only if no other names anybody."""
        if any(claim.name for claim in self._certain):
            return list(self._certain)
        return self._certain + self._doubtful[:1]

    def add(self, codes: Sequence[Code], page: int) -> None:
        """Take the claims among the codes of the page with this number."""
        for code in codes:
            claim = parse_code(code.text, f"the code on page {page}", self._pattern)
            is_one_word = ID.fullmatch(claim.name or "") and not code.text.lower().startswith("www.")
            if is_surely_a_claim(code.text, self._people, self._policy, self._pattern):
                self._certain.append(claim)
            elif self._policy == "ids" and code.is_qr and is_one_word:
                self._doubtful.append(claim)
