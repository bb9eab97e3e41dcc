"""Claims that were given at the desk, and wait for their document."""

import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

from edge.document.claims import Claim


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
