"""A Pico on the bench: the firmware under MicroPython, behind a USB cable that can be noisy or pulled."""

import os
import random
import select
import shutil
import subprocess
import termios
import threading
import time
import tty
from contextlib import suppress
from pathlib import Path

import pytest

from firmware_bridge import firmware
from firmware_bridge.firmware import wire
from tests.support.mosquitto import wait_until

PINS = {"button": 14, "paper": 15, "green": 18, "amber": 19, "red": 20, "buzzer": 21}
MICROPYTHON = shutil.which("micropython") or shutil.which(
    "micropython", path=Path(__file__).parents[2] / ".tools/micropython/bin"
)


def raw_pty(blocking=False):
    """A Pico's USB stdin blocks until it has all the bytes asked for; its UART returns what is there."""
    master, slave = os.openpty()
    tty.setraw(slave)
    settings = termios.tcgetattr(slave)
    settings[tty.CC][termios.VMIN] = int(blocking)
    termios.tcsetattr(slave, termios.TCSANOW, settings)
    os.set_blocking(master, False)
    return master, slave


def send_image(head, image):
    """Send as a scanner head does, through its `HostLink`, until the desk has stored the image."""
    unsent, deadline = list(wire.image_messages(image)), time.monotonic() + 120
    while (wire.IMAGE_STORED, wire.crc32(image).to_bytes(4)) not in (got := head.exchange()):
        assert time.monotonic() < deadline
        unsent = list(wire.image_messages(image)) if (wire.UP, b"") in got else unsent
        while unsent and head.link.send(*unsent[0]):
            unsent.pop(0)
        if head.link.queue and not head.link.in_flight:
            head.interrupt()


class Pico:
    """`port` is the host's end of the cable, and `head_port` the far end of the Pico's UART."""

    def __init__(self, folder):
        if not MICROPYTHON:
            pytest.skip("needs MicroPython's unix port: see tests/install-tools.sh")
        self.port, self.head_port = folder / "usb", folder / "head"
        self.noise, self.history, self._levels = 0.0, [], {}
        self._random, self._lock, self._closed = random.Random(1), threading.Lock(), False
        self._usb, self._uart, self._pins, self._head = raw_pty(True), raw_pty(), raw_pty(), raw_pty()
        self.head_port.symlink_to(os.ttyname(self._head[1]))
        self._cable = self._process = None
        self.plug()
        self._relay = threading.Thread(target=self._carry, daemon=True)
        self._relay.start()
        self.reset()

    def reset(self, start="plain", waiting=b""):
        """`waiting` is on the USB port when the firmware starts. pico_harness.py explains `start`."""
        self._power_off()
        os.write(self._usb[0], waiting)
        self._levels, self._changed = {}, time.monotonic()
        harness = Path(__file__).with_name("pico_harness.py")
        arguments = [Path(firmware.__file__).parent, os.ttyname(self._uart[1]), os.ttyname(self._pins[1])]
        # The heap is no larger than a Pico's, though pointers here are twice as long.
        command = [MICROPYTHON, "-X", "heapsize=190K", harness, *arguments, start]
        self._process = subprocess.Popen(command, stdin=self._usb[1], stdout=self._usb[1])

    def plug(self):
        with self._lock:
            self._cable = raw_pty()
            self.port.symlink_to(os.ttyname(self._cable[1]))

    def unplug(self):
        with self._lock:
            self.port.unlink()
            for end in self._cable:
                os.close(end)
            self._cable = None

    def set(self, pin, closed):
        os.write(self._pins[0], bytes([PINS[pin] * 2 + (not closed)]))

    def press(self, until):
        """Hold the button until it has had its effect, however slow the machine is."""
        self.set("button", True)
        wait_until(until)
        self.set("button", False)
        time.sleep(0.3)

    def lit(self, name):
        return bool(self._levels.get(PINS[name]))

    def connected(self):
        """Without a host, amber flashes every two seconds."""
        return time.monotonic() - self._changed > 2.2 and not self.lit("amber") and self.was_lit("amber")

    def was_lit(self, name):
        return (PINS[name], 1) in self.history

    def _spoil(self, data):
        if self._random.random() >= self.noise:
            return data
        at = self._random.randrange(len(data))
        return data[:at] + self._random.choice([b"", b"\x03\x04\0", self._random.randbytes(700)]) + data[at + 1 :]

    def _carry(self):
        while not self._closed:
            with self._lock:
                cable = self._cable and self._cable[0]
                routes = {self._usb[0]: cable, cable: self._usb[0], self._pins[0]: None}
                routes |= {self._uart[0]: self._head[0], self._head[0]: self._uart[0]}
                for source in select.select([end for end in routes if end], [], [], 0.05)[0]:
                    data = os.read(source, 4096)
                    if source == self._pins[0]:
                        self._changed = time.monotonic()
                        self.history += [divmod(byte, 2) for byte in data]
                        self._levels.update(divmod(byte, 2) for byte in data)
                    elif routes[source]:
                        with suppress(BlockingIOError):
                            os.write(routes[source], self._spoil(data))
            time.sleep(0.0005)  # lets `plug` and `unplug` take the lock

    def _power_off(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._power_off()
        self._closed = True
        self._relay.join()
        for end in (*self._usb, *self._uart, *self._pins, *self._head, *(self._cable or ())):
            os.close(end)
