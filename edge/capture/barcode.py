"""Claims from a serial barcode reader, which sends each code as a line."""

import re

import serial

from edge.capture.scan import Intake
from edge.config import BarcodeConfig
from edge.document.claims import parse_code
from edge.runtime.part import RETRY_S, Fault, Part
from firmware_bridge.host import PORT_ERRORS, open_port

LONGEST_LINE = 1024


class BarcodeReader(Part):
    name = "barcode reader"

    def __init__(self, config: BarcodeConfig, intake: Intake, claim_pattern: str = "") -> None:
        super().__init__()
        self.config = config
        self._intake = intake
        self._claim_pattern = claim_pattern
        self._port: serial.Serial | None = None
        self._line = b""

    def step(self) -> None:
        try:
            self._port = self._port or open_port(str(self.config.port), self.config.baud, 0.5)
            self.report(None)
            data = self._port.read(max(self._port.in_waiting, 1))
        except PORT_ERRORS:
            self.close()
            self.report(Fault("reader unplugged", f"Cannot read the barcode reader at {self.config.port}"))
            self.rest(RETRY_S)
            return
        # A pause ends a code too: some readers send no line end, and noise must not join the next code.
        *lines, rest = re.split(rb"[\r\n]", self._line + (data or b"\n"))
        self._line = rest[:LONGEST_LINE]
        for line in lines:
            if text := "".join(filter(str.isprintable, line.decode(errors="replace"))).strip():
                self._intake.pending.give(parse_code(text, "the barcode reader", self._claim_pattern))
                self._intake.next_customer()

    def close(self) -> None:
        port, self._port, self._line = self._port, None, b""
        if port:
            port.close()
