"""People whose signature references are too few, too old, or unlike each other."""

import itertools
import threading
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from edge.console import imaging
from edge.console.sites.store import Sites
from edge.store.database import Database

ENOUGH_REFERENCES = 5
OLD_AFTER_YEARS = 2
CHECKED_AT_ONCE = 25  # people

MIGRATIONS = [
    [
        # A cache. `checked` says which references a person had then.
        """CREATE TABLE reference_checks (
            name TEXT PRIMARY KEY REFERENCES people ON DELETE CASCADE, checked TEXT NOT NULL, disagree INT NOT NULL
        ) WITHOUT ROWID"""
    ]
]
# `held` stands for a person's references. Ids only grow, so any change moves their count or their highest id.
_SIGNERS = """SELECT people.name, count(id) AS number, max(signed) AS newest, count(id) || ' ' || max(id) AS held
    FROM people LEFT JOIN refs ON refs.name = people.name AND kind = 'signature' GROUP BY people.name
    HAVING number OR NOT EXISTS (SELECT 1 FROM refs WHERE refs.name = people.name)"""
_SIGNERS_WITH_CHECKS = f"({_SIGNERS}) LEFT JOIN reference_checks USING (name)"


class Weakness(NamedTuple):
    """A person who should be asked for more signatures, and why."""

    name: str
    references: int
    newest: str | None
    """When the newest of them was signed."""
    too_few: bool
    too_old: bool
    disagree: bool


class WeakReferences:
    """Finds such people. What the comparison of a person's references gave is kept in the site's database."""

    def __init__(self, sites: Sites, child: imaging.Imaging) -> None:
        self._sites = sites
        self._imaging = child
        self._checking = threading.Lock()

    def _database(self, site: str) -> Database:
        database = self._sites.people(site).database
        database.require("reference checks", MIGRATIONS)
        return database

    def unchecked(self, site: str) -> dict[str, str]:
        """The people whose references have not been compared since they changed, each with a mark of those."""
        select = f"SELECT name, held FROM {_SIGNERS_WITH_CHECKS} WHERE number > 1 AND checked IS NOT held"
        return dict(self._database(site).rows(select))

    def check_some(self, site: str) -> None:
        """Compare the references of a few unchecked people. Does nothing while another thread is at it."""
        if not self._checking.acquire(blocking=False):
            return
        try:
            due = dict(itertools.islice(self.unchecked(site).items(), CHECKED_AT_ONCE))
            if due:
                self._check(site, due)
        finally:
            self._checking.release()

    def _check(self, site: str, due: dict[str, str]) -> None:
        disagreeing = self._imaging.call(imaging.disagreeing, self._sites.folder(site), list(due))
        database = self._database(site)
        unless_removed = "REPLACE INTO reference_checks SELECT name, ?, ? FROM people WHERE name = ?"
        with database.transaction():
            for name, held in due.items():
                database.rows(unless_removed, held, name in disagreeing, name)

    def listed(self, site: str) -> list[Weakness]:
        """A site's people with weak references, first those that disagree. Who has only other kinds is left out."""
        too_old_before = datetime.now(UTC) - timedelta(days=365 * OLD_AFTER_YEARS)
        select = f"""SELECT name, number, newest, number < ? AS few, newest < ? AS old,
                disagree AND checked = held AS odd
            FROM {_SIGNERS_WITH_CHECKS} WHERE few OR old OR odd ORDER BY odd IS NOT 1, name"""
        rows = self._database(site).rows(select, ENOUGH_REFERENCES, too_old_before.isoformat())
        return [Weakness(*row) for row in rows]
