"""Store what the desks publish. A message that makes no sense is set aside and stops nothing."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from edge.console.core import Console
from edge.console.desks import DeskRecord
from edge.errors import InkgateError
from edge.mqtt import messages, topics
from edge.mqtt.link import Received
from edge.mqtt.sealing import Unproven, as_sealed
from edge.store.documents import BatchEnd
from edge.store.ledger import canonical, chain_hash

LARGEST_HEALTH = 20_000  # bytes
LONGEST_REASON = 500  # characters of what a desk has said, in an alert
LONGEST_TRAIL_ENTRY = 2000  # characters of a desk's ledger entry, in the audit trail

_STREAM_AND_SEQ = TypeAdapter(tuple[messages.Short, messages.Number])


class DueReceipt(NamedTuple):
    """A receipt that is to be sent to a desk."""

    desk: DeskRecord
    receipt: messages.Receipt


class ReturnedRemoval(NamedTuple):
    """A removal that a desk has had before, and hands back because the console seems to have forgotten it."""

    desk: DeskRecord
    removal: messages.Change


@dataclass
class FollowUp:
    """What is to be done once some messages have been committed."""

    receipts: list[DueReceipt] = field(default_factory=list)
    announced: set[DeskRecord] = field(default_factory=set)
    """The desks that have sent a status, and are online."""
    removals: list[ReturnedRemoval] = field(default_factory=list)


class Inbox:
    """Checks each message, and hands it to the store that it is meant for. One thread uses it."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._follow_up = FollowUp()
        self._streams_to_receipt: dict[DeskRecord, list[str]] = {}

    def take(self, batch: Sequence[Received]) -> FollowUp:
        """Store messages in one transaction. If that fails, no receipt covers them, and the desks send them again."""
        self._follow_up = FollowUp()
        self._streams_to_receipt = {}
        with self._console.store.transaction():
            for message in batch:
                self._take_or_set_aside(message)
            for desk, streams in self._streams_to_receipt.items():
                for stream in streams:
                    self._follow_up.receipts.append(DueReceipt(desk, self._console.streams.receipt(desk, stream)))
        return self._follow_up

    def _owe_receipt(self, desk: DeskRecord, stream: str) -> None:
        streams = self._streams_to_receipt.setdefault(desk, [])
        if stream not in streams:
            streams.append(stream)

    def _take_or_set_aside(self, message: Received) -> None:
        if not message.payload:  # a retained message is being cleared
            return
        try:
            address, leaf = topics.split(message.topic)
        except ValueError as error:
            self._set_aside(None, message, error)
            return
        desk = self._console.desks.at(address)
        try:
            with self._console.store.savepoint():
                self._take(desk, leaf, message)
        except sqlite3.OperationalError:  # the disk is at fault, not the message
            raise
        except Exception as error:
            self._set_aside(desk, message, error)

    def _set_aside(self, desk: DeskRecord | None, message: Received, error: Exception) -> None:
        reason = messages.complaint(error) if isinstance(error, ValidationError) else str(error)
        reason = reason[:LONGEST_REASON]
        self._console.set_aside.add(message, reason)
        if desk:
            self._console.alerts.add(desk, "set aside", f"A message was set aside (see Desks): {reason}")

    def _take(self, desk: DeskRecord, leaf: str, message: Received) -> None:
        if leaf == "evidence":
            message = self._unsealed(message)
        largest = LARGEST_HEALTH if leaf == "health" else messages.LARGEST_MESSAGE
        if len(message.payload) > largest:
            raise InkgateError("The message is too large")
        is_sign_of_life = not message.retained
        if leaf == "status":
            status = messages.Status.model_validate_json(message.payload)
            self._take_status(desk, status)
            is_sign_of_life = is_sign_of_life and status.online
        elif leaf == "health":
            self._take_health(desk, message)
        elif leaf.startswith("response/"):
            self._take_response(desk, leaf, messages.Response.model_validate_json(message.payload))
        elif leaf == "evidence":
            self._take_evidence(desk, message)
        else:
            self._take_from_ledger(desk, message)
        if is_sign_of_life:
            self._console.desks.mark_heard(desk)

    def _unsealed(self, message: Received) -> Received:
        """Pictures that cannot be opened stay due, so the desk keeps them and sends them again."""
        sealed = as_sealed(message.payload) if len(message.payload) <= messages.LARGEST_SEALED else None
        if not sealed:
            return message
        if not self._console.key:
            raise Unproven("The desk seals its pictures: give the console the same mqtt.console_key")
        return message._replace(payload=self._console.key.open(message.topic, sealed))

    def _take_status(self, desk: DeskRecord, status: messages.Status) -> None:
        console = self._console
        before = console.desks.status(desk)
        if before and not status.online and status.state != "stopped":
            # A will holds the numbers of when the desk connected.
            status = before.model_copy(update={"online": False, "state": status.state, "detail": ""})
        console.streams.announce(desk, status, before)
        console.desks.set_status(desk, status)
        if status.alarm and not (before and before.alarm):
            console.alerts.add(desk, "backlog", status.alarm)
        if status.online:
            self._owe_receipt(desk, status.stream)
            self._follow_up.announced.add(desk)

    def _take_health(self, desk: DeskRecord, message: Received) -> None:
        health = messages.Health.model_validate_json(message.payload)
        self._console.desks.set_health(desk, health.model_dump_json())
        if not message.retained and not health.backlog:
            self._console.retries.note_nothing_waiting(desk)

    def _take_response(self, desk: DeskRecord, leaf: str, response: messages.Response) -> None:
        if leaf != "response/decision":
            self._console.requests.take_response(desk, response)
        elif response.ok:
            self._console.decisions.mark_delivered(desk, response.id)

    def _take_evidence(self, desk: DeskRecord, message: Received) -> None:
        console = self._console
        fields = _json_object(message)
        if fields.get("type") == "offer":
            console.requests.take_offer(desk, messages.Offer.model_validate_json(message.payload))
            return
        stream, seq = _STREAM_AND_SEQ.validate_python((fields.get("stream"), fields.get("seq")))
        case_number = console.streams.waiting_for_pictures(desk, stream, seq)
        if not case_number:
            return
        self._owe_receipt(desk, stream)
        try:
            evidence = messages.Evidence.model_validate_json(message.payload)
        except ValidationError as error:  # asking again would bring the same
            self._set_aside(desk, message, error)
            console.pictures.expect_no_more(case_number)
        else:
            if console.pictures.are_due(case_number):
                console.pictures.add(console.cases.get(case_number), evidence)
        if not console.pictures.are_due(case_number):
            console.streams.release(desk, stream, seq)

    def _take_from_ledger(self, desk: DeskRecord, message: Received) -> None:
        fields = _json_object(message)
        if fields.get("type") == "gap":
            gap = messages.Gap.model_validate(fields)
            self._console.streams.skip(desk, gap)
            self._owe_receipt(desk, gap.stream)
        else:
            self._take_entry(desk, fields, message)

    def _take_entry(self, desk: DeskRecord, fields: dict[str, Any], message: Received) -> None:
        console = self._console
        entry = messages.Envelope.model_validate(fields)
        if topics.Address(entry.site, entry.desk) != desk.address:
            raise InkgateError("The message names another desk than its topic does")
        body = {key: value for key, value in fields.items() if key not in messages.Envelope.model_fields}
        case_without_pictures = None
        try:
            if entry.type == "verdict":
                verdict = messages.VerdictMessage.model_validate(fields)
                arrived = console.arrivals.add(desk, verdict, message.payload.decode())
                if arrived.pictures_due:
                    case_without_pictures = arrived.number
            else:
                body = messages.OtherEntry.model_validate(fields).body
                self._take_other_entry(desk, entry, body)
        except ValidationError as error:  # it still takes its number, or the desk would repeat it for ever
            self._set_aside(desk, message, error)
        if chain_hash(entry.previous, entry.seq, entry.time, entry.type, canonical(body)) != entry.hash:
            console.alerts.add(desk, "ledger altered", f"Entry {entry.seq} does not fit its hash: it was edited")
        console.streams.hold(desk, entry, waiting=case_without_pictures)
        if not case_without_pictures:
            self._owe_receipt(desk, entry.stream)

    def _take_other_entry(self, desk: DeskRecord, entry: messages.Envelope, body: dict[str, Any]) -> None:
        if entry.type == "decision":
            self._console.decisions.take_from_ledger(desk, messages.Decision.model_validate(body))
        elif entry.type == "batch":
            self._console.batches.end(desk, BatchEnd.model_validate(body))
        elif entry.type == "removed before":
            removal = messages.Change.model_validate_json(str(body.get("removal")))
            self._follow_up.removals.append(ReturnedRemoval(desk, removal))
        elif not str(body.get("by")).startswith("console: "):  # the console's own changes are in its trail already
            self._copy_into_trail(desk, entry, body)

    def _copy_into_trail(self, desk: DeskRecord, entry: messages.Envelope, body: dict[str, Any]) -> None:
        """Put what has happened on a desk into the audit trail once, with an alert if somebody must know."""
        trail = self._console.store.trail
        alerts = self._console.alerts
        trail_id = f"{desk.address} {entry.hash}"
        if trail.find(trail_id):
            return
        details = {"by": str(desk.address), "time": entry.time, "entry": canonical(body)[:LONGEST_TRAIL_ENTRY]}
        trail.append(f"desk: {entry.type}", details, trail_id)
        if entry.type == "diverged":
            text = "Its ledger lacks entries that the console holds: it was restored from a backup, or tampered with"
            alerts.add(desk, "ledger diverged", text)
        elif entry.type == "conflict":
            reason = str(body.get("reason"))[:LONGEST_REASON]
            alerts.add(desk, "conflict", f"A change from the console met a conflict there: {reason}")
        elif entry.type == "fleet" and body.get("change") == "leave":
            alerts.add(desk, "left the fleet", "It now keeps its own people, and takes local enrolment")


def _json_object(message: Received) -> dict[str, Any]:
    fields = from_json(message.payload)
    if not isinstance(fields, dict):
        raise InkgateError("The message is not a JSON object")
    return fields
