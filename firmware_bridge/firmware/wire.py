"""The serial protocol. This one file runs on both ends, under CPython and MicroPython.

A frame is COBS(header, payload, CRC-32) between zero bytes. docs/controller.md describes the messages.
Frames and messages are plain tuples, since MicroPython has no typed records.
"""

import struct
from binascii import crc32

TYPE_CHECKING = False  # MicroPython has no typing module, and never evaluates annotations
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

VERSION = 1
HEADER = ">BBIIH"  # version, type, the sender's boot id, the receiver's boot id, sequence number
IMAGE_HEADER = ">II"  # the file's size and its CRC-32

# In bytes.
HEADER_SIZE = 12
CRC_SIZE = 4
OFFSET_SIZE = 4  # at the start of a chunk of an image
CHUNK = 512
MAX_PAYLOAD = OFFSET_SIZE + CHUNK
MAX_FRAME = 540  # encoded, without the zero bytes
LONGEST_COBS_RUN = 254

MAX_QUEUE = 16  # messages
MAX_SEQUENCE = 0xFFFF
MAX_BOOT_ID = 0xFFFFFFFF

HEARTBEAT_MS = 1000
RESEND_MS = 250
SILENCE_MS = 3500  # after this long without a frame, the peer is gone

# Types of message.
HEARTBEAT = 0
ACK = 1
SHEET = 16
BUTTON = 17
PAPER = 18
LAMP = 19
IMAGE_BEGIN = 32
IMAGE_CHUNK = 33
IMAGE_END = 34
IMAGE_STORED = 35
# These two are never sent. `Link.poll` reports with them that a peer has come or gone.
UP = -1
DOWN = -2

# What the lamps show.
OFF = 0
GREEN = 1
AMBER = 2
RED = 3
BUSY = 4


def cobs_encode(data: bytes) -> bytes:
    """Return the data without zero bytes, by consistent overhead byte stuffing: each run follows its length + 1."""
    encoded = bytearray()
    for run in data.split(b"\0"):
        while len(run) >= LONGEST_COBS_RUN:
            encoded += bytes([LONGEST_COBS_RUN + 1]) + run[:LONGEST_COBS_RUN]
            run = run[LONGEST_COBS_RUN:]
        encoded += bytes([len(run) + 1]) + run
    return bytes(encoded)


def cobs_decode(data: bytes) -> bytes:
    """Undo `cobs_encode`. Raises ValueError for data that it cannot have made."""
    decoded = bytearray()
    position = 0
    while position < len(data):
        code = data[position]
        if code == 0 or position + code > len(data):
            raise ValueError("not COBS")
        decoded += data[position + 1 : position + code]
        position += code
        if code <= LONGEST_COBS_RUN and position < len(data):
            decoded.append(0)
    return bytes(decoded)


def encode(kind: int, sender: int, receiver: int, sequence: int, payload: bytes = b"") -> bytes:
    """Return one frame as it goes on the wire. `sender` and `receiver` are boot ids."""
    body = struct.pack(HEADER, VERSION, kind, sender, receiver, sequence) + payload
    # The leading zero cuts off whatever noise came before.
    return b"\0" + cobs_encode(body + struct.pack(">I", crc32(body))) + b"\0"


def _decode(encoded: bytes) -> tuple[int, int, int, int, bytes]:
    """Return the arguments of `encode`, from the bytes between two zeros. Raises ValueError if they are no frame."""
    if len(encoded) > MAX_FRAME:
        raise ValueError("too long")
    frame = cobs_decode(encoded)
    body = frame[:-CRC_SIZE]
    has_valid_size = HEADER_SIZE <= len(body) <= HEADER_SIZE + MAX_PAYLOAD
    if not has_valid_size or struct.pack(">I", crc32(body)) != frame[-CRC_SIZE:]:
        raise ValueError("damaged")
    version, kind, sender, receiver, sequence = struct.unpack(HEADER, body[:HEADER_SIZE])
    if version != VERSION or not sender:
        raise ValueError("foreign")
    return kind, sender, receiver, sequence, body[HEADER_SIZE:]


