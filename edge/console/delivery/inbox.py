"""Store what the desks publish. A message that makes no sense is set aside and stops nothing."""

import logging
import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from edge.console.core import Console
from edge.console.desks import DeskRecord
from edge.errors import InkgateError
from edge.mqtt import messages as m
from edge.mqtt import topics
from edge.mqtt.link import Received
from edge.mqtt.sealing import Unproven, as_sealed
from edge.store.documents import BatchEnd
from edge.store.ledger import canonical, chain_hash

log = logging.getLogger(__name__)

KEPT_ASIDE, EXCERPT, LARGEST_HEALTH = 1000, 20_000, 20_000
_PLACE = TypeAdapter(tuple[m.Short, m.Number])


@dataclass
class Due:
    """What is to be done once a batch has been committed."""

    receipts: dict[tuple[DeskRecord, str], m.Receipt | None] = field(default_factory=dict)
    announced: set[DeskRecord] = field(default_factory=set)
    removals: list[tuple[DeskRecord, m.Change]] = field(default_factory=list)


class Inbox:
    def __init__(self, console: Console) -> None:
        self.console, self.store = console, console.store

    def take(self, batch: Sequence[Received]) -> Due:
        """One transaction. If it fails, no receipt covers the batch, and the desks send it again."""
        due = Due()
        with self.store.transaction():
            for message in batch:
                self._take(message, due)
            for desk, stream in due.receipts:
                due.receipts[desk, stream] = self.console.streams.receipt(desk, stream)
        return due

    def _take(self, message: Received, due: Due) -> None:
        if not message.payload:  # a retained message being cleared
            return
        try:
            address, leaf = topics.split(message.topic)
        except ValueError as error:
            self._set_aside(None, message, error)
            return
        desk = self.console.desks.at(address)
        self.store.rows("SAVEPOINT message")
        try:
            if leaf == "evidence":
                message = self._unsealed(message)
            if len(message.payload) > (LARGEST_HEALTH if leaf == "health" else m.LARGEST_MESSAGE):
                raise InkgateError("The message is too large")
            self._dispatch(desk, leaf, message, due)
        except sqlite3.OperationalError:
            raise
        except Exception as error:
            self.store.rows("ROLLBACK TO message")
            self._set_aside(desk, message, error)
        self.store.rows("RELEASE message")

    def _unsealed(self, message: Received) -> Received:
        """Pictures that cannot be opened stay due, so the desk keeps them and sends them again."""
        sealed = as_sealed(message.payload) if len(message.payload) <= m.LARGEST_SEALED else None
        if not sealed:
            return message
        if not self.console.key:
            raise Unproven("The desk seals its pictures: give the console the same mqtt.console_key")
        return message._replace(payload=self.console.key.open(message.topic, sealed))

    def _set_aside(self, desk: DeskRecord | None, message: Received, error: Exception) -> None:
        reason = (m.complaint(error) if isinstance(error, ValidationError) else str(error))[:500]
        log.warning("Set aside a message on %r: %r", message.topic[:200], reason)
        # Images are not kept here, where removing a person would not find them.
        excerpt = "" if message.topic.endswith("/evidence") else message.payload[:EXCERPT].decode(errors="replace")
        number = self.store.value(
            "INSERT INTO set_aside VALUES (NULL, ?, ?, ?, ?, ?) RETURNING id",
            *(time.time(), message.topic[:200], reason, len(message.payload), excerpt),
        )
        self.store.rows("DELETE FROM set_aside WHERE id <= ?", number - KEPT_ASIDE)
        if desk:
            self.console.alerts.add(desk, "set aside", f"A message was set aside (see Desks): {reason}")

    def _dispatch(self, desk: DeskRecord, leaf: str, message: Received, due: Due) -> None:
        console, payload, alive = self.console, message.payload, not message.retained
        if leaf == "status":
            alive &= self._status(desk, m.Status.model_validate_json(payload), due)
        elif leaf == "health":
            health = m.Health.model_validate_json(payload)
            console.desks.set_health(desk, health.model_dump_json())
            if alive and not health.backlog:
                console.cases.retries.note_nothing_waiting(desk)
        elif leaf.startswith("response/"):
            if leaf != "response/decision":
                console.enrolment.answered(desk, m.Response.model_validate_json(payload))
            elif (response := m.Response.model_validate_json(payload)).ok:
                console.cases.delivered(desk, response.id)
        elif not isinstance(fields := from_json(payload), dict):
            raise InkgateError("The message is not a JSON object")
        elif leaf == "evidence":
            self._evidence(desk, fields, message, due)
        elif fields.get("type") == "gap":
            console.streams.skip(desk, gap := m.Gap.model_validate(fields))
            due.receipts[desk, gap.stream] = None
        else:
            self._entry(desk, fields, message, due)
        if alive:
            console.desks.heard(desk)

    def _status(self, desk: DeskRecord, status: m.Status, due: Due) -> bool:
        console, before = self.console, self.console.desks.status(desk)
        if before and not status.online and status.state != "stopped":
            # A will holds the numbers of when the desk connected.
            status = before.model_copy(update={"online": False, "state": status.state, "detail": ""})
        console.streams.announce(desk, status, before)
        console.desks.set_status(desk, status)
        if status.alarm and not (before and before.alarm):
            console.alerts.add(desk, "backlog", status.alarm)
        if status.online:
            due.receipts[desk, status.stream] = None
            due.announced.add(desk)
        return status.online

    def _evidence(self, desk: DeskRecord, fields: dict[str, Any], message: Received, due: Due) -> None:
        if fields.get("type") == "offer":
            self.console.enrolment.offered(desk, m.Offer.model_validate_json(message.payload))
            return
        stream, seq = _PLACE.validate_python((fields.get("stream"), fields.get("seq")))
        n = self.console.streams.waiting_for_pictures(desk, stream, seq)
        if not n:
            return
        due.receipts[desk, stream] = None
        try:
            evidence = m.Evidence.model_validate_json(message.payload)
        except ValidationError as error:  # asking again would bring the same
            self._set_aside(desk, message, error)
            self.console.cases.expect_no_more_pictures(n)
        else:
            self.console.cases.add_pictures(n, evidence)
        if not self.console.cases.awaits_pictures(n):
            self.console.streams.release(desk, stream, seq)

    def _entry(self, desk: DeskRecord, fields: dict[str, Any], message: Received, due: Due) -> None:
        console, entry, waiting = self.console, m.Envelope.model_validate(fields), None
        if (entry.site, entry.desk) != desk.address:
            raise InkgateError("The message names another desk than its topic does")
        body = {key: value for key, value in fields.items() if key not in m.Envelope.model_fields}
        try:
            if entry.type == "verdict":
                verdict = m.VerdictMessage.model_validate(fields)
                n, pictures_due = console.cases.add(desk, verdict, message.payload.decode())
                waiting = n if pictures_due else None
            else:
                body = m.OtherEntry.model_validate(fields).body
                self._other(desk, entry, body, due)
        except ValidationError as error:  # it still takes its number, or the desk would repeat it for ever
            self._set_aside(desk, message, error)
        if chain_hash(entry.previous, entry.seq, entry.time, entry.type, canonical(body)) != entry.hash:
            console.alerts.add(desk, "ledger altered", f"Entry {entry.seq} does not fit its hash: it was edited")
        console.streams.hold(desk, entry, waiting)
        if not waiting:
            due.receipts[desk, entry.stream] = None

    def _other(self, desk: DeskRecord, entry: m.Envelope, body: dict[str, Any], due: Due) -> None:
        console, once = self.console, f"{desk.address} {entry.hash}"
        if entry.type == "decision":
            console.cases.recorded_at(desk, m.Decision.model_validate(body))
        elif entry.type == "batch":
            console.cases.batches.end(desk, BatchEnd.model_validate(body))
        elif entry.type == "removed before":
            due.removals.append((desk, m.Change.model_validate_json(str(body.get("removal")))))
        elif not str(body.get("by")).startswith("console: ") and not self.store.trail.find(once):
            said = {"by": str(desk.address), "time": entry.time, "entry": canonical(body)[:2000]}
            self.store.trail.append(f"desk: {entry.type}", said, once)
            if entry.type == "diverged":
                text = (
                    "Its ledger lacks entries that the console holds: it was restored from a backup, or tampered with"
                )
                console.alerts.add(desk, "ledger diverged", text)
            elif entry.type == "conflict":
                console.alerts.add(
                    desk, "conflict", f"A change from the console met a conflict there: {str(body.get('reason'))[:500]}"
                )
            elif entry.type == "fleet" and body.get("change") == "leave":
                console.alerts.add(desk, "left the fleet", "It now keeps its own people, and takes local enrolment")
