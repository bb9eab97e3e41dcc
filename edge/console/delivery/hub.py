"""The thread that holds the console's connection to the broker."""

import logging
import threading
import time

from edge.console.core import Console
from edge.console.delivery.inbox import FollowUp, Inbox
from edge.console.delivery.sender import DeskSender
from edge.console.delivery.site_feed import SiteFeed
from edge.console.desks import DeskRecord
from edge.mqtt.connected_part import ConnectedPart
from edge.mqtt.link import Acknowledged, Link, Received
from edge.mqtt.messages import Receipt
from edge.mqtt.topics import EVERY_DESK, FROM_DESK, Address
from edge.runtime.part import Fault

log = logging.getLogger(__name__)

TICK_S = 1.0  # how often it looks for overdue suspects, and for forms that the command line has changed


class Hub(ConnectedPart):
    """Has the desks' messages stored and answers them, and publishes queued alerts, requests and decisions."""

    name = "hub"

    def __init__(self, console: Console) -> None:
        identity = console.store.trail.delivery().stream
        super().__init__(Link(console.settings.mqtt, f"console {identity}"))
        self._console = console
        self._inbox = Inbox(console)
        self._sender = DeskSender(console, self.link)
        self._site_feed = SiteFeed(console, self._sender)
        self._alerts_under_way: dict[int, int] = {}
        """The ids of the alerts that the broker has yet to answer, by MQTT message id."""
        self._has_queued = threading.Event()
        self._tick_due_at = time.monotonic()
        self._repeat_alerts_at = time.monotonic() + console.settings.repeat_alerts_s
        console.store.wake = self.wake

    def wake(self) -> None:
        """Have what is queued published at once. Any thread may call it."""
        self._has_queued.set()
        super().wake()

    def report(self, fault: Fault | None) -> None:
        """Show a fault on the dashboard too. It stays there until there is a connection, or a message is stored."""
        super().report(fault)
        if fault and self.link.connected:
            self._console.problem = f"The console cannot store verdicts: {fault.detail}"
        elif fault:
            self._console.problem = fault.detail
            self._console.listening_since = None

    def connect(self) -> None:
        """Subscribe to all desks. What was under way on the last connection will be sent again."""
        self.link.connect([EVERY_DESK.topic(leaf) for leaf in FROM_DESK])
        self._alerts_under_way.clear()
        self._site_feed.forget_sent()
        self._console.listening_since = time.time()
        self._console.problem = ""

    def exchange(self) -> None:
        """Store and answer what has arrived, and then publish what is due."""
        messages: list[Received] = []
        for event in self.link.poll(TICK_S):
            if isinstance(event, Acknowledged):
                self._note_acknowledged(event)
            else:
                messages.append(event)
        if messages:
            self._follow_up(self._inbox.take(messages))
            self._console.problem = ""
        if time.monotonic() >= self._tick_due_at:
            self._tick()
        if self._has_queued.is_set():
            self._has_queued.clear()
            self._publish_queued()

    def _note_acknowledged(self, answer: Acknowledged) -> None:
        alert_id = self._alerts_under_way.pop(answer.mid, None)
        if answer.refusal:
            log.error("The broker refuses a message of the console (%s): check its ACL", answer.refusal)
        elif alert_id:
            self._console.alerts.mark_published(alert_id)

    def _follow_up(self, follow_up: FollowUp) -> None:
        console = self._console
        for desk, removal in follow_up.removals:
            if console.sites.remove_again(desk.address.site, removal):
                text = f"A restore had undone a removal for {removal.name}. It has been made again"
                console.alerts.add(desk, "removed again", text, about=removal.name)
        for desk, receipt in follow_up.receipts:
            if desk in follow_up.announced:
                receipt = self._with_closed_cases(desk, receipt)
            self._sender.send(desk, "receipt", receipt)
        for desk in follow_up.announced:
            self._send_decisions(desk)
            self._site_feed.answer_status(desk)

    def _with_closed_cases(self, desk: DeskRecord, receipt: Receipt) -> Receipt:
        """Tell a desk which of its overdue scans it may delete, once the console has all its verdicts."""
        status = self._console.desks.status(desk)
        if not status or status.stream != receipt.stream or receipt.wanted > receipt.through:
            return receipt
        held = [verdict_id for verdict_id in status.overdue if self._console.queues.holds(desk, verdict_id)]
        closed = [verdict_id for verdict_id in status.overdue if verdict_id not in held]
        return receipt.model_copy(update={"closed": closed, "held": held})

    def _tick(self) -> None:
        console = self._console
        now = time.monotonic()
        self._tick_due_at = now + TICK_S
        console.queues.escalate(console.settings.acknowledge_s)
        console.sites.notice_form_changes()
        if now >= self._repeat_alerts_at:
            self._repeat_alerts_at = now + console.settings.repeat_alerts_s
            console.alerts.repeat()
        self._has_queued.set()

    def _publish_queued(self) -> None:
        console = self._console
        for stored in console.alerts.unpublished():
            if stored.id not in self._alerts_under_way.values():
                topic = Address(stored.alert.site, stored.alert.desk).topic("alert")
                message_id = self.link.publish(topic, stored.alert)
                self._alerts_under_way[message_id] = stored.id
        while console.requests.outgoing:
            outgoing = console.requests.outgoing.popleft()
            self._sender.send(outgoing.desk, f"request/{outgoing.action}", outgoing.request)
        while console.sites.changed:
            self._site_feed.announce_change(console.sites.changed.pop())
        while console.decisions.desks_to_tell:
            self._send_decisions(console.decisions.desks_to_tell.pop())

    def _send_decisions(self, desk: DeskRecord) -> None:
        for decision in self._console.decisions.undelivered(desk):
            self._sender.send(desk, "request/decision", decision)
