"""Enrolled people, their reference images, and the accounts they may sign for."""

import hashlib
import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from edge import names
from edge.errors import InkgateError, Refused
from edge.store.backup import SET_ASIDE
from edge.store.database import DESK_FILE, Database
from edge.store.kept_scans import KeptScans
from edge.store.ledger import Ledger, utc_now
from edge.verdict import Kind

MIGRATIONS = [
    [
        "CREATE TABLE people (name TEXT PRIMARY KEY, staff INT NOT NULL, since TEXT NOT NULL) WITHOUT ROWID",
        "CREATE INDEX staff ON people (name) WHERE staff",
        """CREATE TABLE refs (
            id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
            kind TEXT NOT NULL, digest TEXT NOT NULL UNIQUE, added TEXT NOT NULL, image BLOB NOT NULL)""",
        "CREATE INDEX refs_by_name ON refs (kind, name)",
        "CREATE INDEX refs_by_person ON refs (name)",
        "CREATE TABLE accounts (name TEXT PRIMARY KEY, required INT NOT NULL) WITHOUT ROWID",
        """CREATE TABLE signers (
            account TEXT REFERENCES accounts ON DELETE CASCADE, name TEXT REFERENCES people ON DELETE CASCADE,
            PRIMARY KEY (account, name)) WITHOUT ROWID""",
        "CREATE INDEX signers_by_name ON signers (name)",
        "CREATE TABLE revisions (kind TEXT PRIMARY KEY, revision INT NOT NULL) WITHOUT ROWID",
        *(
            f"""CREATE TRIGGER refs_{event} AFTER {event} ON refs BEGIN
                INSERT INTO revisions VALUES ({row}.kind, 1) ON CONFLICT DO UPDATE SET revision = revision + 1; END"""
            for event, row in (("insert", "new"), ("delete", "old"))
        ),
    ],
    ["ALTER TABLE refs ADD COLUMN signed TEXT NOT NULL DEFAULT ''", "UPDATE refs SET signed = added"],
]


@dataclass(frozen=True)
class Person:
    """Somebody who is enrolled."""

    name: str
    staff: bool
    since: str
    """When this data folder got their first reference."""
    references: dict[Kind, int]
    """How many they have of each kind."""


@dataclass(frozen=True)
class Reference:
    """One enrolled sample. `image` is a whole image file, from which any later model can derive its template."""

    name: str
    kind: Kind
    digest: str
    added: str
    """When this data folder got it."""
    signed: str
    """The time of the sheet that it was taken from, or else of its enrolment. It is the same all over a fleet."""
    image: bytes


@dataclass(frozen=True)
class Account:
    """A name under which `required` of the enrolled `signers` must sign."""

    name: str
    signers: list[str]
    required: int


def digest_of(kind: Kind, image: bytes) -> str:
    """The SHA-256 that names a reference, on every desk and at the console."""
    return hashlib.sha256(kind.encode() + image).hexdigest()


