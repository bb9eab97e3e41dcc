"""What the clerk's lamp shows. It speaks of the newest sheet or stack alone."""

import threading
import time

from edge.verdict import Conclusion
from firmware_bridge.firmware.wire import AMBER, BUSY, GREEN, OFF, RED


def colour_of(conclusion: Conclusion | None) -> int:
    """The colour for a verdict, or for a scan that got none. Green means one thing: the claimed signature matched."""
    if conclusion is None:
        return AMBER
    if conclusion.verdict == "suspect":
        return RED
    if conclusion.verdict == "match" and conclusion.kind == "signature" and conclusion.claim:
        return GREEN
    return AMBER


class Lamp:
    """A turn is one sheet or one stack. The lamp shows the worst of its verdicts, and green only when all are in.

    Any thread may use it.
    """

    def __init__(self, hold_s: float) -> None:
        """A finished turn's colour stays lit for `hold_s`."""
        self._hold_s = hold_s
        self._lock = threading.Lock()
        self._turn = 0
        self._more_coming = False
        self._awaited = 0
        """How many of the turn's scans have no verdict yet."""
        self._worst = OFF
        self._changed_at = 0.0

    def begin(self, *, coming: bool = True) -> int:
        """Begin a turn, and return its id. With `coming`, the lamp is busy until the turn's `end`."""
        with self._lock:
            self._turn += 1
            self._more_coming = coming
            self._awaited = 0
            self._worst = OFF
            return self._turn

    def is_current(self, turn: int) -> bool:
        """Whether the lamp still speaks of this turn."""
        return turn == self._turn

    def clear(self) -> None:
        """Put the lamp out. Verdicts of earlier turns do not light it again."""
        self.begin(coming=False)

    def update(self, turn: int | None, *, awaited: int = 0, colour: int = OFF, end: bool = False) -> None:
        """Add to a turn's awaited scans, give it a verdict's colour, or end it. Only the current turn counts."""
        with self._lock:
            if turn != self._turn:
                return
            self._awaited += awaited
            self._worst = max(self._worst, colour)  # the colours are numbered from good to bad
            self._changed_at = time.monotonic()
            if end:
                self._more_coming = False

    def colour(self) -> int:
        """What to show now. Red does not wait for the rest of its stack."""
        with self._lock:
            if self._more_coming or self._awaited:
                return RED if self._worst == RED else BUSY
            is_fresh = time.monotonic() - self._changed_at < self._hold_s
            return self._worst if is_fresh else OFF
