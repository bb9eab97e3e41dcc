"""Messages that the console could not take. The newest are kept, for an admin to look at."""

import logging
import time
from typing import NamedTuple

from edge.console.store import Store
from edge.mqtt.link import Received

log = logging.getLogger(__name__)

MOST_KEPT = 1000  # messages
EXCERPT_BYTES = 20_000
LONGEST_TOPIC = 200  # characters


class SetAsideMessage(NamedTuple):
    """What is kept of such a message."""

    id: int
    time: float
    topic: str
    reason: str
    size: int
    """Of its whole payload, in bytes."""
    excerpt: str


class SetAsideMessages:
    """The store of messages that were set aside."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, message: Received, reason: str) -> None:
        """Log a message, and keep the start of it."""
        topic = message.topic[:LONGEST_TOPIC]
        log.warning("Set aside a message on %r: %r", topic, reason)
        # Images are not kept here, where removing a person would not find them.
        may_hold_images = message.topic.endswith("/evidence")
        excerpt = "" if may_hold_images else message.payload[:EXCERPT_BYTES].decode(errors="replace")
        insert = "INSERT INTO set_aside (time, topic, reason, size, excerpt) VALUES (?, ?, ?, ?, ?) RETURNING id"
        newest_id = self._store.value(insert, time.time(), topic, reason, len(message.payload), excerpt)
        self._store.rows("DELETE FROM set_aside WHERE id <= ?", newest_id - MOST_KEPT)

    def count(self) -> int:
        """How many are kept."""
        return int(self._store.value("SELECT count(*) FROM set_aside"))

    def newest(self, count: int, offset: int) -> list[SetAsideMessage]:
        """Up to `count` of them, newest first, after skipping `offset`."""
        rows = self._store.rows("SELECT * FROM set_aside ORDER BY id DESC LIMIT ? OFFSET ?", count, offset)
        return [SetAsideMessage(**row) for row in rows]
