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
    from edge.capture.photograph import photograph

    def work(job: tuple[CameraConfig, Path]) -> Iterator[None]:
        photograph(*job)
        yield None

    return work


class Camera(Device):
    name = "camera"

    def __init__(self, config: CameraConfig, intake: Intake, spool: Spool) -> None:
        super().__init__(intake, spool)
        self.config = config

    def step(self) -> None:
        if order := self.due_order():
            try:
                self._shoot(order)
            except Exception as error:
                self.finish(order, error)
                if not isinstance(error, DeviceError):
                    raise
                self.report(error.fault)
            else:
                self.finish(order, None)
                self.report(None)
        if not self.config.device.exists():
            self.report(Fault(UNPLUGGED, f"There is no {self.config.device}"))
        elif self.fault and self.fault.state == UNPLUGGED:
            self.report(None)
        self.rest(RETRY_S)

    def _shoot(self, order: Order) -> None:
        claims, enrolling = self.claims_for(order), bool(order.references)
        run = self.spool.begin(Ticket(source=self.name, kind=self.config.kind, claims=claims, for_enrolment=enrolling))
        page, patience_s = run.folder / "1.jpg", self.config.timeout_s + START_S
        # The camera is opened anew for each sheet, so no buffer can hold the last customer's.
        worker = Worker(_photographer, patience_s)
        try:
            self.expect(patience_s)
            try:
                list(worker.run((self.config, page)))
            except Unreadable as error:
                page.unlink(missing_ok=True)
                raise DeviceError("camera error", f"The camera gave no picture: {error}") from error
            finally:
                worker.stop()
            sync(page, run.folder)
            self.intake.pending.use(claims)
            self.hand_over(run, [page], order.turn, order)
        finally:
            run.end()
