"""The one record of whom stored images may show, and the one way to erase by it. Desks and the console both use it.

A store of images calls `note` before it keeps any, and has a trigger that drops a verdict's images when its rows in
`may_show` are deleted. So `erase` reaches every store in the database, whichever of them this process has opened.
"""

import json
from collections.abc import Iterable

from edge.store.database import Database

MIGRATIONS = [
    [
        # `verdict` has no type: it is an id at a desk, and a case number at the console.
        # The key's columns come first, or SQLite 3.40 calls the table damaged.
        """CREATE TABLE may_show (
            verdict NOT NULL, name TEXT NOT NULL, site TEXT NOT NULL, PRIMARY KEY (verdict, name)) WITHOUT ROWID""",
        "CREATE INDEX may_show_by_name ON may_show (site, name)",
        """CREATE TABLE erased (
            site TEXT, name TEXT, unfinished INT NOT NULL, PRIMARY KEY (site, name)) WITHOUT ROWID""",
        "CREATE INDEX unfinished_erasures ON erased (site) WHERE unfinished",
    ]
]
ANYBODY = ""
"""Stands for all people, on a scan that may show some who cannot be named. Every removal erases such a scan."""
_AMONG_NAMES = "site = ? AND name IN (SELECT value FROM json_each(?))"


class Shown:
    """Who may be on which verdict's images, and who has been erased.

    `site` tells apart the people of the console's sites. A desk has only one set of people.
    """

    def __init__(self, database: Database, site: str = "") -> None:
        self._database = database
        self._site = site

    def create_tables(self) -> None:
        """Create or upgrade the tables. Call it before the migrations of a store that has a trigger on them."""
        self._database.require("shown", MIGRATIONS)

    def note(self, verdict: str | int, names: Iterable[str]) -> bool:
        """Record whom a verdict's images may show. False if one of them is erased: then the images must not be kept."""
        listed = json.dumps(sorted(names))
        if self._database.value(f"SELECT 1 FROM erased WHERE {_AMONG_NAMES}", self._site, listed):
            return False
        self._database.rows(
            "INSERT OR IGNORE INTO may_show SELECT ?, value, ? FROM json_each(?)", verdict, self._site, listed
        )
        return True

    def includes(self, name: str) -> bool:
        """Whether any stored image may show this person."""
        return bool(self._database.value("SELECT 1 FROM may_show WHERE site = ? AND name = ?", self._site, name))

    def erase(self, name: str, accounts: Iterable[str] = ()) -> None:
        """Erase all images that may show a person, or are of the accounts they sign for. Refuse theirs from now on."""
        listed = json.dumps([name, *accounts, ANYBODY])
        self._database.rows(
            f"DELETE FROM may_show WHERE verdict IN (SELECT verdict FROM may_show WHERE {_AMONG_NAMES})",
            *(self._site, listed),
        )
        self._database.rows("REPLACE INTO erased VALUES (?, ?, 1)", self._site, name)

    def admit(self, name: str) -> None:
        """Record that a name is in use again, so that new images under it are kept."""
        self._database.rows("DELETE FROM erased WHERE site = ? AND name = ?", self._site, name)

    def unfinished(self) -> list[str]:
        """Erased people whose images may still lie in files beside the database."""
        return self._database.column("SELECT name FROM erased WHERE unfinished AND site = ?", self._site)

    def mark_finished(self, name: str) -> None:
        """Record that an erased person's images are gone from the files too."""
        self._database.rows("UPDATE erased SET unfinished = 0 WHERE site = ? AND name = ?", self._site, name)
