"""A desk's end of MQTT: the thread that delivers the ledger, reports the desk's state, and takes requests.

It holds the connection, and gives each of these its turn:

    outbox       publishes the ledger's entries, and sends again what the console lacks
    alarms       counts the backlog, and decides what needs a person's attention
    reporting    publishes `status` and `health`
    dispatch     checks each incoming message, and hands it to whatever it is meant for
    requests     answers `request/X`
"""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from pydantic import BaseModel

from edge.mqtt import home_assistant
from edge.mqtt.alarms import AlarmWatch
from edge.mqtt.connected_part import ConnectedPart
from edge.mqtt.console_line import ConsoleLine
from edge.mqtt.dispatch import Dispatcher
from edge.mqtt.follower import SiteFollower
from edge.mqtt.link import Acknowledged, Link, LinkDown, Received, Will
from edge.mqtt.lost_data import LostData
from edge.mqtt.messages import Offer
from edge.mqtt.outbox import Outbox
from edge.mqtt.reporting import StatusReporter
from edge.mqtt.requests import Handler, Responder
from edge.mqtt.settings import MqttSettings
from edge.mqtt.topics import TO_DESK
from edge.store.database import Database
from edge.store.people import People

log = logging.getLogger(__name__)

POLL_S = 2.0
"""How long a new entry waits at most, if nobody calls `wake`."""
PRUNE_EVERY_S = 600
GOODBYE_S = 3.0
"""How long a stopping desk waits for the broker to accept its last messages."""


class Uplink(ConnectedPart):
    """Call `wake` after each commit to the ledger. What is not delivered by `stop` waits there.

    `health` returns the flat JSON values that the desk adds to its `health` message, and must be quick.
    `handlers` answer requests, by the X of `request/X`.
    """

    name = "uplink"

    def __init__(
        self,
        settings: MqttSettings,
        database: Database,
        health: Callable[[], Mapping[str, object]] = dict,
        handlers: Mapping[str, Handler] | None = None,
    ) -> None:
        super().__init__(Link(settings, str(settings.address)))
        people = People(database)
        self.ledger = people.ledger
        self._settings = settings
        self._address = settings.address
        self._line = ConsoleLine(settings)
        self._lost_data = LostData(people)
        self._outbox = Outbox(self.ledger, self._address, self.link.publish, self._send_images)
        self.alarms = AlarmWatch(settings, self._outbox, self._line, self._lost_data)
        follower = SiteFollower(people, in_fleet=settings.fleet)
        self._reporter = StatusReporter(settings, self.link, self._outbox, self.alarms, self._line, follower, health)
        self._responder = Responder(handlers or {}, self.ledger, follower, self.wake)
        self._dispatcher = Dispatcher(
            self._address, self._line, self._outbox, self._reporter, self._responder, follower, self._lost_data
        )
        self._prune_at = 0.0

    def start(self) -> None:
        """Note in the ledger whether the desk is in a fleet, and start the thread."""
        self.ledger.set_fleet(self._settings.site if self._settings.fleet else None)
        if self._settings.fleet:
            self._outbox.expect_console()
        self._outbox.save()
        self.alarms.update()
        super().start()

    def stop(self) -> None:
        """Drop the requests that still wait, and ask the thread to say goodbye to the broker. `join` waits for that."""
        super().stop()
        self._responder.stop()

    def set_state(self, state: str, detail: str = "") -> None:
        """Announce `ready`, `busy`, or a fault in a word or two, such as `jammed`. Any thread may call it."""
        self._reporter.set_state(state, detail)
        self.wake()

    def step(self) -> None:
        """Keep the alarms up to date, also while the broker is away, and then see to the broker."""
        self.alarms.update()
        super().step()

    def connect(self) -> None:
        """Connect with the desk's last will, and start delivery and reports afresh."""
        status_topic = self._address.topic("status")
        self._line.restart()
        will = Will(status_topic, self._reporter.status(leaving="offline"))
        self.link.connect([self._address.topic(leaf) for leaf in TO_DESK], will)
        log.info("Connected to the broker as %s", self._address)
        if self._lost_data.worth_asking:  # before this desk's first status replaces the retained one
            self._lost_data.worth_asking = False
            self.link.try_subscribe(status_topic)
        self._outbox.restart()
        self._reporter.restart()
        if self._settings.home_assistant:
            for topic, config in home_assistant.discovery(self._address).items():
                self.link.publish(topic, config, retain=True)

    def exchange(self) -> None:
        """Publish reports, entries and answers, and then take what the broker sends."""
        self._reporter.publish_due()
        self._outbox.publish_new()
        self._publish_answers()
        events = self.link.poll(min(POLL_S, self._reporter.seconds_until_health()))
        for event in events:  # first those that cannot fail, or an entry would stay under way for ever
            if isinstance(event, Acknowledged):
                self._outbox.take_acknowledgement(event)
        for event in events:
            if isinstance(event, Received):
                self._dispatcher.dispatch(event)
        has_moved = self._outbox.save()
        if has_moved and time.monotonic() >= self._prune_at:
            self._prune_at = time.monotonic() + PRUNE_EVERY_S
            self.ledger.prune(self._settings.keep_entries, self._settings.keep_pictures_mb * 10**6)

    def close(self) -> None:
        """Publish the last entries and the status `stopped`. If the broker does not take it, the will stands in."""
        try:
            if self.link.connected:
                self._say_goodbye()
        except Exception as error:  # the desk is stopping anyway
            log.info("No goodbye to the broker: %s", error)
        self.link.drop()

    def _say_goodbye(self) -> None:
        self._outbox.publish_new()
        goodbye = self.link.publish(self._address.topic("status"), self._reporter.status("stopped"), retain=True)
        deadline = time.monotonic() + GOODBYE_S
        acknowledged: set[int] = set()
        with suppress(LinkDown):
            while goodbye not in acknowledged and time.monotonic() < deadline:
                for event in self.link.poll(deadline - time.monotonic()):
                    if isinstance(event, Acknowledged):
                        self._outbox.take_acknowledgement(event)
                        acknowledged.add(event.mid)
        self.link.drop(politely=goodbye in acknowledged)
        self._outbox.save()

    def _publish_answers(self) -> None:
        for answer in self._responder.answers():
            if isinstance(answer, Offer):
                self._send_images(answer)
            else:
                self.link.publish(self._address.topic(f"response/{answer.action}"), answer.response)

    def _send_images(self, message: BaseModel) -> None:
        """Publish on `evidence`. Pictures that cannot be sealed now are not lost: the console asks for them again."""
        topic = self._address.topic("evidence")
        if payload := self._line.outgoing(topic, message):
            self.link.publish(topic, payload)