class People:
    """The people and accounts of one data folder. Each change is written to the ledger in the same transaction.

    `by` says who makes a change. A desk in a fleet refuses those that are `local`.

    Other stores tie what they hold about a person to `people` or `refs` with ON DELETE CASCADE.
    The images of documents go by `edge.store.shown`.
    """

    def __init__(self, database: Database) -> None:
        self.database = database
        self.ledger = Ledger(database)
        database.require("people", MIGRATIONS)
        self.kept_scans = KeptScans(self.ledger)

    def require_local_changes(self) -> None:
        """Raise Refused if only the console may change these people."""
        if site := self.ledger.fleet():
            raise Refused(f"This desk is in a fleet: make changes to the people of {site} at the console")

    def _record(self, change: str, name: str, by: str, **details: object) -> None:
        if by == "local":
            self.require_local_changes()
        self.ledger.append("people", {"change": change, "name": name, "by": by, **details})

    def add(self, name: str, kind: Kind, image: bytes, by: str = "local", signed: str | None = None) -> str:
        """Store a reference as it is, and return its digest. `signed` is a time as `utc_now` writes it."""
        name = names.checked(name)
        digest = digest_of(kind, image)
        now = utc_now()
        with self.database.transaction():
            self.check_may_add(name, kind, image)
            self.database.rows("INSERT OR IGNORE INTO people VALUES (?, 0, ?)", name, now)
            self.database.rows(
                "INSERT INTO refs (name, kind, digest, added, signed, image) VALUES (?, ?, ?, ?, ?, ?)",
                *(name, kind, digest, now, signed or now, image),
            )
            self.ledger.shown.admit(name)
            self._record("enrol", name, by, kind=kind, reference=digest)
        return digest

    def check_may_add(self, name: str, kind: Kind, image: bytes) -> None:
        """Raise Refused if the name is an account's, or the image is somebody's reference already."""
        if self.account(name):
            raise Refused(f"{name} is the name of an account")
        if owner := self.owner_of(digest_of(kind, image)):
            raise Refused(f"This image is already a reference of {owner}")

    def owner_of(self, digest: str | None) -> str | None:
        """The person whose reference has this digest, if there is one."""
        name: str | None = self.database.value("SELECT name FROM refs WHERE digest = ?", digest)
        return name

    def set_staff(self, name: str, staff: bool, by: str = "local") -> None:
        """Mark an enrolled person as staff, or take the mark away."""
        with self.database.transaction():
            person = self.get(name)
            if person.staff != staff:
                self.database.rows("UPDATE people SET staff = ? WHERE name = ?", staff, person.name)
                self._record("staff", person.name, by, staff=staff)

    def remove(self, name: str, by: str = "local") -> None:
        """Erase a person with all their images, also one who handed in sheets and was never enrolled.

        Accounts keep the number of signers that they require.
        """
        name = names.tidy(name)
        with self.database.transaction():
            if not self.holds_images_of(name):
                raise InkgateError(f"{name} is not enrolled")
            self.erase(name, by)
        self.finish_erasing()

    def holds_images_of(self, name: str) -> bool:
        """Whether the person is enrolled, or may be on a stored scan or picture."""
        return bool(self.find(name)) or self.ledger.shown.includes(name)

    def erase(self, name: str, by: str) -> None:
        """The part of `remove` that is in the database, whether or not anything of that name is here."""
        with self.database.transaction():
            if self.account(name):
                raise Refused(f"{name} is the name of an account")
            self.ledger.shown.erase(name, self.accounts_of(name))
            self.database.rows("DELETE FROM people WHERE name = ?", name)
            self._record("remove", name, by)

    def finish_erasing(self) -> None:
        """Carry committed removals to the files: the write-ahead log, the scans, and data that a restore set aside.

        Raises InkgateError if something is left. Then, and after a crash, the next call takes it up again.
        """
        unfinished = self.ledger.shown.unfinished()
        if not unfinished:
            return
        self.database.flush_erased()
        try:
            self.kept_scans.delete_condemned()
        except OSError as error:
            raise InkgateError(f"A removed person's scan cannot be deleted: {error}") from error
        for folder in sorted(self.database.folder.glob(f"{SET_ASIDE}*/")):
            _erase_set_aside(folder, unfinished)
        with self.database.transaction():
            for name in unfinished:
                self.ledger.shown.mark_finished(name)

    def remove_reference(self, digest: str, by: str = "local") -> None:
        """Erase one reference. Its owner stays enrolled. Raises InkgateError if there is no such reference."""
        with self.database.transaction():
            owner = self.database.value("DELETE FROM refs WHERE digest = ? RETURNING name", digest)
            if owner is None:
                raise InkgateError(f"There is no reference {digest}")
            self._record("remove reference", owner, by, reference=digest)
        self.database.flush_erased()

    def _select(self, where: str, *values: object) -> list[Person]:
        people: dict[str, Person] = {}
        for name, staff, since, kind, count in self.database.rows(
            f"""SELECT name, staff, since, kind, count(id) FROM people LEFT JOIN refs USING (name)
                WHERE {where} GROUP BY name, kind ORDER BY name""",
            *values,
        ):
            person = people.setdefault(name, Person(name, bool(staff), since, {}))
            if kind:
                person.references[kind] = count
        return list(people.values())

    def all(self) -> list[Person]:
        """Everybody who is enrolled, by name."""
        return self._select("1")

    def find(self, name: str) -> Person | None:
        """The person of this name, or None."""
        found = self._select("name = ?", names.tidy(name))
        return found[0] if found else None

    def get(self, name: str) -> Person:
        """The person of this name. Raises InkgateError if nobody is enrolled under it."""
        if person := self.find(name):
            return person
        raise InkgateError(f"{name} is not enrolled")

    def has_name_like(self, name: str) -> bool:
        """Whether a person or an account has this name, or one that differs from it only in its digits."""
        literal = re.sub(r"[*?[]", r"[\g<0>]", name)
        any_digits = re.sub(r"[0-9]", "[0-9]", literal)
        # Asking for the name itself first spares the usual case a walk through the tables.
        return self._has_name_where("name = ?", name) or self._has_name_where("name GLOB ?", any_digits)

    def _has_name_where(self, condition: str, value: str) -> bool:
        tables = ("people", "accounts")
        return any(self.database.value(f"SELECT 1 FROM {table} WHERE {condition} LIMIT 1", value) for table in tables)

    def staff(self) -> list[str]:
        """The names of the people who are marked as staff."""
        return self.database.column("SELECT name FROM people INDEXED BY staff WHERE staff")

    def references(self, name: str, kind: Kind | None = None) -> list[Reference]:
        """A person's references, of one kind or of all, oldest first."""
        rows = self.database.rows(
            "SELECT name, kind, digest, added, signed, image FROM refs WHERE name = ? ORDER BY id", names.tidy(name)
        )
        references = [Reference(*row) for row in rows]
        return [reference for reference in references if kind in (None, reference.kind)]

    def revision(self, kind: Kind) -> int:
        """Grows whenever any process adds or removes a reference of this kind."""
        return int(self.database.value("SELECT revision FROM revisions WHERE kind = ?", kind) or 0)

    def set_account(self, name: str, signers: Sequence[str], required: int = 1, by: str = "local") -> None:
        """Create or replace an account. Raises InkgateError unless all its signers are enrolled, and are enough."""
        name = names.checked(name)
        with self.database.transaction():
            signers = sorted({self.get(signer).name for signer in signers})
            if self.find(name):
                raise Refused(f"{name} is the name of a person")
            if not 1 <= required <= len(signers):
                raise Refused(f"An account with {len(signers)} signers cannot require {required}")
            self.database.rows("DELETE FROM accounts WHERE name = ?", name)
            self.database.rows("INSERT INTO accounts VALUES (?, ?)", name, required)
            for signer in signers:
                self.database.rows("INSERT INTO signers VALUES (?, ?)", name, signer)
            self.ledger.shown.admit(name)
            self._record("account", name, by, signers=signers, required=required)

    def require_signers(self, name: str, required: int) -> None:
        """Make an account require this many signers, even if it has fewer. It is created if need be."""
        self.database.rows(
            "INSERT INTO accounts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET required = ?2", name, required
        )

    def remove_account(self, name: str, by: str = "local") -> None:
        """Delete an account. Its signers stay enrolled. Raises InkgateError if there is no such account."""
        name = names.tidy(name)
        with self.database.transaction():
            if not self.database.rows("DELETE FROM accounts WHERE name = ? RETURNING name", name):
                raise InkgateError(f"There is no account {name}")
            self._record("remove account", name, by)

    def account(self, name: str) -> Account | None:
        """The account of this name, or None."""
        name = names.tidy(name)
        required = self.database.value("SELECT required FROM accounts WHERE name = ?", name)
        if required is None:
            return None
        signers = self.database.column("SELECT name FROM signers WHERE account = ? ORDER BY name", name)
        return Account(name, signers, required)

    def accounts_of(self, name: str) -> list[str]:
        """The accounts that a person may sign for."""
        return self.database.column("SELECT account FROM signers WHERE name = ? ORDER BY account", name)

    def accounts(self) -> list[Account]:
        """Every account, by name."""
        found = [self.account(name) for name in self.database.column("SELECT name FROM accounts ORDER BY name")]
        return [account for account in found if account]  # another process may have removed one meanwhile


def _erase_set_aside(folder: Path, removed: Sequence[str]) -> None:
    """Remove people from the data that a restore has set aside, which is a data folder itself."""
    try:
        if not (folder / DESK_FILE).exists():
            raise InkgateError("it has no database")
        with closing(Database(folder)) as database:
            people = People(database)
            for name in removed:
                if people.holds_images_of(name) and not people.account(name):
                    people.erase(name, by="removal after a restore")
            people.finish_erasing()
    except (InkgateError, OSError, sqlite3.Error) as error:
        raise InkgateError(
            f"The removal is made, but {folder} cannot be searched for images ({error}): delete that folder"
        ) from error