class Parser:
    """Cuts a stream of bytes into frames. It never raises, and holds at most one frame."""

    def __init__(self) -> None:
        self.rejected = 0
        self.pending = b""

    def feed(self, data: bytes) -> list[tuple[int, int, int, int, bytes]]:
        """Return the frames that these bytes complete, each as type, sender, receiver, sequence number and payload."""
        pieces = (self.pending + data).split(b"\0")
        self.pending = pieces.pop()[: MAX_FRAME + 1]
        frames = []
        for piece in pieces:
            if not piece:
                continue
            try:
                frames.append(_decode(piece))
            except ValueError:
                self.rejected += 1
        return frames


class Link:
    """Delivers messages once and in order, for as long as both ends keep their boot ids.

    An end takes a new id when it starts and when it has lost its peer. What was queued is then dropped,
    so that neither a button press nor a green lamp can arrive late.
    """

    def __init__(self, write: Callable[[bytes], object], boot: int) -> None:
        self.write = write
        self.boot = boot or 1  # 0 stands for an unknown end
        self.parser = Parser()
        self._heard_at = 0
        self._heartbeat_at = 0
        self._sent_at = 0
        self._start_afresh(peer=0)

    def _start_afresh(self, peer: int) -> None:
        self.peer = peer
        self.up = False  # until the peer has shown that it knows this end's id
        self.queue: list[tuple[int, bytes]] = []
        self.in_flight = False  # whether the first message in the queue awaits its acknowledgement
        self._next_sequence = 0
        self._expected_sequence = 0
        self._must_greet = True

    def restart(self) -> None:
        """Take a new boot id, which makes both ends drop what is under way."""
        self.boot = self.boot % MAX_BOOT_ID + 1
        self._start_afresh(peer=0)

    def send(self, kind: int, payload: bytes = b"") -> bool:
        """Queue a message for the next `poll`. Return False if there is no peer or no room."""
        if len(payload) > MAX_PAYLOAD:
            raise ValueError("payload too long")
        if not self.up or len(self.queue) >= MAX_QUEUE:
            return False
        self.queue.append((kind, payload))
        return True

    def poll(self, data: bytes, now: int) -> list[tuple[int, bytes]]:
        """Take in what was read, write what is due, and return the messages as type and payload.

        `now` is in milliseconds, and must never wrap.
        """
        messages: list[tuple[int, bytes]] = []
        if self.peer and now - self._heard_at > SILENCE_MS:
            self._report_loss(messages)
            self.restart()
        for kind, sender, receiver, sequence, payload in self.parser.feed(data):
            if sender == self.boot:  # a terminal's echo
                continue
            self._heard_at = now
            if sender != self.peer:
                self._report_loss(messages)
                self._start_afresh(sender)
            if receiver == self.boot:
                self._receive(kind, sequence, payload, messages)
        self._write_due(now)
        return messages

    def _write_due(self, now: int) -> None:
        if self._must_greet or now - self._heartbeat_at >= HEARTBEAT_MS:
            self._must_greet = False
            self._heartbeat_at = now
            self.write(encode(HEARTBEAT, self.boot, self.peer, 0))
        if self.queue and (not self.in_flight or now - self._sent_at >= RESEND_MS):
            self.in_flight = True
            self._sent_at = now
            kind, payload = self.queue[0]
            self.write(encode(kind, self.boot, self.peer, self._next_sequence, payload))

    def _report_loss(self, messages: list[tuple[int, bytes]]) -> None:
        if self.up:
            messages.append((DOWN, b""))

    def _receive(self, kind: int, sequence: int, payload: bytes, messages: list[tuple[int, bytes]]) -> None:
        if not self.up:
            self.up = True
            self._must_greet = True
            messages.append((UP, b""))
        if kind == HEARTBEAT:
            return
        if kind == ACK:
            if self.in_flight and sequence == self._next_sequence:
                self.queue.pop(0)
                self.in_flight = False
                self._next_sequence = (sequence + 1) & MAX_SEQUENCE
            return
        if sequence == self._expected_sequence:  # a repeat is only acknowledged
            self._expected_sequence = (sequence + 1) & MAX_SEQUENCE
            messages.append((kind, payload))
        self.write(encode(ACK, self.boot, self.peer, sequence))


def image_messages(image: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield what a scanner head sends for one image file. The head keeps the file until IMAGE_STORED comes back."""
    yield IMAGE_BEGIN, struct.pack(IMAGE_HEADER, len(image), crc32(image))
    for offset in range(0, len(image), CHUNK):
        yield IMAGE_CHUNK, struct.pack(">I", offset) + image[offset : offset + CHUNK]
    yield IMAGE_END, b""
