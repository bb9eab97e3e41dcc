"""The serial protocol. This one file runs on both ends, under CPython and MicroPython.

A frame is COBS(header, payload, CRC-32) between zero bytes. docs/controller.md describes the messages.
"""

import struct
from binascii import crc32

TYPE_CHECKING = False  # MicroPython has no typing module, and never evaluates annotations
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

VERSION = 1
HEADER = ">BBIIH"  # version, type, the sender's boot id, the receiver's boot id, sequence number
HEADER_SIZE = 12
MAX_PAYLOAD = 516
MAX_FRAME = 540  # encoded, without the zero bytes
MAX_QUEUE = 16
CHUNK = MAX_PAYLOAD - 4

HEARTBEAT_MS, RESEND_MS, SILENCE_MS = 1000, 250, 3500

HEARTBEAT, ACK = 0, 1
SHEET, BUTTON, PAPER, LAMP = 16, 17, 18, 19
IMAGE_BEGIN, IMAGE_CHUNK, IMAGE_END, IMAGE_STORED = 32, 33, 34, 35
UP, DOWN = -1, -2  # never sent: `Link.poll` reports with them that a peer has come or gone

OFF, GREEN, AMBER, RED, BUSY = 0, 1, 2, 3, 4


def cobs_encode(data: bytes) -> bytes:
    out = bytearray()
    for run in data.split(b"\0"):
        while len(run) >= 254:
            out += b"\xff" + run[:254]
            run = run[254:]
        out += bytes([len(run) + 1]) + run
    return bytes(out)


def cobs_decode(data: bytes) -> bytes:
    out, at = bytearray(), 0
    while at < len(data):
        code = data[at]
        if code == 0 or at + code > len(data):
            raise ValueError("not COBS")
        out += data[at + 1 : at + code]
        at += code
        if code < 255 and at < len(data):
            out.append(0)
    return bytes(out)


def encode(kind: int, sender: int, receiver: int, seq: int, payload: bytes = b"") -> bytes:
    body = struct.pack(HEADER, VERSION, kind, sender, receiver, seq) + payload
    # The leading zero cuts off whatever noise came before.
    return b"\0" + cobs_encode(body + struct.pack(">I", crc32(body))) + b"\0"


class Parser:
    """Turns bytes into (type, sender, receiver, seq, payload). It never raises, and holds at most one frame."""

    def __init__(self) -> None:
        self.rejected = 0
        self.pending = b""

    def feed(self, data: bytes) -> list[tuple[int, int, int, int, bytes]]:
        pieces = (self.pending + data).split(b"\0")
        self.pending = pieces.pop()[: MAX_FRAME + 1]
        frames = []
        for piece in pieces:
            try:
                if piece:
                    frames.append(self._decode(piece))
            except ValueError:
                self.rejected += 1
        return frames

    def _decode(self, piece: bytes) -> tuple[int, int, int, int, bytes]:
        whole = cobs_decode(piece) if len(piece) <= MAX_FRAME else b""
        body = whole[:-4]
        if not 0 <= len(body) - HEADER_SIZE <= MAX_PAYLOAD or struct.pack(">I", crc32(body)) != whole[-4:]:
            raise ValueError("damaged")
        version, kind, sender, receiver, seq = struct.unpack(HEADER, body[:HEADER_SIZE])
        if version != VERSION or not sender:
            raise ValueError("foreign")
        return kind, sender, receiver, seq, body[HEADER_SIZE:]


class Link:
    """Delivers messages once and in order, for as long as both ends keep their boot ids.

    An end takes a new id when it starts and when it has lost its peer. What was queued is then dropped,
    so that neither a button press nor a green lamp can arrive late.
    """

    def __init__(self, write: Callable[[bytes], object], boot: int) -> None:
        self.write, self.boot, self.parser = write, boot or 1, Parser()
        self._heard = self._beat = self._sent = 0
        self._meet(0)

    def _meet(self, peer: int) -> None:
        self.peer, self.up = peer, False
        self.queue: list[tuple[int, bytes]] = []
        self._next = self._expected = 0
        self.in_flight, self._greet = False, True

    def restart(self) -> None:
        self.boot = self.boot % 0xFFFFFFFF + 1
        self._meet(0)

    def send(self, kind: int, payload: bytes = b"") -> bool:
        """Queue a message for the next `poll`. False if there is no peer or no room."""
        if len(payload) > MAX_PAYLOAD:
            raise ValueError("payload too long")
        if not self.up or len(self.queue) >= MAX_QUEUE:
            return False
        self.queue.append((kind, payload))
        return True

    def poll(self, data: bytes, now: int) -> list[tuple[int, bytes]]:
        """Take in what was read, write what is due, and return the messages. `now` is in ms and never wraps."""
        messages: list[tuple[int, bytes]] = []
        if self.peer and now - self._heard > SILENCE_MS:
            self._lose(messages)
            self.restart()
        for kind, sender, receiver, seq, payload in self.parser.feed(data):
            if sender == self.boot:  # a terminal's echo
                continue
            self._heard = now
            if sender != self.peer:
                self._lose(messages)
                self._meet(sender)
            if receiver == self.boot:
                self._receive(kind, seq, payload, messages)
        if self._greet or now - self._beat >= HEARTBEAT_MS:
            self._greet, self._beat = False, now
            self.write(encode(HEARTBEAT, self.boot, self.peer, 0))
        if self.queue and (not self.in_flight or now - self._sent >= RESEND_MS):
            self.in_flight, self._sent = True, now
            self.write(encode(self.queue[0][0], self.boot, self.peer, self._next, self.queue[0][1]))
        return messages

    def _lose(self, messages: list[tuple[int, bytes]]) -> None:
        if self.up:
            messages.append((DOWN, b""))

    def _receive(self, kind: int, seq: int, payload: bytes, messages: list[tuple[int, bytes]]) -> None:
        if not self.up:
            self.up = self._greet = True
            messages.append((UP, b""))
        if kind == ACK:
            if self.in_flight and seq == self._next:
                self.queue.pop(0)
                self._next, self.in_flight = (seq + 1) & 0xFFFF, False
        elif kind != HEARTBEAT:
            if seq == self._expected:
                self._expected = (seq + 1) & 0xFFFF
                messages.append((kind, payload))
            self.write(encode(ACK, self.boot, self.peer, seq))


def image_messages(image: bytes) -> Iterator[tuple[int, bytes]]:
    """What a scanner head sends for one image file. It keeps the file until IMAGE_STORED comes back."""
    yield IMAGE_BEGIN, struct.pack(">II", len(image), crc32(image))
    for offset in range(0, len(image), CHUNK):
        yield IMAGE_CHUNK, struct.pack(">I", offset) + image[offset : offset + CHUNK]
    yield IMAGE_END, b""
