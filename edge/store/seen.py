"""Signatures and other writing that this desk has accepted, kept so that it knows them when they come again."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from edge.store.people import People
from edge.verdict import Kind

KEYS_AT_ONCE = 500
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
]


class Accepted(NamedTuple):
    """A piece of writing to remember."""

    name: str
    kind: Kind
    key: bytes
    """A short vector, by which likely copies are found quickly. Empty until it is derived."""
    body: bytes
    """What copies are compared with. For a signature it is an image file, as for any writing without a key."""


class Sighting(NamedTuple):
    verdict_id: str
    body: bytes


class Seen:
    def __init__(self, people: People) -> None:
        self.database = people.database
        self._ledger = people.ledger
        self.database.require("seen", MIGRATIONS)

    def add(self, verdict_id: str, writings: Sequence[Accepted]) -> None:
        """Call it in the transaction that records the verdict. People who were removed meanwhile are left out."""
        for name, kind, key, body in writings:
            self.database.rows(
                "INSERT INTO seen (name, verdict, kind, key, image) SELECT name, ?, ?, ?, ? FROM people WHERE name = ?",
                *(verdict_id, kind, key, body, name),
            )

    def keys(self, name: str, kind: Kind) -> Iterator[dict[int, bytes]]:
        """The keys of one person's accepted writing, by the ids that `get` takes. They come some hundreds at a time."""
        query = "SELECT id, key FROM seen WHERE name = ? AND kind = ? AND id > ? ORDER BY id LIMIT ?"
        last_id = 0
        while rows := self.database.rows(query, name, kind, last_id, KEYS_AT_ONCE):
            yield dict(rows)
            last_id = rows[-1][0]

    def underived(self, name: str, kind: Kind, count: int) -> dict[int, bytes]:
        """Some of the images that the console has handed back and that have no key yet, by id."""
        query = "SELECT id, image FROM seen INDEXED BY underived WHERE name = ? AND kind = ? AND key = x'' LIMIT ?"
        return dict(self.database.rows(query, name, kind, count))

    def get(self, sighting: int) -> Sighting | None:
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

    def take_back(self, stream: str, through: int, writings: Sequence[tuple[str, Accepted]]) -> None:
        """Remember again what the desk accepted before it was restored, each with its verdict's id."""
        with self.database.transaction():
            forgotten = [(id_, writing) for id_, writing in writings if not self._knows(id_, writing.name)]
            for verdict_id, writing in forgotten:
                self.add(verdict_id, [writing])
            self.database.rows("REPLACE INTO handed_back VALUES (1, ?, ?)", stream, through)

    def _knows(self, verdict_id: str, name: str) -> bool:
        is_kept = self.database.value("SELECT 1 FROM seen WHERE name = ? AND verdict = ?", name, verdict_id)
        return bool(is_kept or self._ledger.find(verdict_id))
