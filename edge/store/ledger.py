"""The hash-chained record of every verdict and every change to people. It is also the outbox."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from edge.store.database import Database, Migration
from edge.store.documents import Document, Picture, people_shown_in
from edge.store.shown import Shown

ENTRIES_READ_AT_ONCE = 500


def _record_whom_pictures_show(database: Database) -> None:
    """Format 1 missed some of the people in a picture, and kept those of sheets that came after a removal."""
    shown = Shown(database)
    for change, name in database.rows(
        """SELECT json_extract(body, '$.change'), json_extract(body, '$.name') FROM ledger
           WHERE type = 'people' AND json_valid(body) ORDER BY seq"""
    ):
        if change == "remove":
            shown.erase(name)
        elif change in ("enrol", "account"):
            shown.admit(name)
    for seq, verdict_id in database.rows("SELECT seq, id FROM ledger WHERE seq IN (SELECT seq FROM evidence)"):
        names = {name for (name,) in database.rows("SELECT name FROM shown WHERE seq = ?", seq)}
        names |= people_shown_in(database.value("SELECT body FROM ledger WHERE seq = ?", seq))
        if not shown.note(verdict_id, names):
            database.rows("DELETE FROM evidence WHERE seq = ?", seq)


MIGRATIONS: list[Migration] = [
    [
        """CREATE TABLE ledger (
            seq INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, type TEXT NOT NULL,
            body TEXT NOT NULL, previous TEXT NOT NULL, hash TEXT NOT NULL, id TEXT UNIQUE)""",
        "CREATE INDEX ledger_verdicts ON ledger (seq) WHERE type = 'verdict'",
        """CREATE TABLE evidence (
            seq INT NOT NULL REFERENCES ledger ON DELETE CASCADE, role TEXT NOT NULL, page INT NOT NULL,
            image BLOB NOT NULL)""",
        "CREATE INDEX evidence_by_seq ON evidence (seq)",
        """CREATE TABLE shown (
            seq INT REFERENCES ledger ON DELETE CASCADE, name TEXT, PRIMARY KEY (seq, name)) WITHOUT ROWID""",
        "CREATE INDEX shown_by_name ON shown (name)",
        """CREATE TABLE delivery (
            stream TEXT NOT NULL, published INT NOT NULL, receipted INT, head TEXT NOT NULL,
            pruned INT NOT NULL, pruned_hash TEXT NOT NULL, fleet TEXT)""",
        "INSERT INTO delivery VALUES (lower(hex(randomblob(8))), 0, NULL, '', 0, '', NULL)",
    ],
    [
        _record_whom_pictures_show,
        "DROP TABLE shown",
        """CREATE TRIGGER erase_evidence AFTER DELETE ON may_show BEGIN
            DELETE FROM evidence WHERE seq = (SELECT seq FROM ledger WHERE id = old.verdict); END""",
    ],
    ["ALTER TABLE evidence ADD COLUMN finding INT"],
    [
        # Verdicts that are out while some of their pictures are still being drawn. An erasure ends the wait.
        "CREATE TABLE pictures_due (seq INTEGER PRIMARY KEY REFERENCES ledger ON DELETE CASCADE)",
        """CREATE TRIGGER erase_pictures_due AFTER DELETE ON may_show BEGIN
            DELETE FROM pictures_due WHERE seq = (SELECT seq FROM ledger WHERE id = old.verdict); END""",
    ],
]


def utc_text(moment: datetime) -> str:
    """A moment in the form that is stored and published, such as `2027-01-02T15:08:59.448Z`."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def utc_now() -> str:
    """The present moment, as `utc_text` writes it."""
    return utc_text(datetime.now(UTC))


def canonical(body: Mapping[str, object]) -> str:
    """An entry's body as the JSON text that is stored and hashed."""
    # A file name that is not UTF-8 arrives with surrogates, which no receiver could store.
    return json.dumps(body, sort_keys=True, ensure_ascii=False).encode(errors="replace").decode()


def chain_hash(previous: str, seq: int, time: str, entry_type: str, text: str) -> str:
    """The SHA-256 of an entry, which covers the hash of the one before it."""
    return hashlib.sha256(f"{previous}\n{seq}\n{time}\n{entry_type}\n{text}".encode()).hexdigest()


class LedgerEntry(NamedTuple):
    """One entry, as it is stored."""

    seq: int
    time: str
    type: str
    text: str
    """The body, as the JSON that was hashed."""
    previous: str
    """The hash of the entry before."""
    hash: str

    @property
    def body(self) -> dict[str, Any]:
        """The text, parsed. If that is no JSON object, it is returned under the key `damaged`."""
        try:
            return dict(json.loads(self.text))
        except ValueError, TypeError:  # `verify` names it; it must not hold up the entries behind it
            return {"damaged": str(self.text)}


