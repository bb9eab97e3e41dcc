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


def parse_code(text: str, origin: str) -> Claim:
    """A code holds a plain id, the name of a kind, or `inkgate:ID?kind=KIND` with either part left out."""
    if is_prefixed(text):
        name, _, query = text.strip()[len(PREFIX) :].partition("?")
        return Claim(origin, as_name(unquote(name)), as_kind(parse_qs(query).get("kind", [""])[0]))
    kind = as_kind(text)
    return Claim(origin, None if kind else as_name(text), kind)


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


class SheetClaims:
    """Gathers the claims of one document: those that came with it, and the codes on its pages.

    Forms also carry web addresses, form numbers and postage, which claim nothing.
    """

    def __init__(self, people: "People", policy: CodePolicy, given: Sequence[Claim]) -> None:
        self._people = people
        self._policy = policy
        self._certain = list(given)
        self._doubtful: list[Claim] = []

    def all(self) -> list[Claim]:
        """A QR code with a word that fits nobody counts only where no other claim names anybody."""
        if any(claim.name for claim in self._certain):
            return list(self._certain)
        return self._certain + self._doubtful[:1]

    def add(self, codes: Sequence["Code"], page: int) -> None:
        for code in codes:
            claim = parse_code(code.text, f"the code on page {page}")
            if is_prefixed(code.text):
                self._certain.append(claim)
            elif self._policy == "ids":
                if claim.kind or (claim.name and self._people.has_name_like(claim.name)):
                    self._certain.append(claim)
                elif code.is_qr and ID.fullmatch(claim.name or "") and not code.text.lower().startswith("www."):
                    self._doubtful.append(claim)
