"""People whose signature references are too few, too old, or unlike each other."""

import threading
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from edge.console import imaging
from edge.console.sites.store import Sites
from edge.store.database import Database

ENOUGH = 5
OLD_AFTER_YEARS = 2
CHECKED_AT_ONCE = 25

MIGRATIONS = [
    [
        # A cache. `checked` says which references a person had then.
        """CREATE TABLE reference_checks (
            name TEXT PRIMARY KEY REFERENCES people ON DELETE CASCADE, checked TEXT NOT NULL, disagree INT NOT NULL
        ) WITHOUT ROWID"""
    ]
]
# Ids only grow, so any change to a person's references changes their count or their highest id.
_HELD = """SELECT people.name, count(id) AS number, max(signed) AS newest, count(id) || ' ' || max(id) AS held
    FROM people LEFT JOIN refs ON refs.name = people.name AND kind = 'signature' GROUP BY people.name
    HAVING number OR NOT EXISTS (SELECT 1 FROM refs WHERE refs.name = people.name)"""


class Weakness(NamedTuple):
    name: str
    references: int
    newest: str | None
    too_few: bool
    too_old: bool
    disagree: bool


class WeakReferences:
    def __init__(self, sites: Sites, worker: imaging.Imaging) -> None:
        self._sites = sites
        self._worker = worker
        self._checking = threading.Lock()

    def _database(self, site: str) -> Database:
        database = self._sites.people(site).database
        database.require("reference checks", MIGRATIONS)
        return database

    def unchecked(self, site: str) -> dict[str, str]:
        """The people whose references have not been compared since they changed, each with what they hold now."""
        changed = f"SELECT name, held FROM ({_HELD}) LEFT JOIN reference_checks USING (name)"
        return dict(self._database(site).rows(f"{changed} WHERE number > 1 AND checked IS NOT held"))

    def check_some(self, site: str) -> None:
        """Does nothing while another page is at it."""
        if not self._checking.acquire(blocking=False):
            return
        try:
            due = dict(list(self.unchecked(site).items())[:CHECKED_AT_ONCE])
            disagreeing = self._worker.call(imaging.disagreeing, self._sites.folder(site), list(due)) if due else []
            database = self._database(site)
            with database.transaction():
                for name, held in due.items():
                    database.rows(
                        "REPLACE INTO reference_checks SELECT name, ?, ? FROM people WHERE name = ?",
                        *(held, name in disagreeing, name),
                    )
        finally:
            self._checking.release()

    def listed(self, site: str) -> list[Weakness]:
        """Those whose references disagree come first. Who is enrolled only for other kinds is left out."""
        too_old_before = (datetime.now(UTC) - timedelta(days=365 * OLD_AFTER_YEARS)).isoformat()
        rows = self._database(site).rows(
            f"""SELECT name, number, newest, number < ? AS few, newest < ? AS old, disagree AND checked = held AS odd
                FROM ({_HELD}) LEFT JOIN reference_checks USING (name)
                WHERE few OR old OR odd ORDER BY odd IS NOT 1, name""",
            *(ENOUGH, too_old_before),
        )
        return [Weakness(*row) for row in rows]