class Delivery(NamedTuple):
    """How far the ledger has been delivered."""

    stream: str
    """Names this run of numbers. A new card, or a ledger that went back in time, has a new one."""
    published: int
    """The broker has accepted everything through this number."""
    receipted: int | None
    """The console holds everything through this number; None if no console has ever answered."""
    head: str
    """The hash that the console holds for `receipted`."""

    @property
    def delivered(self) -> int:
        """The number through which nothing need be sent again. With a console, that takes its receipt."""
        return self.published if self.receipted is None else min(self.published, self.receipted)


class ChainHead(NamedTuple):
    """An entry's number and hash. They vouch for all the entries before it."""

    seq: int
    hash: str


class Backlog(NamedTuple):
    """What is not delivered yet."""

    verdicts: int
    picture_bytes: int


class Ledger:
    """The entries of one data folder, the verdicts' pictures, and the state of their delivery."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.shown = Shown(database)
        self.shown.create_tables()
        database.require("ledger", MIGRATIONS)

    def append(self, entry_type: str, body: Mapping[str, object], entry_id: str | None = None) -> int:
        """Add an entry, inside the caller's transaction if there is one; returns its number.

        An entry with an id is added once: the same id again changes nothing.
        """
        with self.database.transaction():
            if entry_id is not None and (known := self.find(entry_id)):
                return known.seq
            rows = self.database.rows("SELECT seq, hash FROM ledger ORDER BY seq DESC LIMIT 1")
            previous = ChainHead(*rows[0]) if rows else ChainHead(0, "")
            seq = previous.seq + 1
            time = utc_now()
            text = canonical(body)
            digest = chain_hash(previous.hash, seq, time, entry_type, text)
            self.database.rows(
                "INSERT INTO ledger VALUES (?, ?, ?, ?, ?, ?, ?)",
                *(seq, time, entry_type, text, previous.hash, digest, entry_id),
            )
        return seq

    def record(self, verdict_id: str, document: Document, pictures: Sequence[Picture] = (), to_come: int = 0) -> int:
        """Commit a verdict with its pictures, as `append` does. Pictures of somebody who was removed are left out.

        `to_come` is how many more pictures are still being drawn. They are awaited until `complete_pictures`.
        """
        document = Document.model_validate_json(canonical(document.model_dump()))
        pictures = document.chosen(pictures)
        body = document.fitted().model_dump(mode="json") | {"id": verdict_id}
        with self.database.transaction():
            if known := self.find(verdict_id):
                return known.seq
            if (pictures or to_come) and not self.shown.note(verdict_id, document.people_shown()):
                pictures = []
                to_come = 0
            seq = self.append("verdict", body | {"pictures": len(pictures) + to_come}, verdict_id)
            self._insert_pictures(seq, pictures)
            if to_come:
                self.database.rows("INSERT INTO pictures_due VALUES (?)", seq)
        return seq

    def complete_pictures(self, seq: int, pictures: Sequence[Picture] = ()) -> None:
        """Add the pictures that a verdict awaits, and await no more. After an erasure this stores nothing."""
        with self.database.transaction():
            if self.database.rows("DELETE FROM pictures_due WHERE seq = ? RETURNING seq", seq):
                self._insert_pictures(seq, pictures)

    def awaiting_pictures(self) -> list[int]:
        """The numbers of the verdicts whose pictures are not complete yet. There are few at any time."""
        return self.database.column("SELECT seq FROM pictures_due")

    def _insert_pictures(self, seq: int, pictures: Sequence[Picture]) -> None:
        for picture in pictures:
            self.database.rows(
                "INSERT INTO evidence (seq, role, image, page, finding) VALUES (?, ?, ?, ?, ?)", seq, *picture
            )

    def _select(self, rest: str, *values: object) -> list[LedgerEntry]:
        rows = self.database.rows(f"SELECT seq, time, type, body, previous, hash FROM ledger {rest}", *values)
        return [LedgerEntry(*row) for row in rows]

    def find(self, entry_id: str) -> LedgerEntry | None:
        """The entry that was added with this id, or None."""
        found = self._select("WHERE id = ?", entry_id)
        return found[0] if found else None

    def after(self, seq: int, count: int, verdicts_only: bool = False) -> list[LedgerEntry]:
        """Up to `count` of the entries that follow number `seq`, oldest first."""
        only = "AND type = 'verdict'" if verdicts_only else ""
        return self._select(f"WHERE seq > ? {only} ORDER BY seq LIMIT ?", seq, count)

    def newest(self, count: int, entry_type: str | None = None) -> list[LedgerEntry]:
        """Up to `count` entries, of one type or of all, newest first."""
        return self._select("WHERE ?1 IS NULL OR type = ?1 ORDER BY seq DESC LIMIT ?2", entry_type, count)

    def entries(self, seq: int = 0) -> Iterator[LedgerEntry]:
        """All that follow `seq`, read in pieces so that a running desk is not held up."""
        while batch := self.after(seq, ENTRIES_READ_AT_ONCE):
            yield from batch
            seq = batch[-1].seq

    def last(self) -> int:
        """The number of the newest entry, or 0."""
        return int(self.database.value("SELECT max(seq) FROM ledger") or 0)

    def pictures(self, seq: int, start: int = 0, count: int = -1) -> list[Picture]:
        """The pictures of entry `seq` that follow its first `start`: `count` of them, or by default all."""
        rows = self.database.rows(
            "SELECT role, image, page, finding FROM evidence WHERE seq = ? ORDER BY rowid LIMIT ? OFFSET ?",
            *(seq, count, start),
        )
        return [Picture(*row) for row in rows]

    def picture_sizes(self, seq: int) -> list[int]:
        """The size in bytes of each picture of entry `seq`, in order."""
        return self.database.column("SELECT length(image) FROM evidence WHERE seq = ? ORDER BY rowid", seq)

    def delivery(self) -> Delivery:
        """How far delivery had come when it was last saved."""
        return Delivery(*self.database.rows("SELECT stream, published, receipted, head FROM delivery")[0])

    def save_delivery(self, delivery: Delivery) -> None:
        """Store how far delivery has come."""
        self.database.rows("UPDATE delivery SET stream = ?, published = ?, receipted = ?, head = ?", *delivery)

    def backlog(self, delivered: int) -> Backlog:
        """Count the verdicts after number `delivered`, and the bytes of their pictures."""
        count = self.database.value("SELECT count(*) FROM ledger WHERE type = 'verdict' AND seq > ?", delivered)
        size = self.database.value("SELECT total(length(image)) FROM evidence WHERE seq > ?", delivered)
        return Backlog(count, int(size))

    def fleet(self) -> str | None:
        """The site whose console manages the people in this data folder."""
        site: str | None = self.database.value("SELECT fleet FROM delivery")
        return site

    def set_fleet(self, site: str | None) -> None:
        """Join a site's fleet or, with None, leave it. A change is noted as an entry."""
        if site != self.fleet():
            with self.database.transaction():
                self.database.rows("UPDATE delivery SET fleet = ?", site)
                self.append("fleet", {"change": "join" if site else "leave", "fleet": site})

    def prune(self, keep_entries: int, keep_picture_bytes: int) -> None:
        """Drop the oldest of what has been delivered. Sizes decide, never dates: the clock may be wrong."""
        delivered = self.delivery().delivered
        through = min(delivered, self.last() - keep_entries)
        found = self._select("WHERE seq <= ? ORDER BY seq DESC LIMIT 1", through)
        if found:
            last_dropped = found[0]
            with self.database.transaction():
                self.database.rows("DELETE FROM ledger WHERE seq <= ?", last_dropped.seq)
                self.database.rows(
                    "UPDATE delivery SET pruned = ?, pruned_hash = ?", last_dropped.seq, last_dropped.hash
                )
        self.prune_pictures(keep_picture_bytes, delivered)

    def prune_pictures(self, keep_bytes: int, through: int) -> None:
        """Drop the oldest pictures beyond a size, but none of an entry after `through`."""
        overflow = self.database.value(
            """SELECT seq FROM (SELECT seq, sum(length(image)) OVER (ORDER BY seq DESC) AS bytes FROM evidence)
               WHERE bytes > ? AND seq <= ? LIMIT 1""",
            *(keep_bytes, through),
        )
        if overflow:
            self.database.rows("DELETE FROM evidence WHERE seq <= ?", overflow)

    def verify(self, heads: Sequence[tuple[int, str]] = ()) -> list[str]:
        """Check the chain, and return a sentence for each fault. `heads` are numbers and hashes kept elsewhere."""
        delivery = self.delivery()
        known_heads = [ChainHead(*head) for head in heads]
        known_heads.append(ChainHead(delivery.receipted or 0, delivery.head))
        previous = ChainHead(*self.database.rows("SELECT pruned, pruned_hash FROM delivery")[0])
        problems: list[str] = []
        for entry in self.entries():
            problems += _faults_of(entry, previous, known_heads)
            previous = ChainHead(entry.seq, entry.hash)
        last_known = max(delivery.published, *(head.seq for head in known_heads))
        if last_known > previous.seq:
            problems.append(_missing(previous.seq + 1, last_known))
        return problems


def _faults_of(entry: LedgerEntry, previous: ChainHead, known_heads: Sequence[ChainHead]) -> Iterator[str]:
    """What is wrong with one entry, given the one that is stored before it."""
    if entry.seq != previous.seq + 1:
        yield _missing(previous.seq + 1, entry.seq - 1)
    elif entry.previous != previous.hash:
        yield f"Entry {entry.seq} does not follow entry {previous.seq}: one of them was rewritten"
    if entry.hash != chain_hash(entry.previous, entry.seq, entry.time, entry.type, entry.text):
        yield f"Entry {entry.seq} was edited"
    if any(entry.seq == head.seq and entry.hash != head.hash for head in known_heads):
        yield f"Entry {entry.seq} is not the one that the console holds"
    if entry.type == "diverged":
        yield (
            f"At {entry.time} the console held an entry {entry.body.get('through')} that this ledger "
            "lacks: it was restored from a backup, or cut short"
        )


def _missing(first: int, last: int) -> str:
    return f"Entry {first} is missing" if first == last else f"Entries {first} to {last} are missing"
