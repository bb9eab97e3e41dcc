"""Who has which case open, and which cases each reviewer has skipped. A restart forgets both."""

import threading
import time
from collections import defaultdict
from typing import NamedTuple

from edge.console.cases.queues import QUEUES, CaseQueues

PRESENT_S = 20  # for which a case counts as open after a page has said so; an open page does every few seconds


class _OpenPage(NamedTuple):
    case_number: int
    login: str


class Attendance:
    """Keeps reviewers from working on the same case. Any thread may use it."""

    def __init__(self, queues: CaseQueues) -> None:
        self._queues = queues
        self._lock = threading.RLock()
        self._last_seen: dict[_OpenPage, float] = {}
        self._skipped: defaultdict[str, set[int]] = defaultdict(set)

    def note_open(self, case_number: int, login: str) -> None:
        """Note that a login has a case on its screen now."""
        with self._lock:
            self._last_seen[_OpenPage(case_number, login)] = time.monotonic()

    def note_closed(self, case_number: int, login: str, *, skipped: bool = False) -> None:
        """Note that a login has left a case. One that it has `skipped` is not offered to it again."""
        with self._lock:
            self._last_seen.pop(_OpenPage(case_number, login), None)
            if skipped:
                self._skipped[login].add(case_number)

    def open_cases(self, besides: str = "") -> dict[int, list[str]]:
        """By case number, the logins that have it open, leaving out the login `besides`."""
        logins: dict[int, list[str]] = {}
        with self._lock:
            earliest = time.monotonic() - PRESENT_S
            self._last_seen = {page: seen for page, seen in self._last_seen.items() if seen > earliest}
            for page in sorted(self._last_seen):
                if page.login != besides:
                    logins.setdefault(page.case_number, []).append(page.login)
        return logins

    def next_case(self, login: str, *, reserve: bool) -> int | None:
        """The number of the most urgent case that nobody else has open and this login has not skipped, or None.

        With `reserve` it counts as open at once, so that no other login is given it while its page loads.
        """
        with self._lock:
            passed_over = self._skipped[login] | set(self.open_cases(besides=login))
            for queue in QUEUES:
                for case_number in self._queues.oldest(queue, len(passed_over) + 1):
                    if case_number in passed_over:
                        continue
                    if reserve:
                        self.note_open(case_number, login)
                    return case_number
        return None

    def forget_skipped(self, login: str) -> None:
        """Let the cases that a login has skipped come round again."""
        with self._lock:
            self._skipped.pop(login, None)
