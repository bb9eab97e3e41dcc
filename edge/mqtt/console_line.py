"""A desk's private line to its console: sealed where there is a console key, and otherwise left to the broker's ACL."""

import logging
import time

from pydantic import BaseModel

from edge.mqtt.link import Received
from edge.mqtt.messages import LONGEST_TEXT
from edge.mqtt.sealing import Challenges, ConsoleKey, Unproven, as_sealed
from edge.mqtt.settings import MqttSettings
from edge.mqtt.topics import FOR_CLERKS

log = logging.getLogger(__name__)

COMPLAINT_S = 180
"""How long a refused message keeps the alarm up: longer than a console takes to answer the next status."""


class ConsoleLine:
    """Opens what the console sends, seals what goes to it, and remembers why a message was refused."""

    def __init__(self, settings: MqttSettings) -> None:
        key_file = settings.key_file()
        self._key = ConsoleKey(key_file) if key_file else None
        self._challenges = Challenges(self._key) if self._key else None
        self._open_topics = {settings.address.topic(leaf) for leaf in FOR_CLERKS}
        self._complaint = ""
        self._complaint_until = 0.0

    def restart(self) -> None:
        """Refuse all that was sealed until now. Call it for each new connection."""
        if self._challenges:
            self._challenges.restart()

    def challenge(self) -> str:
        """What the console must seal its messages for. It goes into the status, and is empty without a key."""
        return self._challenges.current() if self._challenges else ""

    def complaint(self) -> str:
        """Why a message was refused lately, unless the console has proved itself since."""
        return self._complaint if time.monotonic() < self._complaint_until else ""

    def incoming(self, message: Received) -> bytes | None:
        """The payload to act on, or None for an old one. Raises Unproven if its sender had to prove itself."""
        if not self._challenges:
            return message.payload
        sealed = as_sealed(message.payload)
        if not sealed and message.topic in self._open_topics:
            return message.payload
        try:
            if not sealed:
                raise Unproven("A message was not sealed with the console key")
            payload = self._challenges.open(message.topic, sealed)
        except Unproven as error:
            self._complain(error)
            raise
        if payload is not None:
            self._complaint_until = 0
        return payload

    def outgoing(self, topic: str, message: BaseModel) -> BaseModel | None:
        """A message with images, as it may be published. None while the key cannot be read."""
        try:
            return self._key.seal(topic, message) if self._key else message
        except Unproven as error:
            self._complain(error)
            return None

    def _complain(self, error: Unproven) -> None:
        if not self.complaint():
            log.warning("The console has not proved itself: %s", error)
        self._complaint = f"The console has not proved itself. {error}"[:LONGEST_TEXT]
        self._complaint_until = time.monotonic() + COMPLAINT_S
