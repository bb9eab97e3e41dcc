"""A desk's end of MQTT: it delivers the ledger, reports the desk's state, and takes requests.

    uplink = Uplink(settings, database, health=measure, handlers={"scan": scan, "claim": claim, "enrol": enrol})
    uplink.start()
    document = Document.of(pages, sha256=digest, model=judge.version(), source="feeder", seconds=0.4)
    with database.transaction():  # whatever else must be committed with the verdict goes in here too
        Ledger(database).record(verdict_id, document, [Picture("explanation", jpeg), Picture("sample", png)])
    uplink.wake()
    uplink.set_state("jammed", "feeder: clear the paper path")  # and later "ready"
    uplink.stop()

`settings` is the `[mqtt]` table (`edge.mqtt.settings.MqttSettings`). The demo's broker needs `protocol="3.1.1"`, and
a desk takes its people from the console only with `fleet=True` or a bundle. `Document` and `Picture` are in
`edge.store.documents`; recording the same id again changes nothing.

A handler gets a `Request`, runs on a thread of its own, one at a time, and may block. It raises InkgateError to say
no. `enrol` scans a sheet without judging it and returns the references on it as `Offered`; the others return
None. `health` returns flat JSON values and must be quick. Feed a watchdog only while `idle_s()` is under a minute or
so: it stays small while the broker is down. `backlog`, `alarm` and `connected` may be read from any thread.

`edge.mqtt.probe.round_trip(settings)` checks the broker. For a console in the same process, as in the demo:

    with edge.console.embedded.start_console(folder, settings, people_from=desk_data) as console:
        print(console.url, console.login, console.password)
"""

import logging
import queue
import shutil
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from edge.errors import InkgateError
from edge.mqtt import home_assistant
from edge.mqtt.console_line import ConsoleLine
from edge.mqtt.form_replica import FormReplica
from edge.mqtt.link import Acknowledged, Link, LinkDown, Received
from edge.mqtt.lost_data import LostData
from edge.mqtt.messages import (
    LARGEST_SEALED,
    MOST_OVERDUE,
    Changes,
    Decision,
    FormsUpdate,
    HandBack,
    Health,
    Offer,
    Receipt,
    Request,
    Response,
    Status,
    Typed,
    complaint,
)
from edge.mqtt.outbox import Outbox
from edge.mqtt.replica import Replica
from edge.mqtt.sealing import Unproven
from edge.mqtt.settings import MqttSettings
from edge.mqtt.topics import TO_DESK
from edge.store.database import Database
from edge.store.forms import Forms
from edge.store.ledger import utc_now
from edge.store.people import People
from edge.store.seen import Accepted, Seen
from edge.verdict import Offered

log = logging.getLogger(__name__)

Handler = Callable[[Request], Offered | None]

TICK_S = 2.0
PRUNE_EVERY_S = 600
WAITING_REQUESTS = 8
OFFERS_AT_ONCE = 200


