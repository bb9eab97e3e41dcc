"""A desk's copy of its site's people, kept up by the console's log of changes."""

from edge.errors import InkgateError
from edge.mqtt.messages import Change, Changes, Position
from edge.store.database import Database, Migration
from edge.store.people import People, Reference, digest_of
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


def has_target(people: People, removal: Change) -> bool:
    """Whether there is anything to do for a removal. A person who is not enrolled may still be on scans."""
    return removal.change == "remove" or people.owner_of(removal.reference) == removal.name


def apply(people: People, change: Change) -> None:
    """Make one change, at the console or at a desk. Raises InkgateError if it cannot be made."""
    name, by = change.name, change.by
    match change.change:
        case "enrol" if change.kind and change.image:
            people.add(name, change.kind, change.image, by, change.signed)
        case "staff":
            people.set_staff(name, change.staff, by)
        case "remove":
            people.erase(name, by)
        case "remove reference":
            people.remove_reference(change.reference or "", by)
        case "account":
            people.set_account(name, change.signers, change.required, by)
        case "remove account":
            people.remove_account(name, by)


class Replica:
    """References that the site does not know, from before the desk joined, stay in use and count as unshared."""

    def __init__(self, people: People) -> None:
        self.people, self.database = people, people.database
        self.database.require("replica", MIGRATIONS)
        self._unshared: int | None = None

    def position(self) -> Position:
        number, change_id = self.database.rows("SELECT number, id FROM replica")[0]
        return Position(number=number, id=change_id)

    def unshared_count(self) -> int:
        if self._unshared is None:
            self._unshared = int(self.database.value(f"SELECT count(*) {_UNSHARED}"))
        return self._unshared

    def unshared(self, count: int) -> list[Reference]:
        columns = "name, kind, digest, added, signed, image"
        rows = self.database.rows(f"SELECT {columns} {_UNSHARED} ORDER BY id LIMIT ?", count)
        return [Reference(*row) for row in rows]

    def receive(self, batch: Changes) -> bool:
        """Apply a batch, if it is the next one."""
        position = self.position()
        if batch.until == position or (batch.since.number and batch.since != position):
            return False
        with self.database.transaction():
            if not batch.since.number:
                # The console does not know our place in its log. If it was restored, it needs its removals back.
                self.database.rows("DELETE FROM shared")
                for (removal,) in self.database.rows("SELECT body FROM removals"):
                    self.people.ledger.append("removed before", {"removal": removal})
            for change in batch.changes:
                try:
                    self._take(change.model_copy(update={"by": f"console: {change.by}"}), change)
                except InkgateError as error:
                    self.people.ledger.append(
                        "conflict", {"change": change.change, "name": change.name, "reason": str(error)}
                    )
            self.database.rows("UPDATE replica SET number = ?, id = ?", batch.until.number, batch.until.id)
        if any(change.change.startswith("remove") for change in batch.changes):
            self.database.flush_erased()
        self._unshared = None
        return True

    def _take(self, change: Change, sealed: Change) -> None:
        database, people = self.database, self.people
        if change.change == "enrol":
            self._enrol(change)
        elif change.change in ("remove", "remove reference"):
            if not database.rows(
                "INSERT OR IGNORE INTO removals VALUES (?, ?) RETURNING id", change.id, sealed.model_dump_json()
            ):
                return
            for enrolment in change.undoes:
                database.rows("INSERT OR IGNORE INTO undone VALUES (?)", enrolment)
            if has_target(people, change):
                apply(people, change)
                if not change.undoes and people.find(change.name) and not people.references(change.name):
                    people.erase(change.name, change.by)  # the site has turned down all that this desk had of them
        elif change.change == "account":
            self._set_account(change)
        elif people.find(change.name) or people.account(change.name):
            apply(people, change)

    def _enrol(self, change: Change) -> None:
        undone = self.database.value("SELECT 1 FROM undone WHERE enrolment = ?", change.id)
        if change.kind and change.image and not undone:
            digest = digest_of(change.kind, change.image)
            if (owner := self.people.owner_of(digest)) != change.name:
                if owner:  # the same image under another name: the site's word counts
                    self.people.remove_reference(digest, change.by)
                apply(self.people, change)
            self.database.rows("INSERT OR IGNORE INTO shared VALUES (?)", digest)

    def _set_account(self, change: Change) -> None:
        """Signers who have been removed since are left out, but as many must sign as before."""
        if signers := [name for name in change.signers if self.people.find(name)]:
            possible = min(change.required, len(signers))
            apply(self.people, change.model_copy(update={"signers": signers, "required": possible}))
        self.database.rows(
            "INSERT INTO accounts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET required = ?2", change.name, change.required
        )
