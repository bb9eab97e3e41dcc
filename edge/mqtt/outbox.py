"""Deliver the ledger: publish each entry once and in order, then send again what the console lacks."""

import json
import logging
import time
from collections import deque
from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

from pydantic import BaseModel

from edge.mqtt.link import Acknowledged
from edge.mqtt.messages import Evidence, EvidencePicture, Gap, Receipt, new_id
from edge.mqtt.topics import Address
from edge.store.documents import LARGEST_EVIDENCE
from edge.store.ledger import Ledger, LedgerEntry

log = logging.getLogger(__name__)

WINDOW = 16
"""Entries under way at once. It bounds the memory, and the burst when many desks catch up together."""
RETRY_S = 5.0
"""How long to wait before publishing again what was refused, or has had no answer."""
MOST_PICTURES = 1000
"""In one message, where each also takes some JSON."""


class _UnderWay(NamedTuple):
    """An entry that was published, and waits for the broker's acknowledgement."""

    seq: int
    mid: int


class _PicturePart(NamedTuple):
    """The pictures of entry `seq` that follow its first `start`."""

    seq: int
    start: int


class Outbox:
    """`delivery` says how far the ledger is delivered, and `refusal` why the broker turned down the last entry.

    `publish` takes a topic and a payload, and returns the message id. `send_images` publishes on `evidence`.
    """

    def __init__(
        self,
        ledger: Ledger,
        address: Address,
        publish: Callable[[str, BaseModel | str], int],
        send_images: Callable[[Evidence], None],
    ) -> None:
        self.ledger = ledger
        self.delivery = ledger.delivery()
        self.refusal = ""
        self._address = address
        self._publish = publish
        self._send_images = send_images
        self._saved = self.delivery
        self.restart()

    def restart(self) -> None:
        """Forget what was under way, as on a new connection."""
        self._under_way: deque[_UnderWay] = deque()
        self._accepted_mids: set[int] = set()
        self._paused_until = 0.0
        self._resent_through = 0
        self._resent_at = 0.0
        self._awaiting_pictures: set[int] = set()
        """Entries that went out while their pictures were still being drawn."""
        self._last_part: _PicturePart | None = None
        self._last_part_at = 0.0

    def expect_console(self) -> None:
        """From now on only a receipt counts as delivery, even before the first has come."""
        if not self._has_console():
            self.delivery = self.delivery._replace(receipted=0)

    def publish_new(self) -> None:
        """Publish the next entries, as far as the window allows. Without a console, only verdicts are published."""
        if time.monotonic() < self._paused_until:
            return
        self._send_completed_pictures()
        last = self.ledger.last()
        sent_through = self._under_way[-1].seq if self._under_way else self.delivery.published
        if last > sent_through:
            room = WINDOW - len(self._under_way)
            for entry in self.ledger.after(sent_through, room, verdicts_only=not self._has_console()):
                mid = self._send(entry, resent=False)
                self._under_way.append(_UnderWay(entry.seq, mid))
        if not self._under_way:  # whatever lies between is of no interest without a console
            self.delivery = self.delivery._replace(published=last)

    def take_acknowledgement(self, answer: Acknowledged) -> None:
        """Move `delivery.published` on, or pause after a refusal. Answers to other messages are ignored."""
        if all(entry.mid != answer.mid for entry in self._under_way):
            return
        if answer.refusal:
            self.restart()
            self._paused_until = time.monotonic() + RETRY_S
            self.refusal = answer.refusal
            return
        self.refusal = ""
        self._accepted_mids.add(answer.mid)
        while self._under_way and self._under_way[0].mid in self._accepted_mids:
            accepted = self._under_way.popleft()
            self._accepted_mids.remove(accepted.mid)
            self.delivery = self.delivery._replace(published=accepted.seq)

    def take_receipt(self, receipt: Receipt) -> None:
        """Note what the console holds, and send again what it asks for."""
        if receipt.stream != self.delivery.stream:
            return
        if self._contradicts_ledger(receipt):
            self._start_new_stream(receipt)
            return
        receipted_before = self.delivery.receipted or 0
        self.delivery = self.delivery._replace(receipted=receipt.through, head=receipt.hash)
        if receipt.pictures_held:
            self._send_further_pictures(_PicturePart(receipt.through + 1, receipt.pictures_held))

        now = time.monotonic()
        if receipt.through > receipted_before:
            self._resent_at = now
        elif receipt.through < receipted_before or now - self._resent_at > RETRY_S:
            self._resent_through = receipt.through  # the console was restored, or a repeat was lost
        self._resent_through = max(self._resent_through, receipt.through)
        self._resend_wanted(receipt)

    def save(self) -> bool:
        """Write down how far delivery has come. Returns False, and writes nothing, if it has not moved."""
        if self.delivery == self._saved:
            return False
        self.ledger.save_delivery(self.delivery)
        self._saved = self.delivery
        return True

    def _has_console(self) -> bool:
        return self.delivery.receipted is not None

    def _send(self, entry: LedgerEntry, resent: bool) -> int:
        """Publish an entry and the first of its pictures. Returns the entry's message id."""
        is_verdict = entry.type == "verdict"
        content = entry.body if is_verdict else {"body": entry.body}
        envelope = {
            "type": entry.type,
            "seq": entry.seq,
            "time": entry.time,
            "stream": self.delivery.stream,
            "resent": resent,
            "previous": entry.previous,
            "hash": entry.hash,
            "site": self._address.site,
            "desk": self._address.desk,
        }
        # Repeats go to the console alone, so that other subscribers see each verdict once.
        leaf = "verdict" if is_verdict and not resent else "ledger"
        mid = self._publish(self._address.topic(leaf), json.dumps(content | envelope))
        # Without a console, nobody should be reading signatures off the broker.
        if content.get("pictures") and self._has_console():
            self._awaiting_pictures.add(entry.seq)
            self._send_completed_pictures()
        return mid

    def _send_completed_pictures(self) -> None:
        """An entry's pictures go out only when all are there, since the console takes the last message as final."""
        if not self._awaiting_pictures:
            return
        for seq in sorted(self._awaiting_pictures.difference(self.ledger.awaiting_pictures())):
            self._awaiting_pictures.remove(seq)
            self._send_pictures(_PicturePart(seq, start=0))

    def _send_pictures(self, part: _PicturePart) -> None:
        """Send as many of these pictures as one message holds."""
        sizes = self.ledger.picture_sizes(part.seq)[part.start :]
        running_totals = accumulate(sizes[:MOST_PICTURES])
        count = sum(total <= LARGEST_EVIDENCE for total in running_totals)
        pictures = self.ledger.pictures(part.seq, part.start, count)
        evidence = Evidence(
            stream=self.delivery.stream,
            seq=part.seq,
            pictures=[EvidencePicture(**picture._asdict()) for picture in pictures],
            start=part.start,
            more=count < len(sizes),
        )
        self._send_images(evidence)

    def _send_further_pictures(self, part: _PicturePart) -> None:
        """Send one message for each request, so that a long document fills no queue and holds up no later verdict."""
        now = time.monotonic()
        if part != self._last_part or now - self._last_part_at > RETRY_S:
            self._last_part = part
            self._last_part_at = now
            self._send_pictures(part)

    def _resend_wanted(self, receipt: Receipt) -> None:
        """Send the next of the entries that a receipt asks for, and a `Gap` for those that have been pruned."""
        room = WINDOW - (self._resent_through - receipt.through)
        if receipt.wanted <= self._resent_through or room <= 0:
            return
        for entry in self.ledger.after(self._resent_through, room):
            if entry.seq > self._resent_through + 1:
                gap = Gap(stream=receipt.stream, after=self._resent_through, seq=entry.seq - 1, hash=entry.previous)
                self._publish(self._address.topic("ledger"), gap)
            self._resent_through = entry.seq - 1
            self._resent_at = time.monotonic()
            if entry.seq > receipt.wanted:
                break
            self._send(entry, resent=True)
            self._resent_through = entry.seq

    def _contradicts_ledger(self, receipt: Receipt) -> bool:
        """Whether the console holds an entry that this ledger never had. One that was pruned cannot be compared."""
        if not receipt.through:
            return False
        following = self.ledger.after(receipt.through - 1, count=1)
        if not following:
            return True
        return following[0].seq == receipt.through and following[0].hash != receipt.hash

    def _start_new_stream(self, receipt: Receipt) -> None:
        """Deliver the ledger anew under another name, so that the console keeps both histories."""
        log.warning("The console holds an entry %d that this ledger lacks: delivering it anew", receipt.through)
        published = min(self.delivery.published, self.ledger.last())
        fresh = self.delivery._replace(stream=new_id(), published=published, receipted=0, head="")
        with self.ledger.database.transaction():
            self.ledger.append("diverged", {"through": receipt.through, "console_hash": receipt.hash})
            self.ledger.save_delivery(fresh)
        self.delivery = fresh
        self._saved = fresh
        self._resent_through = 0
