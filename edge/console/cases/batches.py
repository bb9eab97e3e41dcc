"""Which cases belong to one batch, so that the console shows it as one item with one alarm."""

from collections.abc import Mapping
from dataclasses import dataclass

from edge.console.desks import DeskRecord
from edge.console.store import Store
from edge.errors import InkgateError
from edge.mqtt.topics import Address
from edge.store.documents import BatchEnd, BatchPlace
from edge.verdict import WORST_FIRST

RECENT_VERDICTS = 2000  # among which the latest items are sought
MIGRATIONS = [
    [
        # `key` is the desk's id for the batch. `pages` and `duplicates` are null until the desk has reported its end.
        """CREATE TABLE batches (
            id INTEGER PRIMARY KEY AUTOINCREMENT, desk INT NOT NULL, key TEXT NOT NULL, name TEXT NOT NULL,
            at INT NOT NULL, documents INT NOT NULL, pages INT, duplicates INT, acknowledged_by TEXT,
            UNIQUE (desk, key))""",
        """CREATE TABLE batch_cases (
            n INTEGER PRIMARY KEY REFERENCES verdicts ON DELETE CASCADE, batch INT NOT NULL, place INT NOT NULL)""",
        "CREATE INDEX cases_by_batch ON batch_cases (batch, place)",
        """CREATE TRIGGER forget_batch AFTER DELETE ON batch_cases
           WHEN NOT EXISTS (SELECT 1 FROM batch_cases WHERE batch = old.batch)
           BEGIN DELETE FROM batches WHERE id = old.batch; END""",
    ]
]
_ITEM = "coalesce(batch, -n)"  # is the same for all cases of a batch, and differs for every other case
_IN_QUEUE = "open_cases LEFT JOIN batch_cases USING (n)"


@dataclass(frozen=True)
class Batch:
    id: int
    address: Address
    name: str
    at: int
    documents: int
    pages: int | None
    duplicates: int | None
    """Documents that had been delivered before, and so have no case here."""
    acknowledged_by: str | None
    totals: Mapping[str, int]
    """Its cases by verdict, the worst first."""
    waiting: Mapping[str, int]
    """Its open cases by queue."""

    @property
    def arrived(self) -> int:
        return sum(self.totals.values())

    @property
    def is_under_way(self) -> bool:
        return self.pages is None and self.arrived < self.documents

    @property
    def worst(self) -> str:
        return next(iter(self.totals))


