"""Starts the controller on a Raspberry Pi Pico. MicroPython runs this file at power-on."""

import micropython

# A running desk writes to the port as soon as it appears, and its frames hold the byte 0x03, which is Ctrl-C.
# So this comes before all else. It cannot go into boot.py: MicroPython turns Ctrl-C on again for each file.
micropython.kbd_intr(-1)

INPUTS = {"button": 14, "paper": 15}
OUTPUTS = {"green": 18, "amber": 19, "red": 20, "buzzer": 21}
HEAD_TX, HEAD_RX, HEAD_BAUD = 0, 1, 921600
CTRL_C = 3


def start() -> None:
    import os
    import sys

    import machine

    pins = {name: machine.Pin(number, machine.Pin.IN, machine.Pin.PULL_UP) for name, number in INPUTS.items()}
    pins.update({name: machine.Pin(number, machine.Pin.OUT, value=0) for name, number in OUTPUTS.items()})
    # The button held at power-on leaves the prompt free, for copying new files.
    if not pins["button"].value():
        micropython.kbd_intr(CTRL_C)
        return

    from panel import Panel, Port

    uart = machine.UART(0, HEAD_BAUD, tx=machine.Pin(HEAD_TX), rx=machine.Pin(HEAD_RX), rxbuf=2048)
    host = Port(sys.stdin.buffer, sys.stdout.buffer)
    head = Port(uart, uart, 256)
    boot_id = int.from_bytes(os.urandom(4), "big")
    Panel(pins, host, head, boot_id).run(machine.WDT(timeout=5000).feed)


try:
    start()
except KeyboardInterrupt:  # one that came just before the first line is raised a little later
    start()
