"""Sheets from a document camera. OpenCV runs in a child process, which a hung camera cannot take the desk down with."""

from collections.abc import Callable, Iterator
from pathlib import Path

from edge.capture.device import Device, DeviceError, Order
from edge.capture.scan import Intake
from edge.capture.spool import Spool, Ticket
from edge.config import CameraConfig
from edge.errors import Unreadable
from edge.runtime.part import RETRY_S, Fault
from edge.runtime.worker import Worker
from edge.store.files import sync

START_S = 20  # for a Pi to load OpenCV and open the camera
UNPLUGGED = "camera unplugged"


def _photographer() -> Callable[[tuple[CameraConfig, Path]], Iterator[None]]:
    """Return the worker's job. It is called in the child process, which alone loads OpenCV."""
    from edge.capture.photograph import photograph

    def work(job: tuple[CameraConfig, Path]) -> Iterator[None]:
        config, page = job
        photograph(config, page)
        yield None

    return work


class Camera(Device):
    """Takes one picture for each scan request."""

    name = "camera"

    def __init__(self, config: CameraConfig, intake: Intake, spool: Spool) -> None:
        super().__init__(intake, spool)
        self.config = config

    def step(self) -> None:
        """Carry out the pending request, if any, and check that the camera is still there."""
        if order := self.due_order():
            self._carry_out(order)
        if not self.config.device.exists():
            self.report(Fault(UNPLUGGED, f"There is no {self.config.device}"))
        elif self.fault and self.fault.state == UNPLUGGED:
            self.report(None)
        self.rest(RETRY_S)

    def _carry_out(self, order: Order) -> None:
        try:
            self._scan(order)
        except DeviceError as error:
            self.finish(order, error)
            self.report(error.fault)
        except Exception as error:
            self.finish(order, error)
            raise
        else:
            self.finish(order, None)
            self.report(None)

    def _scan(self, order: Order) -> None:
        claims = self.claims_for(order)
        ticket = Ticket(source=self.name, kind=self.config.kind, claims=claims, for_enrolment=bool(order.references))
        run = self.spool.begin(ticket)
        try:
            page = run.folder / "1.jpg"
            self._photograph(page)
            sync(page, run.folder)
            self.intake.pending.use(claims)
            self.hand_over(run, [page], order.turn, order)
        finally:
            run.end()

    def _photograph(self, page: Path) -> None:
        """Save a picture as `page`. The camera is opened anew each time, so no buffer holds the last sheet."""
        patience_s = self.config.timeout_s + START_S
        self.expect(patience_s)
        worker = Worker(_photographer, patience_s)
        try:
            list(worker.run((self.config, page)))
        except Unreadable as error:
            page.unlink(missing_ok=True)
            raise DeviceError("camera error", f"The camera gave no picture: {error}") from error
        finally:
            worker.stop()
