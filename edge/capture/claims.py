"""Who a document is said to be from, and what kind it is said to be."""

import threading
import time
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import parse_qs, unquote

from edge import names
from edge.verdict import KINDS, Kind

PREFIX = "inkgate:"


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


class _Given(NamedTuple):
    claim: Claim
    source: str | None
    time: float


class PendingClaims:
    """Claims that wait for their document. Each covers one, and a newer one from the same origin replaces it."""

    def __init__(self, lifetime_s: float) -> None:
        self._lifetime_s, self._lock = lifetime_s, threading.Lock()
        self._given: dict[tuple[str, bool], _Given] = {}

    def give(self, claim: Claim, source: str | None = None) -> None:
        """A claim with neither name nor kind withdraws the earlier ones from its origin."""
        with self._lock:
            if claim.name or claim.kind:
                self._given[claim.origin, bool(claim.name)] = _Given(claim, source, time.monotonic())
            else:
                self._given = {key: given for key, given in self._given.items() if key[0] != claim.origin}

    def waiting(self, source: str, at_desk: bool = True, arrived: float | None = None) -> list[Claim]:
        """Those for a document that arrived at this time: one given later is for the next customer."""
        arrived = time.monotonic() if arrived is None else arrived
        with self._lock:
            return [
                given.claim
                for given in self._given.values()
                if 0 <= arrived - given.time <= self._lifetime_s
                and (given.source == source or (at_desk and not given.source))
            ]

    def use(self, claims: Sequence[Claim]) -> None:
        with self._lock:
            self._given = {key: g for key, g in self._given.items() if not any(g.claim is used for used in claims)}
