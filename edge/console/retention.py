"""Drop verdicts and pictures that are past their retention, by a count of time that a wrong clock cannot move far.

The console reads the clock every minute and adds up the steps. A step back, or a long one forward, is left out: it may
be a wrong clock as well as a long stop, and to keep a verdict too long can be mended while to erase it cannot.
"""

import logging
import sqlite3
import time
from contextlib import suppress
from typing import Literal

from edge.console.alerts import Alerts
from edge.console.enrolment.requests import DeskRequests
from edge.console.settings import ConsoleSettings
from edge.console.store import Store

log = logging.getLogger(__name__)

DAY_S = 86_400
LONGEST_STEP_S = 7 * DAY_S  # of the clock between two readings, that still counts as time having passed
PRUNED_AT_ONCE = 2000  # rows of one table, so that arriving verdicts never wait long
KEPT_IN_TRAIL = 1_000_000  # entries

MIGRATIONS = [
    [
        # Every verdict through `n` had arrived when the count stood at `counted`.
        "CREATE TABLE arrival_marks (n INTEGER PRIMARY KEY, counted REAL NOT NULL)",
        f"""INSERT INTO arrival_marks
            SELECT n, sum(iif(step BETWEEN 0 AND {LONGEST_STEP_S}, step, 0)) OVER (ORDER BY n)
            FROM (SELECT n, received - lag(received) OVER (ORDER BY n) AS step FROM details)""",
        "CREATE TABLE counted_time (clock REAL, counted REAL NOT NULL)",
        """INSERT INTO counted_time VALUES (
            (SELECT received FROM details ORDER BY n DESC LIMIT 1),
            (SELECT coalesce(max(counted), 0) FROM arrival_marks))""",
    ]
]


class CaseRetention:
    """Knows how old the verdicts are, and deletes by `keep_days` and `keep_pictures_days`."""

    def __init__(self, store: Store, alerts: Alerts, requests: DeskRequests, settings: ConsoleSettings) -> None:
        self._store = store
        self._alerts = alerts
        self._requests = requests
        self._settings = settings
        store.require("ages", MIGRATIONS)

    def count_time(self) -> None:
        """Count the time since the last call, and mark the verdicts that have arrived by now."""
        with self._store.transaction():
            now = time.time()
            last_clock, counted_s = self._store.row("SELECT clock, counted FROM counted_time")
            step_s = 0 if last_clock is None else now - last_clock
            if 0 <= step_s <= LONGEST_STEP_S:
                counted_s += step_s
            elif abs(step_s) > DAY_S:
                log.warning("The clock has moved by %+.0f days, which retention does not count", step_s / DAY_S)
                self._store.audit("clock jump", "console", days=round(step_s / DAY_S))
            self._store.rows("UPDATE counted_time SET clock = ?, counted = ?", now, counted_s)
            mark_newest = "INSERT OR IGNORE INTO arrival_marks SELECT n, ? FROM verdicts ORDER BY n DESC LIMIT 1"
            self._store.rows(mark_newest, counted_s)

    def count_time_at_stop(self) -> None:
        """Like `count_time`, but a full disk is no error: the last verdicts are then only kept a little longer."""
        with suppress(sqlite3.OperationalError):
            self.count_time()

    def prune(self) -> bool:
        """Drop some of what is past its retention, except open cases. True if there may be more."""
        self.count_time()
        last_old_picture = self._last_case_older_than(self._settings.keep_pictures_days)
        last_old_verdict = self._last_case_older_than(self._settings.keep_days)
        dropped_pictures = self._drop_oldest("pictures", last_old_picture)
        dropped_verdicts = self._drop_oldest("verdicts", last_old_verdict)
        if max(dropped_pictures, dropped_verdicts) >= PRUNED_AT_ONCE:
            return True
        self._store.rows("DELETE FROM arrival_marks WHERE n < ?", min(last_old_verdict, last_old_picture))
        self._store.rows("DELETE FROM subjects WHERE NOT EXISTS (SELECT 1 FROM verdicts WHERE subject = subjects.id)")
        self._alerts.drop_settled()
        self._requests.drop_old()
        self._prune_trail()
        return False

    def _last_case_older_than(self, days: float) -> int:
        """The number through which cases are surely older than this; 0 if none is."""
        select = "SELECT max(n) FROM arrival_marks WHERE counted < (SELECT counted FROM counted_time) - ?"
        return int(self._store.value(select, days * DAY_S) or 0)

    def _drop_oldest(self, table: Literal["pictures", "verdicts"], last_case: int) -> int:
        """Delete a table's oldest rows that belong to closed cases through this number. Returns how many."""
        oldest = f"SELECT n FROM {table} WHERE n <= ? AND n NOT IN (SELECT n FROM open_cases) ORDER BY n LIMIT ?"
        deleted = self._store.rows(f"DELETE FROM {table} WHERE n IN ({oldest}) RETURNING n", last_case, PRUNED_AT_ONCE)
        return len(deleted)

    def _prune_trail(self) -> None:
        trail = self._store.trail
        # A ledger keeps what it has not delivered, and the audit trail is delivered to nobody.
        trail.save_delivery(trail.delivery()._replace(published=trail.last()))
        trail.prune(KEPT_IN_TRAIL, 0)
