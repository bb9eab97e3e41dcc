"""How old verdicts are, for retention, by a count of time that a wrong clock cannot move far.

The console reads the clock every minute and adds up the steps. A step back, or a long one forward, is left out: it may
be a wrong clock as well as a long stop, and to keep a verdict too long can be mended while to erase it cannot.
"""

import logging
import time

from edge.console.store import Store

log = logging.getLogger(__name__)

DAY_S = 86_400
LONGEST_STEP_S = 7 * DAY_S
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


class Ages:
    def __init__(self, store: Store) -> None:
        self._store = store
        store.require("ages", MIGRATIONS)

    def tick(self) -> None:
        """Count the time since the last tick, and mark the verdicts that have arrived."""
        with self._store.transaction():
            now = time.time()
            clock, counted = self._store.row("SELECT clock, counted FROM counted_time")
            step_s = 0 if clock is None else now - clock
            if 0 <= step_s <= LONGEST_STEP_S:
                counted += step_s
            elif abs(step_s) > DAY_S:
                log.warning("The clock has moved by %+.0f days, which retention does not count", step_s / DAY_S)
                self._store.audit("clock jump", "console", days=round(step_s / DAY_S))
            self._store.rows("UPDATE counted_time SET clock = ?, counted = ?", now, counted)
            self._store.rows(
                "INSERT OR IGNORE INTO arrival_marks SELECT n, ? FROM verdicts ORDER BY n DESC LIMIT 1", counted
            )

    def last_older_than(self, days: float) -> int:
        """The number through which verdicts are surely older than this; 0 if none is."""
        last = "SELECT max(n) FROM arrival_marks WHERE counted < (SELECT counted FROM counted_time) - ?"
        return int(self._store.value(last, days * DAY_S) or 0)

    def drop_marks_before(self, n: int) -> None:
        self._store.rows("DELETE FROM arrival_marks WHERE n < ?", n)
