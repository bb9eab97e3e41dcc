"""What a desk keeps while it follows its site's people: its place in the log, and what came from there."""

from collections.abc import Iterable
from typing import NamedTuple

from edge.store.database import Database, Migration
from edge.store.people import People, Reference
from edge.store.shown import Shown


def _erase_people_never_enrolled(database: Database) -> None:
    """Format 1 noted the removal of somebody who was not enrolled here, and kept their scans."""
    for (name,) in database.rows(
        """SELECT json_extract(body, '$.name') FROM removals WHERE json_extract(body, '$.change') = 'remove'
           EXCEPT SELECT name FROM people EXCEPT SELECT name FROM accounts"""
    ):
        Shown(database).erase(name)


MIGRATIONS: list[Migration] = [
    [
        "CREATE TABLE replica (number INT NOT NULL, id TEXT NOT NULL)",
        "INSERT INTO replica VALUES (0, '')",
        "CREATE TABLE shared (digest TEXT PRIMARY KEY REFERENCES refs (digest) ON DELETE CASCADE) WITHOUT ROWID",
        "CREATE TABLE removals (id TEXT PRIMARY KEY, body TEXT NOT NULL) WITHOUT ROWID",
        "CREATE TABLE undone (enrolment TEXT PRIMARY KEY) WITHOUT ROWID",
    ],
    [_erase_people_never_enrolled],
]
_UNSHARED = "FROM refs WHERE digest NOT IN shared"


class LogPlace(NamedTuple):
    """A change in one of the console's logs. Before the first, the number is 0 and the id is empty."""

    number: int
    id: str


class SitePeople:
    """The tables behind `edge.mqtt.replica`. A reference is shared if the site has sent it."""

    def __init__(self, people: People) -> None:
        self._database = people.database
        self._database.require("replica", MIGRATIONS)

    def position(self) -> LogPlace:
        """The last change that the desk has taken."""
        return LogPlace(*self._database.rows("SELECT number, id FROM replica")[0])

    def advance(self, number: int, change_id: str) -> None:
        """Record that all changes through this one have been taken."""
        self._database.rows("UPDATE replica SET number = ?, id = ?", number, change_id)

    def mark_shared(self, digest: str) -> None:
        """Record that the site holds this reference too."""
        self._database.rows("INSERT OR IGNORE INTO shared VALUES (?)", digest)

    def forget_shared(self) -> None:
        """Count no reference as the site's, because its log starts again."""
        self._database.rows("DELETE FROM shared")

    def unshared_count(self) -> int:
        """How many references the desk holds and its site does not."""
        return int(self._database.value(f"SELECT count(*) {_UNSHARED}"))

    def unshared(self, count: int) -> list[Reference]:
        """The oldest of the references that the desk holds and its site does not."""
        columns = "name, kind, digest, added, signed, image"
        rows = self._database.rows(f"SELECT {columns} {_UNSHARED} ORDER BY id LIMIT ?", count)
        return [Reference(*row) for row in rows]

    def note_removal(self, change_id: str, body: str, undoes: Iterable[str]) -> bool:
        """Keep a removal's JSON for good, with the ids of the enrolments that it ends. False if it is known already."""
        if not self._database.rows("INSERT OR IGNORE INTO removals VALUES (?, ?) RETURNING id", change_id, body):
            return False
        for enrolment in undoes:
            self._database.rows("INSERT OR IGNORE INTO undone VALUES (?)", enrolment)
        return True

    def removals(self) -> list[str]:
        """The JSON of every removal that the site has sent."""
        return self._database.column("SELECT body FROM removals")

    def is_undone(self, enrolment: str) -> bool:
        """Whether a removal has ended the enrolment with this id. A restored console may send it again."""
        return bool(self._database.value("SELECT 1 FROM undone WHERE enrolment = ?", enrolment))
