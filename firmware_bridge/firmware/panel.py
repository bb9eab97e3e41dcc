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

DEBOUNCE_MS, BEEP_MS, STEP_MS = 30, 400, 10


class Port:
    """Reads a stream without blocking. USB stdin blocks until it has all the bytes asked for: give it `step=1`."""

    def __init__(self, reader: Any, writer: Any, step: int = 1) -> None:
        self.reader, self.write, self._step = reader, writer.write, step
        self._poller = select.poll()
        self._poller.register(reader, select.POLLIN)

    def read(self) -> bytes:
        data = bytearray()
        while len(data) < 2 * wire.MAX_FRAME and self._poller.poll(0):
            more = self.reader.read(self._step)
            if not more:
                break
            data += more
        return bytes(data)


class Switch:
    """A contact to ground on a pulled-up pin."""

    def __init__(self, pin: Any) -> None:
        self._pin, self._since = pin, 0
        self.closed = self._raw = not pin.value()

    def changed(self, now: int) -> bool:
        raw = not self._pin.value()
        if raw != self._raw:
            self._raw, self._since = raw, now
        elif raw != self.closed and now - self._since >= DEBOUNCE_MS:
            self.closed = raw
            return True
        return False


class Panel:
    """`pins` holds button, paper, green, amber, red and buzzer, each with the `value` method of `machine.Pin`."""

    def __init__(self, pins: dict[str, Any], host: Port, head: Port, boot: int) -> None:
        self._pins, self._host_port, self._head_port = pins, host, head
        self._host, self._head = wire.Link(host.write, boot), wire.Link(head.write, boot)
        self._button, self._paper = Switch(pins["button"]), Switch(pins["paper"])
        self._sheet, self._lamp, self._beep_until = 0, wire.OFF, 0

    def _new_sheet(self, kind: int) -> None:
        """Put the lamp out without waiting for the host, and void every command for an earlier sheet."""
        self._sheet, self._lamp = (self._sheet + 1) & 0xFFFF, wire.OFF
        self._host.send(kind, struct.pack(">H", self._sheet))

    def step(self, now: int) -> None:
        if self._button.changed(now) and self._button.closed:
            self._new_sheet(wire.BUTTON)
        if self._paper.changed(now) and self._paper.closed:
            self._new_sheet(wire.PAPER)
        # A head gets no acknowledgement, and so waits, while the host is away or behind.
        if self._host.up and len(self._host.queue) < wire.MAX_QUEUE // 2:
            for kind, payload in self._head.poll(self._head_port.read(), now):
                if kind == wire.IMAGE_BEGIN:
                    self._new_sheet(wire.SHEET)
                if kind in (wire.IMAGE_BEGIN, wire.IMAGE_CHUNK, wire.IMAGE_END):
                    self._host.send(kind, payload)
        for kind, payload in self._host.poll(self._host_port.read(), now):
            self._obey(kind, payload, now)
        self._show(now)

    def _obey(self, kind: int, payload: bytes, now: int) -> None:
        if kind in (wire.UP, wire.DOWN):
            self._new_sheet(wire.SHEET)
            self._head.restart()  # the host has dropped any half image: the head must begin again
        elif kind == wire.LAMP and len(payload) == 4:
            sheet, lamp, beep = struct.unpack(">HBB", payload)
            if sheet == self._sheet:
                self._lamp, self._beep_until = lamp, now + BEEP_MS * bool(beep)
        elif kind == wire.IMAGE_STORED:
            self._head.send(kind, payload)

    def _show(self, now: int) -> None:
        if not self._host.up:
            amber = now % 2000 < 200
        else:
            amber = self._lamp == wire.AMBER or (self._lamp == wire.BUSY and now % 400 < 200)
        self._pins["green"].value(self._lamp == wire.GREEN)
        self._pins["amber"].value(amber)
        self._pins["red"].value(self._lamp == wire.RED)
        self._pins["buzzer"].value(now < self._beep_until)

    def run(self, feed_watchdog: Callable[[], object]) -> None:
        clock: Any = time
        poller = select.poll()
        poller.register(self._host_port.reader, select.POLLIN)
        now, last = 0, clock.ticks_ms()
        try:
            while True:
                ticks = clock.ticks_ms()  # wraps after 12 days
                now, last = now + clock.ticks_diff(ticks, last), ticks
                self.step(now)
                feed_watchdog()
                poller.poll(1 if self._head.up else STEP_MS)
        finally:
            self._pins["green"].value(0)
