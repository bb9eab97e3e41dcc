"""The console's end of MQTT, and its background work."""

import logging
import sqlite3
import threading
import time
from contextlib import suppress

from pydantic import BaseModel

from edge.console.core import Console
from edge.console.delivery.hand_back import hand_back
from edge.console.delivery.inbox import Due, Inbox
from edge.console.desks import DeskRecord
from edge.mqtt.link import Acknowledged, Link, LinkDown, Received
from edge.mqtt.messages import FormsStatus, Position, Receipt
from edge.mqtt.topics import EVERY_DESK, FROM_DESK, Address

log = logging.getLogger(__name__)

TICK_S = 1.0
REPEAT_S = 10.0
PRUNE_EVERY_S = 3600
COUNT_TIME_EVERY_S = 60
FOR_DESKS_WITHOUT_KEY = ("receipt", "request/decision")
"""All that such a desk needs to deliver its verdicts."""


class Hub:
    def __init__(self, console: Console) -> None:
        self.console, self._inbox = console, Inbox(console)
        identity = console.store.trail.delivery().stream
        self._link = Link(console.settings.mqtt, f"console {identity}")
        self._stopping, self._woken = threading.Event(), threading.Event()
        self._threads = [threading.Thread(target=work, daemon=True) for work in (self._listen, self._tidy)]
        self._alerts_flying: dict[int, int] = {}
        self._people_sent: dict[DeskRecord, tuple[tuple[str, Position], float]] = {}
        self._unshared: dict[DeskRecord, int] = {}
        self._forms_sent: dict[DeskRecord, tuple[FormsStatus, float]] = {}
        self._unshared_forms: dict[DeskRecord, list[str]] = {}
        self._without_key = set[DeskRecord]()
        self._turned_at = self._tick_due = time.monotonic()
        self._repeat_due = time.monotonic() + console.settings.repeat_alerts_s
        console.store.wake = self._wake

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._link.wake()
        for thread in self._threads:
            thread.join(30)
        with suppress(sqlite3.OperationalError):  # without it, the last verdicts are only kept a little longer
            self.console.ages.tick()

    def idle_s(self) -> float:
        return time.monotonic() - self._turned_at

    def _wake(self) -> None:
        self._woken.set()
        self._link.wake()

    def _listen(self) -> None:
        console, pause_s = self.console, 0.25
        while not self._stopping.is_set():
            try:
                if not self._link.connected:
                    self._link.connect([EVERY_DESK.topic(leaf) for leaf in FROM_DESK])
                    self._alerts_flying.clear()
                    self._people_sent.clear()
                    self._forms_sent.clear()
                    console.listening_since, console.problem, pause_s = time.time(), "", 0.25
                self._turn()
            except LinkDown as error:
                if str(error) != console.problem:
                    log.warning("MQTT: %s", error)
                console.listening_since, console.problem = None, str(error)
                self._stopping.wait(pause_s)
                pause_s = min(pause_s * 2, 5)
            except Exception as error:
                log.exception("Messages could not be stored; the desks will send them again")
                console.problem = f"The console cannot store verdicts: {error}"
                self._stopping.wait(TICK_S)
            self._turned_at = time.monotonic()
        self._link.drop(politely=True)

    def _turn(self) -> None:
        events = self._link.poll(TICK_S)
        for event in events:
            if isinstance(event, Acknowledged):
                alert_id = self._alerts_flying.pop(event.mid, None)
                if event.refusal:
                    log.error("The broker refuses a message of the console (%s): check its ACL", event.refusal)
                elif alert_id:
                    self.console.alerts.published(alert_id)
        if batch := [event for event in events if isinstance(event, Received)]:
            self._answer(self._inbox.take(batch))
            self.console.problem = ""
        if self._woken.is_set() or time.monotonic() >= self._tick_due:
            self._speak()

    def _answer(self, due: Due) -> None:
        console = self.console
        for desk, removal in due.removals:
            if console.sites.remove_again(desk.address.site, removal):
                text = f"A restore had undone a removal for {removal.name}. It has been made again"
                console.alerts.add(desk, "removed again", text, about=removal.name)
        for (desk, _), receipt in due.receipts.items():
            if receipt and desk in due.announced:
                receipt = self._with_closed_cases(desk, receipt)
            if receipt:
                self._send(desk, "receipt", receipt)
        for desk in due.announced:
            self._send_decisions(desk)
            self._send_people(desk)
            self._send_forms(desk)
            self._hand_back(desk)

    def _with_closed_cases(self, desk: DeskRecord, receipt: Receipt) -> Receipt:
        """Tell a desk which of its overdue scans it may delete, once the console has all its verdicts."""
        status = self.console.desks.status(desk)
        if not status or status.stream != receipt.stream or receipt.wanted > receipt.through:
            return receipt
        held = [verdict_id for verdict_id in status.overdue if self.console.cases.is_open(desk, verdict_id)]
        closed = [verdict_id for verdict_id in status.overdue if verdict_id not in held]
        return receipt.model_copy(update={"closed": closed, "held": held})

    def _send(self, desk: DeskRecord, leaf: str, message: BaseModel) -> None:
        """Everything for a desk goes through here. On an open broker, no reference is sent or asked for unsealed."""
        console = self.console
        topic = desk.address.topic(leaf)
        status = console.desks.status(desk) if console.key else None
        if console.key and status and status.challenge:
            self._link.publish(topic, console.key.seal(topic, message, status.challenge))
        elif leaf in FOR_DESKS_WITHOUT_KEY or not console.settings.mqtt.is_open:
            self._link.publish(topic, message)
        elif desk not in self._without_key:
            self._without_key.add(desk)
            text = "Without the console key it gets no people or forms on this broker: upgrade it, or set console_key"
            console.alerts.add(desk, "no console key", text)

    def _speak(self) -> None:
        """Publish what people and rules have brought about."""
        console = self.console
        self._woken.clear()
        if time.monotonic() >= self._tick_due:
            self._tick_due = time.monotonic() + TICK_S
            console.cases.escalate()
            console.sites.notice_form_changes()
        if time.monotonic() >= self._repeat_due:
            self._repeat_due = time.monotonic() + console.settings.repeat_alerts_s
            console.alerts.repeat()
        for alert_id, alert in console.alerts.unpublished():
            if alert_id not in self._alerts_flying.values():
                self._alerts_flying[self._link.publish(Address(alert.site, alert.desk).topic("alert"), alert)] = (
                    alert_id
                )
        while console.enrolment.outgoing:
            desk, action, request = console.enrolment.outgoing.popleft()
            self._send(desk, f"request/{action}", request)
        while console.sites.changed:
            for view in console.desks.all(site=console.sites.changed.pop()):
                self._people_sent.pop(view.desk, None)
                self._forms_sent.pop(view.desk, None)
                self._send_people(view.desk)
                self._send_forms(view.desk)
        while console.cases.newly_decided:
            self._send_decisions(console.cases.newly_decided.pop())

    def _send_decisions(self, desk: DeskRecord) -> None:
        for decision in self.console.cases.undelivered(desk):
            self._send(desk, "request/decision", decision)

    def _send_people(self, desk: DeskRecord) -> None:
        status, now = self.console.desks.status(desk), time.monotonic()
        if not status or not status.online or not status.people:
            return
        sent_for, sent_at = self._people_sent.get(desk, (None, 0))
        place = status.stream, status.people  # a desk with a new card has had nothing yet
        if sent_for == place and now < sent_at + REPEAT_S:
            return
        if batch := self.console.sites.batch(desk.address.site, status.people):
            self._send(desk, "people", batch)
            self._people_sent[desk] = place, now
        elif status.unshared != self._unshared.get(desk, 0):
            if status.unshared > self._unshared.get(desk, 0):
                text = f"It judges by {status.unshared} references that its site does not hold: fetch them under Desks"
                self.console.alerts.add(desk, "unshared", text)
            self._unshared[desk] = status.unshared

    def _send_forms(self, desk: DeskRecord) -> None:
        """Send the next update to a desk whose status asks for forms. That of release 0.1.0 does not."""
        status = self.console.desks.status(desk)
        if not status or not status.online or not status.forms:
            return
        now = time.monotonic()
        sent_for, sent_at = self._forms_sent.get(desk, (None, 0))
        if sent_for == status.forms and now < sent_at + REPEAT_S:
            return
        update = self.console.sites.forms(desk.address.site).update_for(status.forms)
        if update:
            # Forms share the topic of people, so that brokers need no new rights for them.
            self._send(desk, "people", update)
            self._forms_sent[desk] = status.forms, now
            return
        unshared = status.forms.unshared
        if set(unshared) - set(self._unshared_forms.get(desk, [])):
            text = f"It has forms that its site does not: {', '.join(unshared)}. Teach them to the site, or remove them"
            self.console.alerts.add(desk, "unshared forms", text)
        self._unshared_forms[desk] = unshared

    def _hand_back(self, desk: DeskRecord) -> None:
        status = self.console.desks.status(desk)
        if not status or not status.online or status.handed_back is None:
            return
        message = hand_back(self.console.store, desk, status.stream, status.handed_back)
        # A desk keeps signatures only of people whom it knows, so those go first.
        if message and not (status.people and self.console.sites.batch(desk.address.site, status.people)):
            self._send(desk, "people", message)

    def _tidy(self) -> None:
        """Slow work, kept away from arriving verdicts."""
        prune_due, busy = 0.0, False
        count_due = 0.0
        while not self._stopping.wait(0.01 if busy else TICK_S):
            try:
                busy = self.console.copies.check_some() > 0
                if time.monotonic() >= count_due:
                    count_due = time.monotonic() + COUNT_TIME_EVERY_S
                    self.console.ages.tick()
                if time.monotonic() >= prune_due and not self.console.prune():
                    prune_due = time.monotonic() + PRUNE_EVERY_S
            except Exception:
                log.exception("The console's background work failed, and is tried again")
                self._stopping.wait(10)
