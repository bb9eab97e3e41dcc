"""The desk controller: a button, a paper sensor, three lamps, a buzzer, and a relay for a scanner head."""

import select
import struct
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from firmware_bridge.firmware import wire
else:
    import wire

DEBOUNCE_MS = 30
BEEP_MS = 400
IDLE_STEP_MS = 10
RELAY_STEP_MS = 1  # while a scanner head is connected

# The amber lamp flashes for FLASH_MS in each period.
FLASH_MS = 200
BUSY_PERIOD_MS = 400
NO_HOST_PERIOD_MS = 2000

LAMP_COMMAND = ">HBB"  # sheet number, lamp, beep
MAX_SHEET = 0xFFFF


class Port:
    """Reads a stream without blocking. USB stdin blocks until it has all the bytes asked for: give it `step=1`."""

    def __init__(self, reader: Any, writer: Any, step: int = 1) -> None:
        self.reader = reader
        self.write = writer.write
        self._step = step
        self._poller = select.poll()
        self._poller.register(reader, select.POLLIN)

    def read(self) -> bytes:
        """Return the bytes that have come, up to about two frames."""
        data = bytearray()
        while len(data) < 2 * wire.MAX_FRAME and self._poller.poll(0):
            more = self.reader.read(self._step)
            if not more:
                break
            data += more
        return bytes(data)


class Switch:
    """A debounced contact to ground on a pulled-up pin."""

    def __init__(self, pin: Any) -> None:
        self._pin = pin
        self._last_reading = not pin.value()
        self._steady_since = 0
        self._closed = self._last_reading

    def has_just_closed(self, now: int) -> bool:
        """Read the pin, and tell whether the contact has newly come to rest closed. `now` is in milliseconds."""
        reading = not self._pin.value()
        if reading != self._last_reading:
            self._last_reading = reading
            self._steady_since = now
        elif reading != self._closed and now - self._steady_since >= DEBOUNCE_MS:
            self._closed = reading
            return self._closed
        return False


class Panel:
    """Tells the host of each new sheet, shows its answer on the lamps, and relays a scanner head's images."""

    def __init__(self, pins: dict[str, Any], host: Port, head: Port, boot: int) -> None:
        """`pins` holds button, paper, green, amber, red and buzzer, each with the `value` method of `machine.Pin`."""
        self._pins = pins
        self._host_port = host
        self._head_port = head
        self._host = wire.Link(host.write, boot)
        self._head = wire.Link(head.write, boot)
        self._button = Switch(pins["button"])
        self._paper = Switch(pins["paper"])
        self._sheet = 0
        self._lamp = wire.OFF
        self._beep_until = 0

    def run(self, feed_watchdog: Callable[[], object]) -> None:
        """Repeat `step` for ever. Should that fail, the green lamp is put out."""
        clock: Any = time  # the ticks functions are MicroPython's own
        poller = select.poll()
        poller.register(self._host_port.reader, select.POLLIN)
        now = 0
        last_ticks = clock.ticks_ms()
        try:
            while True:
                ticks = clock.ticks_ms()  # wraps after 12 days, which `now` must not
                now += clock.ticks_diff(ticks, last_ticks)
                last_ticks = ticks
                self.step(now)
                feed_watchdog()
                poller.poll(RELAY_STEP_MS if self._head.up else IDLE_STEP_MS)
        finally:
            self._pins["green"].value(0)

    def step(self, now: int) -> None:
        """Read the switches and both links, and set the lamps. `now` is in milliseconds."""
        if self._button.has_just_closed(now):
            self._new_sheet(wire.BUTTON)
        if self._paper.has_just_closed(now):
            self._new_sheet(wire.PAPER)
        # A head gets no acknowledgement, and so waits, while the host is away or behind.
        if self._host.up and len(self._host.queue) < wire.MAX_QUEUE // 2:
            self._relay_from_head(now)
        for kind, payload in self._host.poll(self._host_port.read(), now):
            self._obey(kind, payload, now)
        self._show(now)

    def _new_sheet(self, kind: int) -> None:
        """Put the lamp out without waiting for the host, and void every command for an earlier sheet."""
        self._sheet = (self._sheet + 1) & MAX_SHEET
        self._lamp = wire.OFF
        self._host.send(kind, struct.pack(">H", self._sheet))

    def _relay_from_head(self, now: int) -> None:
        for kind, payload in self._head.poll(self._head_port.read(), now):
            if kind == wire.IMAGE_BEGIN:
                self._new_sheet(wire.SHEET)
            if kind in (wire.IMAGE_BEGIN, wire.IMAGE_CHUNK, wire.IMAGE_END):
                self._host.send(kind, payload)

    def _obey(self, kind: int, payload: bytes, now: int) -> None:
        if kind in (wire.UP, wire.DOWN):
            self._new_sheet(wire.SHEET)
            self._head.restart()  # the host has dropped any half image: the head must begin again
        elif kind == wire.LAMP and len(payload) == struct.calcsize(LAMP_COMMAND):
            sheet, lamp, beep = struct.unpack(LAMP_COMMAND, payload)
            if sheet == self._sheet:
                self._lamp = lamp
                self._beep_until = now + BEEP_MS if beep else now
        elif kind == wire.IMAGE_STORED:
            self._head.send(kind, payload)

    def _show(self, now: int) -> None:
        if not self._host.up:
            amber = now % NO_HOST_PERIOD_MS < FLASH_MS
        elif self._lamp == wire.BUSY:
            amber = now % BUSY_PERIOD_MS < FLASH_MS
        else:
            amber = self._lamp == wire.AMBER
        self._pins["green"].value(self._lamp == wire.GREEN)
        self._pins["amber"].value(amber)
        self._pins["red"].value(self._lamp == wire.RED)
        self._pins["buzzer"].value(now < self._beep_until)
