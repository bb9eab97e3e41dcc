"""Runs the real main.py under MicroPython's unix port, with stand-ins for what only a Pico has.

Arguments: the firmware folder, a pty for the scanner head, and a pty on which pins are set and reported.
"""

import sys

firmware, head_path, pins_path = sys.argv[1:]
sys.path.insert(0, firmware)

from panel import Port  # noqa: E402

wires = open(pins_path, "r+b")  # noqa: PTH123, SIM115
bench = Port(wires, wires, 256)
levels = {}


class Machine:
    class Pin:
        IN, OUT, PULL_UP = 0, 1, 2

        def __init__(self, number, mode=0, pull=None, value=1):
            self.number = number
            self.value(value)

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
__import__("main")
