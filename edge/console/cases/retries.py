"""The rules on a name's sheets across desks. They give the same answers in whichever order the verdicts arrive."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from edge.console.desks import DeskRecord
from edge.console.store import Store
from edge.mqtt.messages import Envelope

MOST_WEIGHED = 100  # failed sheets of one name, and as many matches
MARK_STEP_S = 30

MIGRATIONS = [
    [
        # Two recent moments at which a desk had nothing to deliver.
        "CREATE TABLE nothing_waiting (desk INTEGER PRIMARY KEY, earlier REAL, later REAL NOT NULL)",
        # For a verdict whose desk's clock was not trusted, `verdicts.at` is when it arrived.
        """CREATE TABLE uncertain_times (
            n INTEGER PRIMARY KEY REFERENCES verdicts ON DELETE CASCADE, earliest INT NOT NULL)""",
    ]
]
_SHEETS = """SELECT n, said, coalesce(earliest, involved.at), involved.at, site || '/' || desks.name, body
    FROM involved {plan} CROSS JOIN details USING (n) JOIN desks ON desks.id = sender
    LEFT JOIN uncertain_times USING (n) WHERE involved.name = ? AND {condition} ORDER BY involved.at LIMIT ?"""


class Sheet(NamedTuple):
    """One that was handed in between `earliest` and `latest`."""

    n: int
    said: str
    earliest: int
    latest: int
    desk: str
    stream: str
    seq: int

    def may_follow(self, other: Sheet, within_s: float) -> bool:
        """One desk's ledger knows its own order, whatever its clock says."""
        same_ledger = (self.desk, self.stream) == (other.desk, other.stream)
        may_be_later = self.seq > other.seq if same_ledger else self.latest >= other.earliest
        return may_be_later and self.earliest <= other.latest + within_s


class Retries:
    def __init__(self, store: Store, hours: float) -> None:
        self._store = store
        self._window_s = hours * 3600
        store.require("retries", MIGRATIONS)

    def note_nothing_waiting(self, desk: DeskRecord) -> None:
        """The desk says that it has delivered everything, so whatever comes later was handed in later."""
        self._store.rows(
            """INSERT INTO nothing_waiting VALUES (?1, NULL, ?2)
               ON CONFLICT DO UPDATE SET earlier = later, later = ?2 WHERE abs(?2 - later) > ?3""",
            *(desk.id, time.time(), MARK_STEP_S),
        )

    def note_uncertain_time(self, desk: DeskRecord, n: int, received: int) -> None:
        # The later moment may be that of a message which waited in a broker during the same outage.
        earlier = self._store.value("SELECT earlier FROM nothing_waiting WHERE desk = ?", desk.id)
        earliest = min(earlier or received - self._window_s, received)
        self._store.rows("INSERT INTO uncertain_times VALUES (?, ?)", n, int(earliest))

    def _sheets(self, name: str, condition: str, *values: object, plan: str = "") -> list[Sheet]:
        sheets = []
        for *facts, body in self._store.rows(
            _SHEETS.format(plan=plan, condition=condition), name, *values, MOST_WEIGHED
        ):
            place = Envelope.model_validate_json(body)
            sheets.append(Sheet._make([*facts, place.stream, place.seq]))
        return sheets

    def around(self, name: str, n: int, at: int) -> Series:
        """The new case `n`, with the name's other sheets that it may have to do with."""
        earliest = self._store.value("SELECT earliest FROM uncertain_times WHERE n = ?", n) or at
        near = "involved.at >= ? AND coalesce(earliest, involved.at) <= ?"
        reach = earliest - self._window_s, at + self._window_s
        standing = "(SELECT decided FROM verdicts WHERE verdicts.n = involved.n) IS NOT 'accepted'"
        failed = self._sheets(
            name, f"said IN ('suspect', 'review') AND {standing} AND {near}", *reach, plan="INDEXED BY failed"
        )
        if not failed:
            return Series(n, [], [], self._window_s)
        [new] = self._sheets(name, "involved.at = ? AND n = ?", at, n)
        if new.said == "match":
            return Series(n, failed, [new], self._window_s)
        matches = self._sheets(name, f"said = 'match' AND {near}", earliest, reach[1])
        return Series(n, failed if new in failed else [*failed, new], matches, self._window_s)


class Series(NamedTuple):
    new: int
    """The case that has just arrived. Only what involves it is reported."""
    failed: list[Sheet]
    matches: list[Sheet]
    window_s: float

    def matches_after_suspects(self) -> Iterator[tuple[Sheet, Sheet]]:
        for match in self.matches:
            for suspect in self.failed:
                is_news = suspect.said == "suspect" and self.new in (match.n, suspect.n)
                if is_news and match.may_follow(suspect, self.window_s):
                    yield match, suspect

    def longest_run(self) -> list[Sheet]:
        """The most tries within the window of which all, or all but the last, failed. The last comes last."""
        runs = [
            [*(sheet for sheet in self.failed if sheet != last and last.may_follow(sheet, self.window_s)), last]
            for last in (*self.failed, *self.matches)
        ]
        with_new = [run for run in runs if any(sheet.n == self.new for sheet in run)]
        return max(with_new, key=lambda run: (len(run), run[-1].latest), default=[])
