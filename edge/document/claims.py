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
ID = re.compile(r"\w[\w.@-]{0,63}")

CodePolicy = Literal["ids", "prefixed", "off"]
"""Which codes on a sheet are claims: all that look like an id, only those that start with PREFIX, or none."""


class Claim(NamedTuple):
    origin: str
    """Where it came from, such as `the subfolder`."""
    name: str | None = None
    kind: Kind | None = None


def as_kind(text: str) -> Kind | None:
    return next((kind for kind in KINDS if kind == text.strip().lower()), None)


def as_name(text: str) -> str | None:
    return names.tidy(text)[: names.LONGEST + 1] or None  # a cut name is too long to be anybody's


def is_prefixed(text: str) -> bool:
    return text.strip().lower().startswith(PREFIX)


def id_in_code(text: str, pattern: str) -> str | None:
    """What the pattern's group takes out of a code. None unless the pattern fits the whole code."""
    fit = re.fullmatch(pattern, text.strip(), re.DOTALL) if pattern else None
    return as_name(fit[1] or "") if fit else None


def parse_code(text: str, origin: str, pattern: str = "") -> Claim:
    """A code holds a plain id, the name of a kind, or `inkgate:ID?kind=KIND` with either part left out.

    A longer code that fits `pattern` holds an id too.
    """
    if is_prefixed(text):
        name, _, query = text.strip()[len(PREFIX) :].partition("?")
        return Claim(origin, as_name(unquote(name)), as_kind(parse_qs(query).get("kind", [""])[0]))
    if kind := as_kind(text):
        return Claim(origin, kind=kind)
    return Claim(origin, id_in_code(text, pattern) or as_name(text))


def subfolder_claims(folders: Sequence[str], is_id: Callable[[str], bool]) -> list[Claim]:
    """What the path `[KIND/][CLAIM/]...` claims. Deeper folders, such as dates, count only if `is_id` says so."""
    kind = as_kind(folders[0]) if folders else None
    name, *deeper = [as_name(folder) for folder in folders[1 if kind else 0 :]] or [None]
    claims = [Claim("the subfolder", name, kind)] if name or kind else []
    return claims + [Claim("a folder below it", other) for other in deeper if other and is_id(other)]


class Agreed(NamedTuple):
    name: str | None
    kind: Kind
    dispute: str
    """Why the claims do not agree; empty if they do."""


def agree(claims: Sequence[Claim], default: Kind) -> Agreed:
    """The first name and the first kind that are claimed."""
    named = {claim.name: claim.origin for claim in reversed(claims) if claim.name}
    kinds = {claim.kind: claim.origin for claim in reversed(claims) if claim.kind}
    said = [f"{origin} says {what}" for found in (named, kinds) if len(found) > 1 for what, origin in found.items()]
    return Agreed(
        next((claim.name for claim in claims if claim.name), None),
        next((claim.kind for claim in claims if claim.kind), default),
        f"The claims disagree: {', '.join(sorted(said)[:6])}" if said else "",
    )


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
        """A QR code with a word that fits nobody counts only where no other claim names anybody."""
        if any(claim.name for claim in self._certain):
            return list(self._certain)
        return self._certain + self._doubtful[:1]

    def add(self, codes: Sequence[Code], page: int) -> None:
        for code in codes:
            claim = parse_code(code.text, f"the code on page {page}", self._pattern)
            is_one_word = ID.fullmatch(claim.name or "") and not code.text.lower().startswith("www.")
            if is_surely_a_claim(code.text, self._people, self._policy, self._pattern):
                self._certain.append(claim)
            elif self._policy == "ids" and code.is_qr and is_one_word:
                self._doubtful.append(claim)
