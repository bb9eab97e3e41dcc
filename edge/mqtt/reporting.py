"""Publish a desk's `status` and `health`.

The console answers each status with a receipt and with whatever else the desk lacks, so a status is also how to ask.
"""

import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from edge.mqtt.alarms import AlarmWatch
from edge.mqtt.console_line import ConsoleLine
from edge.mqtt.follower import SiteFollower
from edge.mqtt.link import Link
from edge.mqtt.messages import LONGEST_SHORT, LONGEST_TEXT, Health, Status
from edge.mqtt.outbox import Outbox
from edge.mqtt.settings import MqttSettings
from edge.store.ledger import utc_now

FIRST_ASK_S = 2.0
"""How long a desk waits for a receipt before it asks for one. The wait doubles while none comes."""


class _State(NamedTuple):
    state: str
    detail: str


class _News(NamedTuple):
    """The parts of a status whose change is published at once."""

    state: _State
    alarm: str
    stream: str


class StatusReporter:
    """Knows what the two messages say, and when each is due."""

    def __init__(
        self,
        settings: MqttSettings,
        link: Link,
        outbox: Outbox,
        alarms: AlarmWatch,
        line: ConsoleLine,
        follower: SiteFollower,
        measure_health: Callable[[], Mapping[str, object]],
    ) -> None:
        self._address = settings.address
        self._health_every_s = settings.health_s
        self._link = link
        self._outbox = outbox
        self._alarms = alarms
        self._line = line
        self._follower = follower
        self._measure_health = measure_health
        self._state = _State("ready", "")
        self._announced: _News | None = None
        self._health_at = 0.0
        self._ask_at = 0.0
        self._ask_after_s = FIRST_ASK_S

    def restart(self) -> None:
        """Make both messages due, as on a new connection."""
        self._announced = None
        self._health_at = 0.0
        self._ask_after_s = FIRST_ASK_S

    def set_state(self, state: str, detail: str) -> None:
        """Set the `state` and `detail` of the next status. Any thread may call it."""
        self._state = _State(state[:LONGEST_SHORT], detail[:LONGEST_TEXT])

    def announce(self) -> None:
        """Make a status due, because the console has more to send once it sees one."""
        self._announced = None

    def note_receipt(self) -> None:
        """A receipt has moved delivery on. The console is there, so the next one is asked for soon."""
        self._ask_after_s = FIRST_ASK_S
        self._ask_at = time.monotonic() + FIRST_ASK_S

    def seconds_until_health(self) -> float:
        """How long the uplink may wait before it must call `publish_due`."""
        return self._health_at - time.monotonic()

    def publish_due(self) -> None:
        """Publish `health` at its interval, and `status` then too, on news, and to ask for a receipt."""
        now = time.monotonic()
        delivery = self._outbox.delivery
        if delivery.delivered == delivery.published:  # no receipt is owed
            self._ask_at = now + self._ask_after_s
        must_ask = now >= self._ask_at
        if must_ask:
            self._ask_after_s = min(self._ask_after_s * 2, self._health_every_s)
        health_is_due = now >= self._health_at
        news = _News(self._state, self._alarms.alarm, delivery.stream)
        if must_ask or health_is_due or news != self._announced:
            self._link.publish(self._address.topic("status"), self.status(), retain=True)
            self._announced = news
            self._ask_at = now + self._ask_after_s
            self._alarms.note_published()
        if health_is_due:
            self._health_at = now + self._health_every_s
            self._link.publish(self._address.topic("health"), self._health())

    def status(self, leaving: str = "") -> Status:
        """The desk's status as it is now. `leaving` is the state of a desk that is no longer online."""
        state = _State(leaving, "") if leaving else self._state
        delivery = self._outbox.delivery
        return Status(
            online=not leaving,
            state=state.state,
            detail=state.detail,
            alarm=self._alarms.alarm,
            site=self._address.site,
            desk=self._address.desk,
            time=utc_now(),
            stream=delivery.stream,
            last=self._outbox.ledger.last(),
            published=delivery.published,
            backlog=self._alarms.backlog,
            people=self._follower.people_position(),
            unshared=self._follower.unshared_count(),
            forms=self._follower.forms_status(),
            handed_back=self._follower.handed_back_through(delivery.stream),
            challenge=self._line.challenge(),
            overdue=self._follower.overdue_scans(),
        )

    def _health(self) -> Health:
        own = {**self._address._asdict(), "time": utc_now(), "backlog": self._alarms.backlog}
        return Health.model_validate({**self._measure_health(), **own})
