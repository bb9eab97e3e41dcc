"""The computer's end of the link to a desk controller or a scanner head."""

import secrets
import struct
import termios
import time
from binascii import crc32
from typing import NamedTuple

import serial

from firmware_bridge.firmware import wire

# After an unplug pyserial raises any of these; SerialException is an OSError, termios.error is not.
PORT_ERRORS = (OSError, termios.error)
MAX_IMAGE = 16 << 20  # bytes
WRITE_TIMEOUT_S = 2
USUAL_BAUD = 921600


def open_port(path: str, baud: int, timeout_s: float) -> serial.Serial:
    """Open a serial port for this process alone. A read waits for at most `timeout_s`."""
    return serial.Serial(path, baud, timeout=timeout_s, write_timeout=WRITE_TIMEOUT_S, exclusive=True)


class HostLink:
    """One opening of the port. Any method may raise one of PORT_ERRORS; then close it and open another."""

    def __init__(self, path: str, baud: int = USUAL_BAUD) -> None:
        self._port = open_port(path, baud, wire.RESEND_MS / 1000)
        self.link = wire.Link(self._port.write, secrets.randbits(32))

    def exchange(self) -> list[tuple[int, bytes]]:
        """Wait briefly for bytes, send what is due, and return the messages that came."""
        data = self._port.read(1)
        data += self._port.read(self._port.in_waiting)
        return self.link.poll(data, time.monotonic_ns() // 1_000_000)

    def interrupt(self) -> None:
        """Make `exchange` stop waiting. Other threads may call it."""
        self._port.cancel_read()

    def close(self) -> None:
        """Close the port."""
        self._port.close()


class _AnnouncedImage(NamedTuple):
    size: int
    checksum: int


class ImageAssembler:
    """Joins the chunks of one image file, and lets through only one that is whole."""

    def __init__(self) -> None:
        self._announced: _AnnouncedImage | None = None
        self._data = bytearray()

    def feed(self, kind: int, payload: bytes) -> bytes | None:
        """Take one message, and return the image if that was its last.

        Raises ValueError, once, for a broken image. The rest of its messages are then ignored.
        """
        announced = self._announced
        self._announced = None  # only a good beginning or chunk keeps the image alive
        if kind == wire.IMAGE_BEGIN:
            self._begin(payload)
        elif announced and kind == wire.IMAGE_CHUNK:
            self._add_chunk(payload, announced)
        elif announced and kind == wire.IMAGE_END:
            return self._finish(announced)
        return None

    def _begin(self, payload: bytes) -> None:
        is_whole = len(payload) == struct.calcsize(wire.IMAGE_HEADER)
        announced = _AnnouncedImage(*struct.unpack(wire.IMAGE_HEADER, payload)) if is_whole else None
        if not announced or announced.size > MAX_IMAGE:
            raise ValueError(f"The scanner head announced an image larger than {MAX_IMAGE >> 20} MB, or none")
        self._announced = announced
        self._data = bytearray()

    def _add_chunk(self, payload: bytes, announced: _AnnouncedImage) -> None:
        offset = int.from_bytes(payload[: wire.OFFSET_SIZE])
        chunk = payload[wire.OFFSET_SIZE :]
        if offset != len(self._data) or offset + len(chunk) > announced.size:
            raise ValueError("The scanner head sent a chunk out of place")
        self._announced = announced
        self._data += chunk

    def _finish(self, announced: _AnnouncedImage) -> bytes:
        image = bytes(self._data)
        self._data = bytearray()
        if len(image) != announced.size or crc32(image) != announced.checksum:
            raise ValueError("The image from the scanner head has the wrong size or checksum")
        return image
