"""Starts the controller on a Raspberry Pi Pico. MicroPython runs this file at power-on."""

import micropython

# A running desk writes to the port as soon as it appears, and its frames hold the byte 0x03, which is Ctrl-C.
# So this comes before all else. It cannot go into boot.py: MicroPython turns Ctrl-C on again for each file.
micropython.kbd_intr(-1)

# GPIO numbers.
INPUTS = {"button": 14, "paper": 15}
OUTPUTS = {"green": 18, "amber": 19, "red": 20, "buzzer": 21}
HEAD_TX = 0
HEAD_RX = 1

HEAD_BAUD = 921600
HEAD_BUFFER_BYTES = 2048
HEAD_READ_BYTES = 256
WATCHDOG_MS = 5000
CTRL_C = 3


def start() -> None:
    """Set up the pins and run the panel, unless the button is held. Imports wait until Ctrl-C is off."""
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

    uart = machine.UART(0, HEAD_BAUD, tx=machine.Pin(HEAD_TX), rx=machine.Pin(HEAD_RX), rxbuf=HEAD_BUFFER_BYTES)
    host = Port(sys.stdin.buffer, sys.stdout.buffer)
    head = Port(uart, uart, HEAD_READ_BYTES)
    boot_id = int.from_bytes(os.urandom(4), "big")
    panel = Panel(pins, host, head, boot_id)
    watchdog = machine.WDT(timeout=WATCHDOG_MS)
    panel.run(watchdog.feed)


try:
    start()
except KeyboardInterrupt:  # one that came just before the first line is raised a little later
    start()