class Uplink:
    def __init__(
        self,
        settings: MqttSettings,
        database: Database,
        health: Callable[[], Mapping[str, object]] = dict,
        handlers: Mapping[str, Handler] | None = None,
        on_decision: Callable[[Decision], None] = lambda _: None,
    ) -> None:
        self.settings, self.address, self._health, self._on_decision = settings, settings.address, health, on_decision
        self._handlers = dict(handlers or {})
        people = People(database)
        self.ledger, self._replica = people.ledger, Replica(people)
        self._form_replica = FormReplica(Forms(database))
        self._link = Link(settings, str(self.address))
        self._kept_scans = people.kept_scans
        self._accepted = Seen(people)
        self._lost_data = LostData(people)
        self._line = ConsoleLine(settings)
        self._outbox = Outbox(self.ledger, self.address, self._link.publish, self._send_images)
        self._thread = threading.Thread(target=self._run, name="uplink", daemon=True)
        self._answering = ThreadPoolExecutor(1, "request")
        self._room = threading.Semaphore(WAITING_REQUESTS)
        self._answers = queue.SimpleQueue[tuple[str, BaseModel]]()
        self._seen_requests = deque[str](maxlen=100)
        self._stopping = False
        self._state = ("ready", "")
        self._announced: object = None
        self._turned_at = time.monotonic()
        self._health_due = self._prune_due = self._count_due = self._ask_due = 0.0
        self._ask_after_s = TICK_S
        self._counted = (-1, -1, "")
        self.backlog, self.alarm, self.problem = 0, "", ""

    def start(self) -> None:
        self.ledger.set_fleet(self.settings.site if self.settings.fleet else None)
        if self.settings.fleet:
            self._outbox.expect_console()
        self._outbox.save()
        self._count_backlog()
        self._thread.start()

    def stop(self) -> None:
        """Says goodbye to the broker. What is not delivered by then waits in the ledger."""
        self._stopping = True
        self._link.wake()
        self._answering.shutdown(wait=False, cancel_futures=True)
        if self._thread.is_alive():
            self._thread.join(10)

    def wake(self) -> None:
        """There is a new entry. Without this call it is found within two seconds."""
        self._link.wake()

    def set_state(self, state: str, detail: str = "") -> None:
        """`ready`, `busy`, or a fault in a word or two, such as `jammed`."""
        self._state = state[:200], detail[:2000]
        self._link.wake()

    @property
    def connected(self) -> bool:
        return self._link.connected

    def idle_s(self) -> float:
        """Seconds since the uplink last finished a round of its work."""
        return time.monotonic() - self._turned_at

    def _run(self) -> None:
        pause_s, retry_at = 0.25, 0.0
        while not self._stopping:
            try:
                self._count_backlog()
                if self._link.connected:
                    self._turn()
                    pause_s = 0.25
                elif (left := retry_at - time.monotonic()) > 0:
                    self._link.sleep(min(left, TICK_S))
                else:
                    self._connect()
            except LinkDown as error:
                if str(error) != self.problem:
                    log.warning("MQTT: %s; verdicts wait in the ledger", error)
                self.problem, retry_at, pause_s = str(error), time.monotonic() + pause_s, min(pause_s * 2, 10)
            except Exception:  # a full disk, say; delivery is what frees it, so keep going
                log.exception("The uplink failed, and tries again")
                self._link.sleep(TICK_S)
            self._turned_at = time.monotonic()
        try:
            self._say_goodbye()
        except Exception as error:
            log.info("No goodbye to the broker: %s", error)
        self._link.drop()

    def _connect(self) -> None:
        self._line.restart()
        will = self.address.topic("status"), self._status("offline")
        self._link.connect([self.address.topic(leaf) for leaf in TO_DESK], will)
        log.info("Connected to the broker as %s", self.address)
        if self._lost_data.worth_asking:  # before this desk's first status replaces the retained one
            self._lost_data.worth_asking = False
            self._link.try_subscribe(self.address.topic("status"))
        self._outbox.restart()
        self.problem, self._announced, self._health_due, self._ask_after_s = "", None, 0, TICK_S
        for topic, config in home_assistant.discovery(self.address).items() if self.settings.home_assistant else ():
            self._link.publish(topic, config, retain=True)

    def _say_goodbye(self) -> None:
        if not self._link.connected:
            return
        self._outbox.pump()
        mid = self._link.publish(self.address.topic("status"), self._status("stopped"), retain=True)
        deadline, waiting = time.monotonic() + 3, True
        with suppress(LinkDown):
            while waiting and time.monotonic() < deadline:
                for event in self._link.poll(0.5):
                    if isinstance(event, Acknowledged):
                        self._outbox.acknowledged(*event)
                        waiting &= event.mid != mid
        self._link.drop(politely=not waiting)
        self._outbox.save()

    def _turn(self) -> None:
        self._report()
        self._outbox.pump()
        while not self._answers.empty():
            topic, answer = self._answers.get()
            if isinstance(answer, Offer):
                self._send_images(answer)
            else:
                self._link.publish(topic, answer)
        events = self._link.poll(min(TICK_S, self._health_due - time.monotonic()))
        for event in events:  # first those that cannot fail, or an entry would stay under way for ever
            if isinstance(event, Acknowledged):
                self._outbox.acknowledged(*event)
        for event in events:
            if isinstance(event, Received):
                self._receive(event)
        if self._outbox.save() and time.monotonic() >= self._prune_due:
            self._prune_due = time.monotonic() + PRUNE_EVERY_S
            self.ledger.prune(self.settings.keep_entries, self.settings.keep_pictures_mb * 10**6)

    def _send_images(self, message: BaseModel) -> None:
        """Pictures that cannot be sealed now are not lost: the console asks for their entry again."""
        topic = self.address.topic("evidence")
        if payload := self._line.outgoing(topic, message):
            self._link.publish(topic, payload)

    def _count_backlog(self) -> None:
        complaints = self._outbox.refusal + self._line.complaint() + self._lost_data.alarm
        span = self._outbox.delivery.delivered, self.ledger.last(), complaints
        if span == self._counted or (start := time.monotonic()) < self._count_due:
            return
        self._counted, (self.backlog, size) = span, self.ledger.backlog(span[0])
        # Counting a long backlog after every few entries would make catching up quadratic.
        self._count_due, alarm = start + min(20 * (time.monotonic() - start), 10), ""
        if self._outbox.refusal:
            alarm = f"The broker refuses this desk's verdicts ({self._outbox.refusal}): check its ACL"
        elif self._line.complaint():
            alarm = self._line.complaint()
        elif self._lost_data.alarm:
            alarm = self._lost_data.alarm
        elif self.backlog >= self.settings.backlog_alarm:
            alarm = f"{self.settings.backlog_alarm} or more verdicts are not delivered"
        elif size > 10**6 and size > shutil.disk_usage(self.ledger.database.folder).free / 10:
            alarm = "Undelivered verdicts are filling the disk"
        if alarm and not self.alarm:
            log.error("Backlog alarm: %s", alarm)
        self.alarm = alarm

    def _status(self, leaving: str = "") -> Status:
        state, detail = (leaving, "") if leaving else self._state
        delivery, fleet = self._outbox.delivery, self.settings.fleet
        return Status(
            online=not leaving,
            state=state,
            detail=detail,
            alarm=self.alarm,
            site=self.address.site,
            desk=self.address.desk,
            time=utc_now(),
            stream=delivery.stream,
            last=self.ledger.last(),
            published=delivery.published,
            backlog=self.backlog,
            people=self._replica.position() if fleet else None,
            unshared=self._replica.unshared_count() if fleet else 0,
            forms=self._form_replica.status() if fleet else None,
            handed_back=self._accepted.handed_back_through(delivery.stream),
            challenge=self._line.challenge(),
            overdue=self._kept_scans.overdue(MOST_OVERDUE),
        )

    def _report(self) -> None:
        """The console answers each status with a receipt, so a status is also how to ask for one."""
        now, delivery = time.monotonic(), self._outbox.delivery
        if delivery.delivered == delivery.published:
            self._ask_due = now + self._ask_after_s
        news = self._state, self.alarm, delivery.stream
        if news != self._announced or now >= min(self._health_due, self._ask_due):
            if now >= self._ask_due:
                self._ask_after_s = min(self._ask_after_s * 2, self.settings.health_s)
            self._link.publish(self.address.topic("status"), self._status(), retain=True)
            self._announced, self._ask_due = news, now + self._ask_after_s
            self._lost_data.note_published(self.alarm)
        if now >= self._health_due:
            self._health_due = now + self.settings.health_s
            own = {**self.address._asdict(), "time": utc_now(), "backlog": self.backlog}
            self._link.publish(self.address.topic("health"), Health.model_validate({**self._health(), **own}))

    def _receive(self, message: Received) -> None:
        leaf = message.topic.removeprefix(self.address.topic(""))
        if leaf == "status":
            if message.retained:  # the others are this desk's own, coming back
                self._lost_data.take_retained(message.payload)
            return
        # A retained request would claim the next customer's sheet after every reconnection.
        if message.retained or len(message.payload) > LARGEST_SEALED:
            log.warning("Ignored a retained or oversized message on %s", message.topic)
            return
        try:
            payload = self._line.incoming(message)
            if payload is None:
                return
            if leaf == "receipt":
                self._take_receipt(Receipt.model_validate_json(payload))
            elif leaf == "people" and Typed.model_validate_json(payload).type == "hand back":
                self._take_back(HandBack.model_validate_json(payload))
            elif leaf == "people":
                if self.settings.fleet and self._follow_site(payload):
                    self._announced = None
            elif leaf == "request/decision":
                self._note(Decision.model_validate_json(payload))
            elif leaf.startswith("request/"):
                self._take(leaf.removeprefix("request/"), Request.model_validate_json(payload.strip() or b"{}"))
        except Unproven:
            if leaf.startswith("request/"):
                refusal = "Only a console that proves itself may ask for more than `scan` and `claim`"
                self._respond(leaf.removeprefix("request/"), "", False, refusal)
        except ValidationError as error:
            detail = complaint(error)
            log.warning("Ignored a malformed message on %s (%s)", message.topic, detail)
            if leaf.startswith("request/"):
                self._respond(leaf.removeprefix("request/"), "", False, detail)

    def _take_receipt(self, receipt: Receipt) -> None:
        before = self._outbox.delivery
        self._outbox.receive(receipt)
        if self._outbox.delivery != before:
            self._ask_after_s, self._ask_due = TICK_S, time.monotonic() + TICK_S
        if receipt.closed or receipt.held:
            self._kept_scans.settle(receipt.closed, receipt.held)
        if receipt.closed:  # more scans may be overdue than one status names
            self._announced = None

    def _take_back(self, message: HandBack) -> None:
        stream = self._outbox.delivery.stream
        if (message.stream, message.since) == (stream, self._accepted.handed_back_through(stream)):
            writings = [(one.verdict_id, Accepted(one.name, "signature", b"", one.image)) for one in message.signatures]
            writings += [(one.verdict_id, Accepted(one.name, one.kind, b"", one.image)) for one in message.writings]
            self._accepted.take_back(stream, message.until, writings)
            self._announced = None  # the status asks for more

    def _follow_site(self, payload: bytes) -> bool:
        """Take a change to the site's people or forms. True if the console should hear the new status."""
        if Typed.model_validate_json(payload).type == "forms":
            return self._form_replica.receive(FormsUpdate.model_validate_json(payload))
        return self._replica.receive(Changes.model_validate_json(payload))

    def _note(self, decision: Decision) -> None:
        if not self.ledger.find(f"decision {decision.id}"):
            self.ledger.append("decision", decision.model_dump(), f"decision {decision.id}")
            self._on_decision(decision)
        self._respond("decision", decision.id, True)

    def _respond(self, action: str, request_id: str, ok: bool, detail: str = "") -> None:
        self._answers.put((self.address.topic(f"response/{action}"), Response(id=request_id, ok=ok, detail=detail)))
        self._link.wake()

    def _offer(self, offer: Offer) -> None:
        self._answers.put((self.address.topic("evidence"), offer))

    def _take(self, action: str, request: Request) -> None:
        if request.id in self._seen_requests:
            return
        self._seen_requests.append(request.id)
        if action in ("enrol", "unshared") and not self.settings.fleet:
            self._respond(action, request.id, False, "This desk keeps its own people: it is not in a fleet")
        elif action == "unshared":
            for r in self._replica.unshared(OFFERS_AT_ONCE):
                self._offer(Offer(request=request.id, name=r.name, kind=r.kind, image=r.image, signed=r.signed))
            self._respond(action, request.id, True)
        elif action not in self._handlers:
            self._respond(action, request.id, False, f"This desk does not answer {action!r}")
        elif not self._room.acquire(blocking=False):
            self._respond(action, request.id, False, "Too many requests are waiting")
        else:
            self._answering.submit(self._answer, action, request)

    def _answer(self, action: str, request: Request) -> None:
        try:
            offered = self._handlers[action](request) or Offered([], "")
            kind = request.kind or "signature"
            for image in offered.images:
                self._offer(Offer(request=request.id, name=request.claim or "", kind=kind, image=image))
            self._respond(action, request.id, True, offered.advice)
        except Exception as error:
            if not isinstance(error, InkgateError):
                log.exception("The request %s failed", action)
            self._respond(action, request.id, False, str(error))
        finally:
            self._room.release()
