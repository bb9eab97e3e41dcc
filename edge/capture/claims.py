"""Claims that were given at the desk, and wait for their document."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from edge.document.claims import Claim
from edge.store.arrivals import Arrivals

log = logging.getLogger(__name__)


class _Given(NamedTuple):
    claim: Claim
    source: str | None
    """The only source whose documents may take it; None for any at the desk."""
    given_at: float
    """By the monotonic clock."""

    def is_among(self, claims: Sequence[Claim]) -> bool:
        """Compare by identity, since an equal claim that was given later is for the next document."""
        return any(self.claim is claim for claim in claims)


def _is_replaced(old: Claim, new: Claim) -> bool:
    withdraws = not new.name and not new.kind
    says_the_same_thing = bool(old.name) == bool(new.name)  # a name replaces a name, and a kind a kind
    return old.origin == new.origin and (withdraws or says_the_same_thing)


class PendingClaims:
    """Claims that wait for their document. Each covers one, and a newer one from the same origin replaces it."""

    def __init__(self, lifetime_s: float, store: Arrivals | None = None) -> None:
        self._lifetime_s = lifetime_s
        self._store = store
        self._lock = threading.Lock()
        saved = store.pending_claims() if store else []
        self._given = [_Given(Claim(*claim), source, given_at) for claim, source, given_at in saved]
        self._last_used: list[_Given] = []
        self.before_new_claim: Callable[[], None] = lambda: None
        """Lets a source that polls bind what has already arrived to the claims that are about to be replaced."""

    def give(self, claim: Claim, source: str | None = None) -> None:
        """Add a claim, for documents of `source` or of any source at the desk.

        A claim with neither name nor kind withdraws the earlier ones from its origin.
        """
        self.before_new_claim()
        with self._lock:
            self._last_used = []
            kept = [given for given in self._given if not _is_replaced(given.claim, claim)]
            if claim.name or claim.kind:
                kept.append(_Given(claim, source, time.monotonic()))
            self._keep(kept)

    def waiting(self, source: str, at_desk: bool = True) -> list[Claim]:
        """Return the claims for a document that arrives now from this source, without using them up."""
        now = time.monotonic()
        with self._lock:
            fresh = [given for given in self._given if now - given.given_at <= self._lifetime_s]
        return [given.claim for given in fresh if given.source == source or (at_desk and not given.source)]

    def use(self, claims: Sequence[Claim]) -> None:
        """Use up claims that `waiting` returned, now that they have found their document."""
        with self._lock:
            used = [given for given in self._given if given.is_among(claims)]
            if used:
                self._last_used = used
                self._keep([given for given in self._given if not given.is_among(claims)])

    def give_back(self, claims: Sequence[Claim]) -> None:
        """Let used claims wait again, since what took them was no document. Does nothing if a newer one was given."""
        with self._lock:
            returned = [given for given in self._last_used if given.is_among(claims)]
            if returned:
                self._last_used = []
                self._keep(returned + self._given)

    def _keep(self, claims: list[_Given]) -> None:
        self._given = claims
        try:
            if self._store:
                self._store.set_pending_claims(claims)
        except sqlite3.DatabaseError as error:  # a full disk must not part a sheet from its claim
            log.warning("The waiting claims would not survive a restart: %s", error)
