"""Deliver the ledger: publish each entry once and in order, then send again what the console lacks."""

import json
import logging
import time
from collections import deque
from collections.abc import Callable
from itertools import accumulate

from pydantic import BaseModel

from edge.mqtt.messages import Evidence, EvidencePicture, Gap, Receipt, new_id
from edge.mqtt.topics import Address
from edge.store.documents import LARGEST_EVIDENCE
from edge.store.ledger import Ledger, LedgerEntry

log = logging.getLogger(__name__)

WINDOW = 16
"""Entries under way at once. It bounds the memory, and the burst when many desks catch up together."""
RETRY_S = 5.0
MOST_PICTURES = 1000  # in one message, where each also takes some JSON


class Outbox:
    def __init__(
        self,
        ledger: Ledger,
        address: Address,
        publish: Callable[[str, BaseModel | str], int],
        send_images: Callable[[Evidence], None],
    ) -> None:
        self._send_images = send_images
        self.ledger, self.address, self._publish = ledger, address, publish
        self.delivery = self._saved = ledger.delivery()
        self.refusal = ""
        self.restart()

    def restart(self) -> None:
        """Forget what was under way, as on a new connection."""
        self._flying = deque[tuple[int, int]]()
        self._accepted = set[int]()
        self._resent, self._resent_at, self._paused_until = 0, 0.0, 0.0
        self._awaiting_pictures = set[int]()
        """Entries that went out while their pictures were still being drawn."""
        self._last_part = (0, 0)
        self._last_part_at = 0.0

    def _send(self, entry: LedgerEntry, resent: bool) -> int:
        fields, stream = entry.body if entry.type == "verdict" else {"body": entry.body}, self.delivery.stream
        envelope = {"type": entry.type, "seq": entry.seq, "time": entry.time, "stream": stream, "resent": resent}
        envelope |= {"previous": entry.previous, "hash": entry.hash, **self.address._asdict()}
        # Repeats go to the console alone, so that other subscribers see each verdict once.
        leaf = "verdict" if entry.type == "verdict" and not resent else "ledger"
        mid = self._publish(self.address.topic(leaf), json.dumps(fields | envelope))
        # Without a console, nobody should be reading signatures off the broker.
        if fields.get("pictures") and self.delivery.receipted is not None:
            self._awaiting_pictures.add(entry.seq)
            self._send_completed_pictures()
        return mid

    def _send_completed_pictures(self) -> None:
        """An entry's pictures go out only when all are there, since the console takes the last message as final."""
        if not self._awaiting_pictures:
            return
        for seq in sorted(self._awaiting_pictures.difference(self.ledger.awaiting_pictures())):
            self._awaiting_pictures.remove(seq)
            self._send_pictures(seq, start=0)

    def _send_pictures(self, seq: int, start: int) -> None:
        """Send as many of an entry's pictures, from this one on, as a message holds."""
        sizes = self.ledger.picture_sizes(seq)[start:]
        count = sum(total <= LARGEST_EVIDENCE for total in accumulate(sizes[:MOST_PICTURES]))
        pictures = [EvidencePicture(**picture._asdict()) for picture in self.ledger.pictures(seq, start, count)]
        more = count < len(sizes)
        self._send_images(Evidence(stream=self.delivery.stream, seq=seq, pictures=pictures, start=start, more=more))

    def _send_further_pictures(self, seq: int, start: int) -> None:
        """One message for each request, so that a long document fills no queue and holds up no later verdict."""
        now = time.monotonic()
        if (seq, start) != self._last_part or now - self._last_part_at > RETRY_S:
            self._last_part = seq, start
            self._last_part_at = now
            self._send_pictures(seq, start)

    def pump(self) -> None:
        """Publish what is new."""
        if time.monotonic() < self._paused_until:
            return
        self._send_completed_pictures()
        last, alone = self.ledger.last(), self.delivery.receipted is None
        sent = self._flying[-1][0] if self._flying else self.delivery.published
        for entry in self.ledger.after(sent, WINDOW - len(self._flying), verdicts_only=alone) if last > sent else ():
            self._flying.append((entry.seq, self._send(entry, resent=False)))
        if not self._flying:  # whatever lies between is of no interest without a console
            self.delivery = self.delivery._replace(published=last)

    def acknowledged(self, mid: int, refusal: str | None) -> None:
        if all(mid != own for _, own in self._flying):
            return
        if refusal:
            self.restart()
            self._paused_until = time.monotonic() + RETRY_S
            self.refusal = refusal
            return
        self.refusal = ""
        self._accepted.add(mid)
        while self._flying and self._flying[0][1] in self._accepted:
            seq, mid = self._flying.popleft()
            self._accepted.remove(mid)
            self.delivery = self.delivery._replace(published=seq)

    def expect_console(self) -> None:
        if self.delivery.receipted is None:
            self.delivery = self.delivery._replace(receipted=0)

    def receive(self, receipt: Receipt) -> None:
        through = receipt.through
        if receipt.stream != self.delivery.stream:
            return
        own = self.ledger.after(through - 1, 1)
        if through and (not own or (own[0].seq == through and own[0].hash != receipt.hash)):
            self._diverge(receipt)
            return
        before = self.delivery.receipted or 0
        self.delivery = self.delivery._replace(receipted=through, head=receipt.hash)
        if receipt.pictures_held:
            self._send_further_pictures(through + 1, receipt.pictures_held)
        now = time.monotonic()
        if through > before:
            self._resent_at = now
        elif through < before or now - self._resent_at > RETRY_S:  # a restored console, or a lost repeat
            self._resent = through
        self._resent = max(self._resent, through)
        room = WINDOW - (self._resent - through)
        for entry in self.ledger.after(self._resent, room) if receipt.wanted > self._resent and room > 0 else ():
            if entry.seq > self._resent + 1:
                gap = Gap(stream=receipt.stream, after=self._resent, seq=entry.seq - 1, hash=entry.previous)
                self._publish(self.address.topic("ledger"), gap)
            self._resent, self._resent_at = entry.seq - 1, now
            if entry.seq > receipt.wanted:
                break
            self._send(entry, resent=True)
            self._resent = entry.seq

    def _diverge(self, receipt: Receipt) -> None:
        """The console holds other entries under our numbers. Under a new name, it keeps both."""
        log.warning("The console holds an entry %d that this ledger lacks: delivering it anew", receipt.through)
        published = min(self.delivery.published, self.ledger.last())
        fresh = self.delivery._replace(stream=new_id(), published=published, receipted=0, head="")
        with self.ledger.database.transaction():
            self.ledger.append("diverged", {"through": receipt.through, "console_hash": receipt.hash})
            self.ledger.save_delivery(fresh)
        self.delivery = self._saved = fresh
        self._resent = 0

    def save(self) -> bool:
        """Write down how far delivery has come, if it has moved."""
        if self.delivery == self._saved:
            return False
        self.ledger.save_delivery(self.delivery)
        self._saved = self.delivery
        return True
