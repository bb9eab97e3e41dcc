"""Which cases belong to one batch, so that the console shows it as one item with one alarm.

An item is one line of a list: a whole batch, or a case that belongs to none.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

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
    """A stack of documents that a desk has split up, with the totals of its cases."""

    id: int
    address: Address
    name: str
    at: int
    """The time of its first case, in Unix time."""
    documents: int
    pages: int | None
    """None until the desk has reported the batch's end."""
    duplicates: int | None
    """Documents that had been delivered before, and so have no case here."""
    acknowledged_by: str | None
    totals: Mapping[str, int]
    """Its cases by verdict, the worst first."""
    waiting: Mapping[str, int]
    """Its open cases by queue."""

    @property
    def arrived(self) -> int:
        """How many of its documents have a case here."""
        return sum(self.totals.values())

    @property
    def is_under_way(self) -> bool:
        """Whether more of its verdicts are to come."""
        return self.pages is None and self.arrived < self.documents

    @property
    def worst(self) -> str:
        """The worst verdict among its cases."""
        return next(iter(self.totals))


class ReceivedBatches:
    """The store of batches, and the lists in which each stands as one item."""

    def __init__(self, store: Store) -> None:
        self._store = store
        store.require("batches", MIGRATIONS)

    def add(self, desk: DeskRecord, case_number: int, at: int, place: BatchPlace) -> str | None:
        """Note that a case belongs to a batch. Returns who has acknowledged that batch, if anybody has.

        A batch of one document stays an ordinary case.
        """
        if place.documents == 1:
            return None
        batch = self._store.row("SELECT id, acknowledged_by FROM batches WHERE desk = ? AND key = ?", desk.id, place.id)
        if not batch:
            insert = """INSERT INTO batches (desk, key, name, at, documents) VALUES (?, ?, ?, ?, ?)
                RETURNING id, acknowledged_by"""
            batch = self._store.row(insert, desk.id, place.id, place.name, at, place.documents)
        self._store.rows("INSERT INTO batch_cases VALUES (?, ?, ?)", case_number, batch["id"], place.number)
        acknowledged_by: str | None = batch["acknowledged_by"]
        return acknowledged_by

    def end(self, desk: DeskRecord, end: BatchEnd) -> None:
        """Note a desk's report that it has finished a batch."""
        reported_duplicates = end.totals.get("duplicate", 0)
        duplicates = min(max(reported_duplicates, 0), end.documents)  # a desk may report anything
        update = "UPDATE batches SET pages = ?, duplicates = ? WHERE desk = ? AND key = ?"
        self._store.rows(update, end.pages, duplicates, desk.id, end.id)

    def acknowledge(self, case_number: int, by: str) -> list[int]:
        """Acknowledge the batch of a suspect that sounds the alarm. Returns all its suspects that do so."""
        batch_id = self._store.value(f"SELECT batch FROM {_IN_QUEUE} WHERE n = ? AND queue = 'suspect'", case_number)
        if not batch_id:
            return []
        self._store.rows("UPDATE batches SET acknowledged_by = ? WHERE id = ?", by, batch_id)
        return self._store.column(f"SELECT n FROM {_IN_QUEUE} WHERE batch = ? AND queue = 'suspect'", batch_id)

    def get(self, batch_id: int) -> Batch:
        """The batch with this id. Raises InkgateError if there is none."""
        select = """SELECT site, desks.name AS desk, batches.name, at, documents, pages, duplicates, acknowledged_by
            FROM batches JOIN desks ON desks.id = batches.desk WHERE batches.id = ?"""
        row = self._store.row(select, batch_id)
        if not row:
            raise InkgateError(f"There is no batch {batch_id}")
        outcomes = self._count_cases(batch_id, "outcome", "verdicts")
        return Batch(
            id=batch_id,
            address=Address(row["site"], row["desk"]),
            name=row["name"],
            at=row["at"],
            documents=row["documents"],
            pages=row["pages"],
            duplicates=row["duplicates"],
            acknowledged_by=row["acknowledged_by"],
            totals={outcome: outcomes[outcome] for outcome in WORST_FIRST if outcome in outcomes},
            waiting=self._count_cases(batch_id, "queue", "open_cases"),
        )

    def _count_cases(self, batch_id: int, column: str, table: Literal["verdicts", "open_cases"]) -> dict[str, int]:
        """How many of a batch's cases have each value in a column of the table."""
        select = f"""SELECT {column} AS value, count(*) AS cases FROM batch_cases JOIN {table} USING (n)
            WHERE batch = ? GROUP BY value"""
        return {row["value"]: row["cases"] for row in self._store.rows(select, batch_id)}

    def count(self) -> int:
        """How many batches there are."""
        return int(self._store.value("SELECT count(*) FROM batches"))

    def newest(self, count: int, offset: int) -> list[Batch]:
        """Up to `count` batches, newest first, after skipping `offset` of them."""
        batch_ids = self._store.column("SELECT id FROM batches ORDER BY id DESC LIMIT ? OFFSET ?", count, offset)
        return [self.get(batch_id) for batch_id in batch_ids]

    def cases(self, batch_id: int, count: int, offset: int) -> list[int]:
        """The numbers of a batch's open suspects, then its other open cases, then the rest; each in its order."""
        select = """SELECT n FROM batch_cases JOIN verdicts USING (n) LEFT JOIN open_cases USING (n) WHERE batch = ?
            ORDER BY queue IS NULL, queue NOT NULL AND outcome != 'suspect', place LIMIT ? OFFSET ?"""
        return self._store.column(select, batch_id, count, offset)

    def count_items(self, queue: str) -> int:
        """How many items wait in a queue."""
        return int(self._store.value(f"SELECT count(DISTINCT {_ITEM}) FROM {_IN_QUEUE} WHERE queue = ?", queue))

    def oldest_items(self, queue: str, count: int, offset: int) -> list[int]:
        """The items that have waited longest in a queue, each as the number of its first case."""
        select = f"""SELECT min(n) FROM {_IN_QUEUE} CROSS JOIN verdicts USING (n) WHERE queue = ?
            GROUP BY {_ITEM} ORDER BY min(at), min(n) LIMIT ? OFFSET ?"""
        return self._store.column(select, queue, count, offset)

    def latest_items(self, count: int) -> list[int]:
        """The newest items, each as the number of its last case."""
        select = f"""SELECT max(n) FROM (SELECT n FROM verdicts ORDER BY n DESC LIMIT ?) LEFT JOIN batch_cases USING (n)
            GROUP BY {_ITEM} ORDER BY max(n) DESC LIMIT ?"""
        return self._store.column(select, RECENT_VERDICTS, count)

    def items_to_escalate(self, opened_before: float) -> list[int]:
        """The items without an alert that have sounded the alarm since before then, each as its first suspect."""
        select = f"""SELECT min(n) FROM {_IN_QUEUE} WHERE queue = 'suspect'
            GROUP BY {_ITEM} HAVING NOT max(escalated) AND min(opened) < ?"""
        return self._store.column(select, opened_before)
