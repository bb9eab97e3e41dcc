"""What the clerk's lamp shows. It speaks of the newest sheet or stack alone."""

import threading
import time

from edge.verdict import Conclusion
from firmware_bridge.firmware.wire import AMBER, BUSY, GREEN, OFF, RED


def colour_of(conclusion: Conclusion | None) -> int:
    """Green means one thing: the claimed signature matched."""
    if conclusion and conclusion.verdict == "suspect":
        return RED
    return (
        GREEN
        if conclusion and (conclusion.kind, conclusion.verdict) == ("signature", "match") and conclusion.claim
        else AMBER
    )


class Lamp:
    """A turn is one sheet or one stack. It shows the worst of its verdicts, and green only when all are in."""

    def __init__(self, hold_s: float) -> None:
        self._hold_s, self._lock = hold_s, threading.Lock()
        self._turn, self._open, self._awaited, self._worst, self._changed = 0, False, 0, OFF, 0.0

    def begin(self, *, coming: bool = True) -> int:
        with self._lock:
            self._turn, self._open, self._awaited, self._worst = self._turn + 1, coming, 0, OFF
            return self._turn

    def is_current(self, turn: int) -> bool:
        return turn == self._turn

    def clear(self) -> None:
        self.begin(coming=False)

    def update(self, turn: int | None, *, awaited: int = 0, colour: int = OFF, end: bool = False) -> None:
        with self._lock:
            if turn == self._turn:
                self._awaited, self._open = self._awaited + awaited, self._open and not end
                self._worst, self._changed = max(self._worst, colour), time.monotonic()

    def colour(self) -> int:
        with self._lock:
            if self._open or self._awaited:
                return RED if self._worst == RED else BUSY
            return self._worst if time.monotonic() - self._changed < self._hold_s else OFF
