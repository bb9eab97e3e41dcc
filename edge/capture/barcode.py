"""Claims from a serial barcode reader, which sends each code as a line."""

import re

import serial

from edge.capture.scan import Intake
from edge.config import BarcodeConfig
from edge.document.claims import parse_code
from edge.runtime.part import RETRY_S, Fault, Part
from firmware_bridge.host import PORT_ERRORS, open_port

LONGEST_LINE = 1024  # bytes
PAUSE_S = 0.5  # this long without a byte ends a code


class BarcodeReader(Part):
    """Reads the port, and makes each code the claim for the next document."""

    name = "barcode reader"

    def __init__(self, config: BarcodeConfig, intake: Intake, claim_pattern: str = "") -> None:
        super().__init__()
        self.config = config
        self._intake = intake
        self._claim_pattern = claim_pattern
        self._port: serial.Serial | None = None
        self._line = b""

    def step(self) -> None:
        """Open the port if need be, read what has come, and give a claim for each whole code."""
        try:
            if not self._port:
                self._port = open_port(str(self.config.port), self.config.baud, PAUSE_S)
            self.report(None)
            data = self._port.read(max(self._port.in_waiting, 1))
        except PORT_ERRORS:
            self.close()
            self.report(Fault("reader unplugged", f"Cannot read the barcode reader at {self.config.port}"))
            self.rest(RETRY_S)
            return
        if not data:
            data = b"\n"  # some readers send no line end, and noise must not join the next code
        *lines, unfinished = re.split(rb"[\r\n]", self._line + data)
        self._line = unfinished[:LONGEST_LINE]
        for line in lines:
            self._give_claim(line)

    def _give_claim(self, line: bytes) -> None:
        printable = "".join(character for character in line.decode(errors="replace") if character.isprintable())
        code = printable.strip()
        if code:
            self._intake.pending.give(parse_code(code, "the barcode reader", self._claim_pattern))
            self._intake.next_customer()

    def close(self) -> None:
        """Close the port, and drop a code that was only half read."""
        port = self._port
        self._port = None
        self._line = b""
        if port:
            port.close()
