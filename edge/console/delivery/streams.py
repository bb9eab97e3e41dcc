"""How much of each desk's ledger the console holds, and the head of its hash chain."""

from edge.console.alerts import Alerts
from edge.console.desks import DeskRecord
from edge.console.store import Store
from edge.mqtt.messages import Envelope, Gap, Receipt, Status

_OF_STREAM = "desk = ? AND stream = ?"


class Streams:
    def __init__(self, store: Store, alerts: Alerts) -> None:
        self.store, self.alerts = store, alerts

    def _note(self, desk: DeskRecord, stream: str, sent: int, last: int) -> int:
        """Everything through `sent` should have arrived by now. Returns the number held."""
        through: int = self.store.value(
            """INSERT INTO streams (desk, stream, sent, last) VALUES (?1, ?2, ?3, ?4)
               ON CONFLICT DO UPDATE SET sent = max(sent, ?3), last = max(last, ?4) RETURNING through""",
            *(desk.id, stream, sent, last),
        )
        return through

    def announce(self, desk: DeskRecord, status: Status, before: Status | None) -> None:
        self._note(desk, status.stream, status.published, status.last)
        if before and before.stream != status.stream:
            self.store.audit("new ledger", str(desk.address), before=before.stream, stream=status.stream)
            lacking = self.store.value(f"SELECT last - through FROM streams WHERE {_OF_STREAM}", desk.id, before.stream)
            if lacking > 0:
                text = f"Started a new ledger; the old one held entries that may not have arrived ({lacking})"
                self.alerts.add(desk, "new ledger", f"{text}. Keep its card.")

    def hold(self, desk: DeskRecord, entry: Envelope, waiting: int | None = None) -> None:
        """`waiting` is the verdict whose pictures must still come."""
        if entry.seq > self._note(desk, entry.stream, entry.seq - 1, entry.seq):
            self.store.rows(
                "REPLACE INTO ahead VALUES (?, ?, ?, ?, ?, ?, ?)",
                *(desk.id, entry.stream, entry.seq, entry.previous, entry.hash, entry.resent, waiting),
            )

    def waiting_for_pictures(self, desk: DeskRecord, stream: str, seq: int) -> int | None:
        """The case of this entry, if pictures of it must still come."""
        waiting: int | None = self.store.value(
            f"SELECT waiting FROM ahead WHERE {_OF_STREAM} AND seq = ?", desk.id, stream, seq
        )
        return waiting

    def release(self, desk: DeskRecord, stream: str, seq: int) -> None:
        """The last pictures of an entry have come."""
        self.store.rows(f"UPDATE ahead SET waiting = NULL WHERE {_OF_STREAM} AND seq = ?", desk.id, stream, seq)

    def skip(self, desk: DeskRecord, gap: Gap) -> None:
        self._note(desk, gap.stream, gap.seq, gap.seq)
        if gap.after <= (through := self.receipt(desk, gap.stream).through) < gap.seq:
            self._move(desk, gap.stream, gap.seq, gap.hash)
            text = f"Entries {through + 1} to {gap.seq} are neither here nor at the desk any more"
            self.alerts.add(desk, "entries lost", f"{text}: they are past its retention, or were deleted")

    def _move(self, desk: DeskRecord, stream: str, through: int, head: str) -> None:
        self.store.rows(f"UPDATE streams SET through = ?, head = ? WHERE {_OF_STREAM}", through, head, desk.id, stream)
        self.store.rows(f"DELETE FROM ahead WHERE {_OF_STREAM} AND seq <= ?", desk.id, stream, through)

    def receipt(self, desk: DeskRecord, stream: str) -> Receipt:
        """Follow the chain as far as it is whole."""
        key = desk.id, stream
        held = self.store.row(f"SELECT through, head, sent FROM streams WHERE {_OF_STREAM}", *key)
        through, head, sent = held or (0, "", 0)
        start = through
        while entry := self.store.row(f"SELECT * FROM ahead WHERE {_OF_STREAM} AND seq = ?", *key, through + 1):
            # A desk that has gone back in time learns it from the receipt. It resends only after checking that.
            if entry["waiting"] or (entry["previous"] != head and not entry["resent"]):
                break
            if entry["previous"] != head:
                self.alerts.add(desk, "ledger altered", f"Entry {through + 1} does not follow the one before it")
            through, head = through + 1, entry["hash"]
        if through > start:
            self._move(desk, stream, through, head)
        if entry and (held := self.store.value("SELECT count(*) FROM pictures WHERE n = ?", entry["waiting"])):
            return Receipt(stream=stream, through=through, hash=head, wanted=through, pictures_held=held)
        next_held = self.store.value(
            f"SELECT min(seq) FROM ahead WHERE {_OF_STREAM} AND seq > ? AND waiting IS NULL", *key, through + 1
        )
        return Receipt(
            stream=stream, through=through, hash=head, wanted=min(sent, next_held - 1) if next_held else sent
        )
