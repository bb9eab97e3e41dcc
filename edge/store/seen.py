"""Signatures and other writing that this desk has accepted, kept so that it knows them when they come again."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from edge.store.people import People
from edge.verdict import Kind

BLOCK_SIZE = 250
"""Keys in one stored block."""
MIGRATIONS = [
    [
        """CREATE TABLE seen (
            id INTEGER PRIMARY KEY, name TEXT NOT NULL REFERENCES people ON DELETE CASCADE, verdict TEXT NOT NULL,
            key BLOB NOT NULL, image BLOB NOT NULL, sheet BLOB NOT NULL)""",
        "CREATE INDEX seen_by_name ON seen (name, id, key)",
    ],
    [
        # The picture of the whole sheet is personal data that nothing needs.
        "ALTER TABLE seen DROP COLUMN sheet",
        "ALTER TABLE seen ADD COLUMN kind TEXT NOT NULL DEFAULT 'signature'",
        "DROP INDEX seen_by_name",
        "CREATE INDEX seen_by_name ON seen (name, kind, id, key)",
        "CREATE TABLE handed_back (id INTEGER PRIMARY KEY CHECK (id = 1), stream TEXT NOT NULL, through INT NOT NULL)",
    ],
    [
        "CREATE INDEX seen_by_verdict ON seen (verdict, name)",
        "CREATE INDEX underived ON seen (name, kind) WHERE key = x''",
    ],
    [
        # A copy of the older keys in `seen`. A clerk has many thousands, and a block is read much faster than its rows.
        """CREATE TABLE seen_blocks (
            name TEXT NOT NULL REFERENCES people ON DELETE CASCADE, kind TEXT NOT NULL, last_id INT NOT NULL,
            ids TEXT NOT NULL, keys BLOB NOT NULL, UNIQUE (name, kind, last_id))""",
    ],
]


class Accepted(NamedTuple):
    """A piece of writing to remember."""

    name: str
    kind: Kind
    key: bytes
    """A short vector, by which likely copies are found quickly. Empty until it is derived."""
    body: bytes
    """What copies are compared with. For a signature it is an image file, as for any writing without a key."""


class HandedBack(NamedTuple):
    """Writing that the console has handed back to a restored desk."""

    verdict_id: str
    writing: Accepted


class Sighting(NamedTuple):
    """Accepted writing as it is stored, with the verdict that accepted it."""

    verdict_id: str
    body: bytes


class KeyBlock(NamedTuple):
    """The keys of several sightings."""

    ids: list[int]
    """Those that `get` takes."""
    keys: bytes
    """One after the other."""


class Seen:
    """Each person's accepted writing. Removing a person removes theirs."""

    def __init__(self, people: People) -> None:
        self.database = people.database
        self._ledger = people.ledger
        self.database.require("seen", MIGRATIONS)

    def add(self, verdict_id: str, writings: Sequence[Accepted]) -> None:
        """Remember the writing of a verdict, in the transaction that records it. Removed people are left out."""
        for name, kind, key, body in writings:
            self.database.rows(
                "INSERT INTO seen (name, verdict, kind, key, image) SELECT name, ?, ?, ?, ? FROM people WHERE name = ?",
                *(verdict_id, kind, key, body, name),
            )
            if key:
                self._pack(name, kind)

    def _pack(self, name: str, kind: Kind) -> None:
        """Store the keys that fill a block, unless one of them is still to be derived."""
        last_id = self.database.value("SELECT max(last_id) FROM seen_blocks WHERE name = ? AND kind = ?", name, kind)
        for block in self._blocks_of_rows(name, kind, after=last_id or 0):
            if len(block.ids) < BLOCK_SIZE or self.underived(name, kind, count=1):
                return
            self.database.rows(
                "INSERT INTO seen_blocks VALUES (?, ?, ?, ?, ?)",
                *(name, kind, block.ids[-1], json.dumps(block.ids), block.keys),
            )

    def keys(self, name: str, kind: Kind) -> Iterator[KeyBlock]:
        """The derived keys of one person's accepted writing. Only one block at a time is in memory."""
        query = """SELECT last_id, ids, keys FROM seen_blocks WHERE name = ? AND kind = ? AND last_id > ?
            ORDER BY last_id LIMIT 1"""
        last_id = 0
        while rows := self.database.rows(query, name, kind, last_id):
            last_id, ids, keys = rows[0]
            yield KeyBlock(json.loads(ids), keys)
        yield from self._blocks_of_rows(name, kind, after=last_id)

    def _blocks_of_rows(self, name: str, kind: Kind, after: int) -> Iterator[KeyBlock]:
        query = "SELECT id, key FROM seen WHERE name = ? AND kind = ? AND id > ? AND key != x'' ORDER BY id LIMIT ?"
        while rows := self.database.rows(query, name, kind, after, BLOCK_SIZE):
            ids = [sighting for sighting, _ in rows]
            yield KeyBlock(ids, b"".join(key for _, key in rows))
            after = ids[-1]

    def underived(self, name: str, kind: Kind, count: int) -> dict[int, bytes]:
        """Some of the images that the console has handed back and that have no key yet, by id."""
        query = "SELECT id, image FROM seen INDEXED BY underived WHERE name = ? AND kind = ? AND key = x'' LIMIT ?"
        return dict(self.database.rows(query, name, kind, count))

    def get(self, sighting: int) -> Sighting | None:
        """The sighting with this id, or None if it has been removed."""
        rows = self.database.rows("SELECT verdict, image FROM seen WHERE id = ?", sighting)
        return Sighting(*rows[0]) if rows else None

    def set_derived(self, traces: Mapping[int, tuple[bytes, bytes] | None]) -> None:
        """Store the key and the body for each id. None drops an image that cannot be read."""
        with self.database.transaction():
            for sighting, trace in traces.items():
                if trace:
                    self.database.rows("UPDATE seen SET key = ?, image = ? WHERE id = ?", *trace, sighting)
                else:
                    self.database.rows("DELETE FROM seen WHERE id = ?", sighting)

    def handed_back_through(self, stream: str) -> int:
        """The console's last case whose signatures it has handed back, since the ledger began this stream."""
        return int(self.database.value("SELECT through FROM handed_back WHERE stream = ?", stream) or 0)

    def take_back(self, stream: str, through: int, writings: Sequence[HandedBack]) -> None:
        """Remember again what the desk accepted before it was restored, and move `handed_back_through` on."""
        with self.database.transaction():
            # Sort first: a verdict may have two signatures of one person, and the second must not count as known.
            forgotten = [one for one in writings if not self._knows(one.verdict_id, one.writing.name)]
            for one in forgotten:
                self.add(one.verdict_id, [one.writing])
            self.database.rows("REPLACE INTO handed_back VALUES (1, ?, ?)", stream, through)

    def _knows(self, verdict_id: str, name: str) -> bool:
        is_kept = self.database.value("SELECT 1 FROM seen WHERE name = ? AND verdict = ?", name, verdict_id)
        return bool(is_kept or self._ledger.find(verdict_id))
