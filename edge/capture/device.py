"""What scanners and cameras share: they take one scan request at a time, and scan into the spool."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

from edge.capture.scan import Intake
from edge.capture.spool import Run, Spool
from edge.document.claims import Claim
from edge.errors import InkgateError
from edge.runtime.part import Fault, Part
from edge.verdict import Offered


class DeviceError(InkgateError):
    """A scanner or a camera failed. `fault` is what the desk's status shows for it."""

    def __init__(self, state: str, detail: str) -> None:
        super().__init__(state, detail)  # both, so that it can be pickled and cross from a child process
        self.fault = Fault(state, detail)

    def __str__(self) -> str:
        return self.fault.detail


@dataclass
class Order:
    """A pending scan request."""

    claim: Claim | None = None
    references: Future[Offered] | None = None
    """Set for a sheet that is to be enrolled. It receives the references that were found."""
    delay_s: float = 0
    """How long to wait before the scan, so that the sheet lies still."""
    done: Future[None] = field(default_factory=Future)
    """Resolved when the scan has ended, or with its error."""
    turn: int = 0
    """Id of the lamp cycle that the scan belongs to."""
    requested_at: float = field(default_factory=time.monotonic)


class Device(Part):
    """A part that scans on request. A subclass takes `due_order` in its `step`, and ends it with `finish`."""

    def __init__(self, intake: Intake, spool: Spool) -> None:
        super().__init__()
        self.intake = intake
        self.spool = spool
        self.order: Order | None = None
        self.feeding = False
        """Whether sheets are passing through just now, with or without an order."""
        self._lock = threading.Lock()

    def request(self, order: Order) -> None:
        """Take a scan request, from any thread.

        Raises InkgateError if the device is busy or the disk is full. Requests are not queued, since a scan that came
        later would be of another sheet.
        """
        with self._lock:
            if self.order or self.feeding or self.stopping:
                raise InkgateError(f"The {self.name} is busy")
            order.turn = self.intake.begin_turn()
            if not self.intake.has_room():
                self.intake.end_turn(order.turn, failed=True)
                raise InkgateError("The disk is full")
            self.order = order
        self.wake()

    def due_order(self) -> Order | None:
        """Return the pending request once its delay has passed, or None at once if there is none."""
        order = self.order
        if order:
            due_at = order.requested_at + order.delay_s
            while not self.stopping and time.monotonic() < due_at:
                self.rest(due_at - time.monotonic())
        return order

    def claims_for(self, order: Order | None) -> list[Claim]:
        """Return the request's own claim and, unless the sheet is to be enrolled, those that wait at the desk."""
        claims = [order.claim] if order and order.claim else []
        if order and order.references:
            return claims
        return claims + self.intake.pending.waiting(self.name)

    def hand_over(self, run: Run, pages: Sequence[Path], turn: int, order: Order | None, incomplete: str = "") -> None:
        """Submit these pages to the desk as one document. `incomplete` says why some may be missing."""
        scan = run.document(pages, incomplete)
        scan.turn = turn
        scan.references = order.references if order else None
        self.intake.submit(scan)

    def finish(self, order: Order, error: Exception | None) -> None:
        """End a request and its lamp cycle, and tell whoever waits for it."""
        self.order = None
        self.intake.end_turn(order.turn, failed=bool(error))
        if error:
            order.done.set_exception(error)
        else:
            order.done.set_result(None)

    def close(self) -> None:
        """Fail the request that is still pending, if any."""
        if self.order:
            self.finish(self.order, InkgateError("The desk is stopping"))
