"""What scanners and cameras share: they scan when told to, into the spool."""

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
    def __init__(self, state: str, detail: str) -> None:
        super().__init__(state, detail)
        self.fault = Fault(state, detail)

    def __str__(self) -> str:
        return self.fault.detail


@dataclass
class Order:
    """A wish for one scan."""

    claim: Claim | None = None
    references: Future[Offered] | None = None
    """Set for a sheet that is to be enrolled."""
    delay_s: float = 0
    done: Future[None] = field(default_factory=Future)
    turn: int = 0
    given: float = field(default_factory=time.monotonic)


class Device(Part):
    def __init__(self, intake: Intake, spool: Spool) -> None:
        super().__init__()
        self.intake, self.spool = intake, spool
        self.order: Order | None = None
        self.feeding = False
        self._lock = threading.Lock()

    def request(self, order: Order) -> None:
        """Raises InkgateError if it cannot be taken: a scan that came later would be of another sheet."""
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
        order = self.order
        while order and not self.stopping and (left := order.given + order.delay_s - time.monotonic()) > 0:
            self.rest(left)
        return order

    def claims_for(self, order: Order | None) -> list[Claim]:
        own = [order.claim] if order and order.claim else []
        return own if order and order.references else own + self.intake.pending.waiting(self.name)

    def hand_over(self, run: Run, pages: Sequence[Path], turn: int, order: Order | None, incomplete: str = "") -> None:
        scan = run.document(pages, incomplete)
        scan.turn, scan.references = turn, order.references if order else None
        self.intake.submit(scan)

    def finish(self, order: Order, error: Exception | None) -> None:
        self.order = None
        self.intake.end_turn(order.turn, failed=bool(error))
        if error:
            order.done.set_exception(error)
        else:
            order.done.set_result(None)

    def close(self) -> None:
        if self.order:
            self.finish(self.order, InkgateError("The desk is stopping"))
