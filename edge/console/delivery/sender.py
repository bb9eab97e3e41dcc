"""The one way from the console to a desk. On a broker without logins, no reference is sent or asked for unsealed."""

from pydantic import BaseModel

from edge.console.core import Console
from edge.console.desks import DeskRecord
from edge.mqtt.link import Link

FOR_DESKS_WITHOUT_KEY = ("receipt", "request/decision")
"""All that such a desk needs to deliver its verdicts."""


class DeskSender:
    """Publishes on desks' topics, sealed with the console key for each desk that uses it."""

    def __init__(self, console: Console, link: Link) -> None:
        self._console = console
        self._link = link
        self._reported_without_key: set[DeskRecord] = set()

    def send(self, desk: DeskRecord, leaf: str, message: BaseModel) -> None:
        """Publish a message on a desk's topic `leaf`. One that may not go unsealed raises an alert instead."""
        console = self._console
        topic = desk.address.topic(leaf)
        status = console.desks.status(desk) if console.key else None
        if console.key and status and status.challenge:
            self._link.publish(topic, console.key.seal(topic, message, status.challenge))
        elif leaf in FOR_DESKS_WITHOUT_KEY or not console.settings.mqtt.is_open:
            self._link.publish(topic, message)
        elif desk not in self._reported_without_key:
            self._reported_without_key.add(desk)
            text = "Without the console key it gets no people or forms on this broker: upgrade it, or set console_key"
            console.alerts.add(desk, "no console key", text)
