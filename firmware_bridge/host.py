"""The computer's end of the link to a desk controller or a scanner head."""

import secrets
import struct
import termios
import time
from binascii import crc32

import serial

from firmware_bridge.firmware import wire

# After an unplug pyserial raises any of these; SerialException is an OSError, termios.error is not.
PORT_ERRORS = (OSError, termios.error)
MAX_IMAGE = 16 << 20


def open_port(path: str, baud: int, timeout_s: float) -> serial.Serial:
    return serial.Serial(path, baud, timeout=timeout_s, write_timeout=2, exclusive=True)


class HostLink:
    """One opening of the port. Any method may raise one of PORT_ERRORS; then close it and open another."""

    def __init__(self, path: str, baud: int = 921600) -> None:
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
        self._port.close()


class ImageAssembler:
    """Joins the chunks of one image file, and lets through only one that is whole."""

    def __init__(self) -> None:
        self._announced: bytes | None = None
        self._data = bytearray()

    def feed(self, kind: int, payload: bytes) -> bytes | None:
        """The image, once its last message has come. Raises ValueError, once, for a broken one."""
        announced, self._announced = self._announced, None
        if kind == wire.IMAGE_BEGIN:
            if len(payload) != 8 or int.from_bytes(payload[:4]) > MAX_IMAGE:
                raise ValueError(f"The scanner head announced an image larger than {MAX_IMAGE >> 20} MB, or none")
            self._announced, self._data = payload, bytearray()
        elif announced and kind == wire.IMAGE_CHUNK:
            offset, size = int.from_bytes(payload[:4]), int.from_bytes(announced[:4])
            if offset != len(self._data) or offset + len(payload) - 4 > size:
                raise ValueError("The scanner head sent a chunk out of place")
            self._announced = announced
            self._data += payload[4:]
        elif announced and kind == wire.IMAGE_END:
            image, self._data = bytes(self._data), bytearray()
            if struct.pack(">II", len(image), crc32(image)) != announced:
                raise ValueError("The image from the scanner head has the wrong size or checksum")
            return image
        return None
