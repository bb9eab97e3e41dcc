"""Runs the real main.py under MicroPython's unix port, with stand-ins for what only a Pico has.

Arguments: the firmware folder, a pty for the scanner head, a pty on which pins are set and reported, and how it starts:
plainly, with the "button" held, or with a Ctrl-C "pending" from before its first line.
"""

import builtins
import sys

firmware, head_path, pins_path, start = sys.argv[1:]
sys.path.insert(0, firmware)

from panel import Port  # noqa: E402

wires = open(pins_path, "r+b")  # noqa: PTH123, SIM115
bench = Port(wires, wires, 256)
levels = {}
BUTTON = 14


class Interpreter:
    """The Pico's USB driver turns a byte into KeyboardInterrupt. The unix port would use a signal instead."""

    interrupt_byte = 3
    pending = start == "pending"
    usb = Port(sys.stdin.buffer, sys.stdout.buffer)

    @classmethod
    def kbd_intr(cls, byte):
        cls.interrupt_byte = byte

    @classmethod
    def take_time(cls):
        if cls.pending or (cls.interrupt_byte == 3 and b"\x03" in cls.usb.read()):
            cls.pending = False
            raise KeyboardInterrupt


def slow_import(name, *arguments, real_import=builtins.__import__):
    if name not in ("main", "micropython"):
        Interpreter.take_time()
    return real_import(name, *arguments)


class Machine:
    class Pin:
        IN, OUT, PULL_UP = 0, 1, 2

        def __init__(self, number, mode=0, pull=None, value=1):
            self.number = number
            self.value(0 if (number, start) == (BUTTON, "button") else value)

        def value(self, level=None):
            if level is not None and levels.get(self.number) != int(level):
                levels[self.number] = int(level)
                wires.write(bytes([self.number * 2 + int(level)]))
            return levels[self.number]

    class WDT:
        def __init__(self, timeout):
            assert timeout <= 8388  # the RP2040's longest

        def feed(self):
            for byte in bench.read():
                levels[byte // 2] = byte % 2

    @staticmethod
    def UART(*_, **__):
        return open(head_path, "r+b")  # noqa: PTH123


sys.modules["machine"] = Machine
sys.modules["micropython"] = Interpreter
builtins.__import__ = slow_import
__import__("main")
print(">>> with Ctrl-C" if Interpreter.interrupt_byte == 3 else ">>>")
