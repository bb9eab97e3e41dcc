"""Who has which case open, and which cases each reviewer has skipped. A restart forgets both."""

import threading
import time
from collections import defaultdict

from edge.console.cases.store import QUEUES, CaseStore

PRESENT_S = 20  # an open page reports every few seconds


class Attendance:
    def __init__(self, cases: CaseStore) -> None:
        self._cases = cases
        self._lock = threading.RLock()
        self._last_seen: dict[tuple[int, str], float] = {}
        self._skipped = defaultdict[str, set[int]](set)

    def note_open(self, n: int, login: str) -> None:
        with self._lock:
            self._last_seen[n, login] = time.monotonic()

    def note_closed(self, n: int, login: str, *, skipped: bool = False) -> None:
        with self._lock:
            self._last_seen.pop((n, login), None)
            if skipped:
                self._skipped[login].add(n)

    def open_cases(self, besides: str = "") -> dict[int, list[str]]:
        """The logins that have each case open, leaving out the login `besides`."""
        logins: dict[int, list[str]] = {}
        with self._lock:
            earliest = time.monotonic() - PRESENT_S
            self._last_seen = {key: seen for key, seen in self._last_seen.items() if seen > earliest}
            for n, login in sorted(self._last_seen):
                if login != besides:
                    logins.setdefault(n, []).append(login)
        return logins

    def next_case(self, login: str, *, reserve: bool) -> int | None:
        """The most urgent case that nobody else has open, and that this login has not skipped."""
        with self._lock:
            passed_over = self._skipped[login] | set(self.open_cases(besides=login))
            for queue in QUEUES:
                for n in self._cases.oldest(queue, len(passed_over) + 1):
                    if n not in passed_over:
                        if reserve:
                            self.note_open(n, login)
                        return n
        return None

    def forget_skipped(self, login: str) -> None:
        with self._lock:
            self._skipped.pop(login, None)
