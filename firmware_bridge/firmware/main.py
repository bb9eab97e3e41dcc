"""Starts the controller on a Raspberry Pi Pico. MicroPython runs this file at power-on."""

import os
import sys

import machine
import micropython
from panel import Panel, Port

INPUTS = {"button": 14, "paper": 15}
OUTPUTS = {"green": 18, "amber": 19, "red": 20, "buzzer": 21}
HEAD_TX, HEAD_RX, HEAD_BAUD = 0, 1, 921600

pins = {name: machine.Pin(number, machine.Pin.IN, machine.Pin.PULL_UP) for name, number in INPUTS.items()}
pins.update({name: machine.Pin(number, machine.Pin.OUT, value=0) for name, number in OUTPUTS.items()})

# The button held at power-on leaves the REPL free, for copying new files.
if pins["button"].value():
    micropython.kbd_intr(-1)  # frames hold the byte 0x03, which is Ctrl-C
    uart = machine.UART(0, HEAD_BAUD, tx=machine.Pin(HEAD_TX), rx=machine.Pin(HEAD_RX), rxbuf=2048)
    host, head = Port(sys.stdin.buffer, sys.stdout.buffer), Port(uart, uart, 256)
    Panel(pins, host, head, int.from_bytes(os.urandom(4), "big")).run(machine.WDT(timeout=5000).feed)