class ReceivedBatches:
    def __init__(self, store: Store) -> None:
        self._store = store
        store.require("batches", MIGRATIONS)

    def add(self, desk: DeskRecord, n: int, at: int, place: BatchPlace) -> str | None:
        """Note that a case belongs to a batch. Returns who has acknowledged that batch, if anybody has."""
        if place.documents == 1:
            return None
        select = "SELECT id, acknowledged_by FROM batches WHERE desk = ? AND key = ?"
        batch, acknowledged_by = self._store.row(select, desk.id, place.id) or self._store.row(
            "INSERT INTO batches (desk, key, name, at, documents) VALUES (?, ?, ?, ?, ?) RETURNING id, NULL",
            *(desk.id, place.id, place.name, at, place.documents),
        )
        self._store.rows("INSERT INTO batch_cases VALUES (?, ?, ?)", n, batch, place.number)
        return acknowledged_by

    def end(self, desk: DeskRecord, end: BatchEnd) -> None:
        duplicates = min(max(end.totals.get("duplicate", 0), 0), end.documents)
        update = "UPDATE batches SET pages = ?, duplicates = ? WHERE desk = ? AND key = ?"
        self._store.rows(update, end.pages, duplicates, desk.id, end.id)

    def acknowledge(self, n: int, by: str) -> list[int]:
        """Acknowledge the batch of a suspect that sounds the alarm. Returns all its suspects that do so."""
        batch = self._store.value(f"SELECT batch FROM {_IN_QUEUE} WHERE n = ? AND queue = 'suspect'", n)
        if not batch:
            return []
        self._store.rows("UPDATE batches SET acknowledged_by = ? WHERE id = ?", by, batch)
        rows = self._store.rows(f"SELECT n FROM {_IN_QUEUE} WHERE batch = ? AND queue = 'suspect'", batch)
        return [suspect for (suspect,) in rows]

    def get(self, batch: int) -> Batch:
        row = self._store.row(
            """SELECT site, desks.name, batches.name, at, documents, pages, duplicates, acknowledged_by
               FROM batches JOIN desks ON desks.id = batches.desk WHERE batches.id = ?""",
            batch,
        )
        if not row:
            raise InkgateError(f"There is no batch {batch}")
        site, desk, name, at, documents, pages, duplicates, acknowledged_by = row
        outcomes = self._count(batch, "outcome", "verdicts")
        totals = {str(outcome): outcomes[outcome] for outcome in WORST_FIRST if outcome in outcomes}
        waiting = self._count(batch, "queue", "open_cases")
        return Batch(
            batch, Address(site, desk), name, at, documents, pages, duplicates, acknowledged_by, totals, waiting
        )

    def _count(self, batch: int, column: str, table: str) -> dict[str, int]:
        select = f"SELECT {column}, count(*) FROM batch_cases JOIN {table} USING (n) WHERE batch = ? GROUP BY 1"
        return dict(map(tuple, self._store.rows(select, batch)))

    def count(self) -> int:
        return int(self._store.value("SELECT count(*) FROM batches"))

    def newest(self, count: int, offset: int) -> list[Batch]:
        rows = self._store.rows("SELECT id FROM batches ORDER BY id DESC LIMIT ? OFFSET ?", count, offset)
        return [self.get(batch) for (batch,) in rows]

    def cases(self, batch: int, count: int, offset: int) -> list[int]:
        """Open suspects, then its other open cases, then the rest; each in the order of the batch."""
        rows = self._store.rows(
            """SELECT n FROM batch_cases JOIN verdicts USING (n) LEFT JOIN open_cases USING (n) WHERE batch = ?
               ORDER BY queue IS NULL, queue NOT NULL AND outcome != 'suspect', place LIMIT ? OFFSET ?""",
            *(batch, count, offset),
        )
        return [n for (n,) in rows]

    def count_items(self, queue: str) -> int:
        """An item is a batch, or a case that belongs to none."""
        return int(self._store.value(f"SELECT count(DISTINCT {_ITEM}) FROM {_IN_QUEUE} WHERE queue = ?", queue))

    def oldest_items(self, queue: str, count: int, offset: int) -> list[int]:
        """The first case of each item that has waited longest in a queue."""
        rows = self._store.rows(
            f"""SELECT min(n) FROM {_IN_QUEUE} CROSS JOIN verdicts USING (n) WHERE queue = ?
                GROUP BY {_ITEM} ORDER BY min(at), 1 LIMIT ? OFFSET ?""",
            *(queue, count, offset),
        )
        return [n for (n,) in rows]

    def latest_items(self, count: int) -> list[int]:
        """The last case of each of the newest items."""
        rows = self._store.rows(
            f"""SELECT max(n) FROM (SELECT n FROM verdicts ORDER BY n DESC LIMIT ?) LEFT JOIN batch_cases USING (n)
                GROUP BY {_ITEM} ORDER BY 1 DESC LIMIT ?""",
            *(RECENT_VERDICTS, count),
        )
        return [n for (n,) in rows]

    def items_to_escalate(self, opened_before: float) -> list[int]:
        """The first suspect of each item that has sounded the alarm since before then, and has no alert yet."""
        rows = self._store.rows(
            f"""SELECT min(n) FROM {_IN_QUEUE} WHERE queue = 'suspect'
                GROUP BY {_ITEM} HAVING NOT max(escalated) AND min(opened) < ?""",
            opened_before,
        )
        return [n for (n,) in rows]
