"""The rules on a name's sheets across desks. They give the same answers in whichever order the verdicts arrive."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from edge.console.desks import DeskRecord
from edge.console.store import Store
from edge.mqtt.messages import Envelope

MOST_WEIGHED = 100  # failed sheets of one name, and as many matches
MARK_STEP_S = 30  # the least time between the two moments that `nothing_waiting` keeps of a desk

MIGRATIONS = [
    [
        # Two recent moments at which a desk had nothing to deliver.
        "CREATE TABLE nothing_waiting (desk INTEGER PRIMARY KEY, earlier REAL, later REAL NOT NULL)",
        # For a verdict whose desk's clock was not trusted, `verdicts.at` is when it arrived.
        """CREATE TABLE uncertain_times (
            n INTEGER PRIMARY KEY REFERENCES verdicts ON DELETE CASCADE, earliest INT NOT NULL)""",
    ]
]
_SELECT_TRIES = """SELECT n, said, coalesce(earliest, involved.at) AS earliest, involved.at AS latest,
    site || '/' || desks.name AS desk, body
    FROM involved {plan} CROSS JOIN details USING (n) JOIN desks ON desks.id = sender
    LEFT JOIN uncertain_times USING (n) WHERE involved.name = ? AND {condition} ORDER BY involved.at LIMIT ?"""
_MAY_LIE_BETWEEN = "involved.at >= ? AND coalesce(uncertain_times.earliest, involved.at) <= ?"
_NOT_ACCEPTED = "(SELECT decided FROM verdicts WHERE verdicts.n = involved.n) IS NOT 'accepted'"


class SheetTry(NamedTuple):
    """A sheet that was handed in under some name between `earliest` and `latest`, in Unix time."""

    n: int
    """The number of its case."""
    said: str
    """The desk's verdict."""
    earliest: int
    latest: int
    desk: str
    stream: str
    seq: int
    """Its place in the desk's ledger, which `stream` names."""

    def may_follow(self, other: SheetTry, within_s: float) -> bool:
        """Whether this one may have been handed in after the other, and at most `within_s` seconds later."""
        # One desk's ledger knows its own order, whatever its clock says.
        same_ledger = self.desk == other.desk and self.stream == other.stream
        may_be_later = self.seq > other.seq if same_ledger else self.latest >= other.earliest
        return may_be_later and self.earliest <= other.latest + within_s


class MatchAfterSuspect(NamedTuple):
    """A match, and the suspect under the same name that it may follow."""

    match: SheetTry
    suspect: SheetTry


class Series(NamedTuple):
    """The tries under one name around a case that has just arrived. Only what involves that case is reported."""

    new_case: int
    failed: list[SheetTry]
    matches: list[SheetTry]
    window_s: float

    def matches_after_suspects(self) -> Iterator[MatchAfterSuspect]:
        """Each match that may follow a suspect within the window, where one of the two is the new case."""
        for match in self.matches:
            for failed in self.failed:
                is_news = failed.said == "suspect" and self.new_case in (match.n, failed.n)
                if is_news and match.may_follow(failed, self.window_s):
                    yield MatchAfterSuspect(match, failed)

    def longest_run(self) -> list[SheetTry]:
        """The most tries within the window of which all, or all but the last, failed. The last comes last."""
        runs = []
        for last in self.failed + self.matches:
            before = [failed for failed in self.failed if failed != last and last.may_follow(failed, self.window_s)]
            run = [*before, last]
            if any(attempt.n == self.new_case for attempt in run):
                runs.append(run)
        return max(runs, key=lambda run: (len(run), run[-1].latest), default=[])


class Retries:
    """Finds the tries under a name that lie within `hours` of each other, even where a desk's clock is not trusted."""

    def __init__(self, store: Store, hours: float) -> None:
        self._store = store
        self._window_s = hours * 3600
        store.require("retries", MIGRATIONS)

    def note_nothing_waiting(self, desk: DeskRecord) -> None:
        """Note that a desk says it has delivered everything: whatever comes later was handed in later."""
        upsert = """INSERT INTO nothing_waiting VALUES (?1, NULL, ?2)
            ON CONFLICT DO UPDATE SET earlier = later, later = ?2 WHERE abs(?2 - later) > ?3"""
        self._store.rows(upsert, desk.id, time.time(), MARK_STEP_S)

    def note_uncertain_time(self, desk: DeskRecord, case_number: int, received: int) -> None:
        """Record how early a case may have been handed in, where only the time of its arrival is known."""
        # The later moment may be that of a message which waited in a broker during the same outage.
        last_idle = self._store.value("SELECT earlier FROM nothing_waiting WHERE desk = ?", desk.id)
        earliest = min(last_idle, received) if last_idle else received - self._window_s
        self._store.rows("INSERT INTO uncertain_times VALUES (?, ?)", case_number, int(earliest))

    def around(self, name: str, case_number: int, at: int) -> Series:
        """A new case with the name's other tries that it may have to do with. `at` is the case's time."""
        earliest = self._store.value("SELECT earliest FROM uncertain_times WHERE n = ?", case_number) or at
        start = earliest - self._window_s
        end = at + self._window_s
        has_failed = f"said IN ('suspect', 'review') AND {_NOT_ACCEPTED} AND {_MAY_LIE_BETWEEN}"
        failed = self._tries(name, has_failed, start, end, plan="INDEXED BY failed")
        if not failed:
            return Series(case_number, [], [], self._window_s)
        [new] = self._tries(name, "involved.at = ? AND n = ?", at, case_number)
        if new.said == "match":
            return Series(case_number, failed, [new], self._window_s)
        if new not in failed:  # it lies beyond MOST_WEIGHED
            failed.append(new)
        matches = self._tries(name, f"said = 'match' AND {_MAY_LIE_BETWEEN}", earliest, end)
        return Series(case_number, failed, matches, self._window_s)

    def _tries(self, name: str, condition: str, *values: object, plan: str = "") -> list[SheetTry]:
        select = _SELECT_TRIES.format(plan=plan, condition=condition)
        tries = []
        for row in self._store.rows(select, name, *values, MOST_WEIGHED):
            entry = Envelope.model_validate_json(row["body"])
            tries.append(
                SheetTry(row["n"], row["said"], row["earliest"], row["latest"], row["desk"], entry.stream, entry.seq)
            )
        return tries
