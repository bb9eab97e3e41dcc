"""How much of each desk's ledger the console holds, and the head of its hash chain.

A stream is one ledger: a desk with a new card starts another. An entry stays in the table `ahead` until all before it,
and its own pictures, have come. Only then does a receipt cover it.
"""

from typing import NamedTuple

from edge.console.alerts import Alerts
from edge.console.desks import DeskRecord
from edge.console.store import Store
from edge.mqtt.messages import Envelope, Gap, Receipt, Status

_OF_STREAM = "desk = ? AND stream = ?"


class StreamState(NamedTuple):
    """What the console knows of one ledger. The numbers are those of its entries."""

    through: int = 0
    """All through this one are held."""
    head: str = ""
    """The hash of that one."""
    sent: int = 0
    """All through this one should have arrived by now."""
    last: int = 0
    """The newest that the desk is known to have."""


class _EntryAhead(NamedTuple):
    previous: str
    hash: str
    resent: bool
    waiting: int | None
    """Its case, while pictures of that must still come."""


class Streams:
    """The store of streams. Call it inside a transaction."""

    def __init__(self, store: Store, alerts: Alerts) -> None:
        self._store = store
        self._alerts = alerts

    def state(self, desk: DeskRecord, stream: str) -> StreamState:
        """What is known of one of a desk's ledgers; all zeros if nothing is."""
        row = self._store.row(f"SELECT through, head, sent, last FROM streams WHERE {_OF_STREAM}", desk.id, stream)
        return StreamState(**row) if row else StreamState()

    def has_other(self, desk: DeskRecord, stream: str) -> bool:
        """Whether the desk has had another ledger than this one."""
        return bool(self._store.value("SELECT 1 FROM streams WHERE desk = ? AND stream != ?", desk.id, stream))

    def announce(self, desk: DeskRecord, status: Status, before: Status | None) -> None:
        """Take the numbers from a desk's status. Raises an alert if it has left a ledger that was not all delivered."""
        self._raise_numbers(desk, status.stream, sent=status.published, last=status.last)
        if not before or before.stream == status.stream:
            return
        self._store.audit("new ledger", str(desk.address), before=before.stream, stream=status.stream)
        old = self.state(desk, before.stream)
        lacking = old.last - old.through
        if lacking > 0:
            text = f"Started a new ledger; the old one held entries that may not have arrived ({lacking})"
            self._alerts.add(desk, "new ledger", f"{text}. Keep its card.")

    def hold(self, desk: DeskRecord, entry: Envelope, waiting: int | None = None) -> None:
        """Note that an entry is stored. `waiting` is the number of its case, if pictures of that must still come."""
        through = self._raise_numbers(desk, entry.stream, sent=entry.seq - 1, last=entry.seq)
        if entry.seq <= through:
            return
        replace = "REPLACE INTO ahead (desk, stream, seq, previous, hash, resent, waiting) VALUES (?, ?, ?, ?, ?, ?, ?)"
        self._store.rows(replace, desk.id, entry.stream, entry.seq, entry.previous, entry.hash, entry.resent, waiting)

    def waiting_for_pictures(self, desk: DeskRecord, stream: str, seq: int) -> int | None:
        """The number of this entry's case, if pictures of it must still come."""
        entry = self._entry_ahead(desk, stream, seq)
        return entry.waiting if entry else None

    def release(self, desk: DeskRecord, stream: str, seq: int) -> None:
        """Note that the last pictures of an entry have come."""
        self._store.rows(f"UPDATE ahead SET waiting = NULL WHERE {_OF_STREAM} AND seq = ?", desk.id, stream, seq)

    def skip(self, desk: DeskRecord, gap: Gap) -> None:
        """Move past entries that the desk no longer has. Raises an alert if the console lacks any of them."""
        self._raise_numbers(desk, gap.stream, sent=gap.seq, last=gap.seq)
        through = self._follow_chain(desk, gap.stream).through
        if gap.after <= through < gap.seq:
            self._advance(desk, gap.stream, gap.seq, gap.hash)
            text = f"Entries {through + 1} to {gap.seq} are neither here nor at the desk any more"
            self._alerts.add(desk, "entries lost", f"{text}: they are past its retention, or were deleted")

    def receipt(self, desk: DeskRecord, stream: str) -> Receipt:
        """The receipt that says how far the ledger is held, and what the desk should send again."""
        state = self._follow_chain(desk, stream)
        receipt = Receipt(stream=stream, through=state.through, hash=state.head, wanted=state.sent)
        waiting = self.waiting_for_pictures(desk, stream, state.through + 1)
        pictures_held = self._store.value("SELECT count(*) FROM pictures WHERE n = ?", waiting) if waiting else 0
        if pictures_held:
            return receipt.model_copy(update={"wanted": state.through, "pictures_held": pictures_held})
        select = f"SELECT min(seq) FROM ahead WHERE {_OF_STREAM} AND seq > ? AND waiting IS NULL"
        next_held = self._store.value(select, desk.id, stream, state.through + 1)
        if next_held:
            return receipt.model_copy(update={"wanted": min(state.sent, next_held - 1)})
        return receipt

    def _follow_chain(self, desk: DeskRecord, stream: str) -> StreamState:
        """Count the entries as held as far as the chain is whole. Returns the state after that."""
        before = self.state(desk, stream)
        through = before.through
        head = before.head
        while entry := self._entry_ahead(desk, stream, through + 1):
            if entry.waiting:
                break
            if entry.previous != head:
                # A desk that has gone back in time learns it from the receipt. It resends only after checking that.
                if not entry.resent:
                    break
                self._alerts.add(desk, "ledger altered", f"Entry {through + 1} does not follow the one before it")
            through += 1
            head = entry.hash
        if through > before.through:
            self._advance(desk, stream, through, head)
        return before._replace(through=through, head=head)

    def _entry_ahead(self, desk: DeskRecord, stream: str, seq: int) -> _EntryAhead | None:
        select = f"SELECT previous, hash, resent, waiting FROM ahead WHERE {_OF_STREAM} AND seq = ?"
        row = self._store.row(select, desk.id, stream, seq)
        return _EntryAhead(**row) if row else None

    def _raise_numbers(self, desk: DeskRecord, stream: str, *, sent: int, last: int) -> int:
        """Raise a stream's `sent` and `last` to at least these. Returns its `through`."""
        upsert = """INSERT INTO streams (desk, stream, sent, last) VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT DO UPDATE SET sent = max(sent, ?3), last = max(last, ?4) RETURNING through"""
        return int(self._store.value(upsert, desk.id, stream, sent, last))

    def _advance(self, desk: DeskRecord, stream: str, through: int, head: str) -> None:
        self._store.rows(f"UPDATE streams SET through = ?, head = ? WHERE {_OF_STREAM}", through, head, desk.id, stream)
        self._store.rows(f"DELETE FROM ahead WHERE {_OF_STREAM} AND seq <= ?", desk.id, stream, through)
