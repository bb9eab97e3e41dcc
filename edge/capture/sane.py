"""Sheets from a SANE flatbed or feeder."""

import time
from pathlib import Path

from edge.capture.device import Device, DeviceError, Order
from edge.capture.sane_setup import Setup, set_up
from edge.capture.scan import Intake
from edge.capture.scanimage import FAILED, FAULTS, HUNG, NO_PAPER, Scanimage
from edge.capture.spool import Run, Spool, Ticket
from edge.config import ScannerConfig
from edge.store.files import sync

MOST_PAGES = 500  # in one pass; a watched feeder then starts another
LOOK_S = 60  # how often an idle flatbed is asked whether it is still there
ENROLMENT_WAIT_S = 60  # for paper in a watched feeder
PAPER_FAULTS = FAULTS[6].state, FAULTS[8].state


class Scanner(Device):
    name = "scanner"

    def __init__(self, config: ScannerConfig, intake: Intake, spool: Spool) -> None:
        super().__init__(intake, spool)
        self.config, self._scanimage = config, Scanimage(config.device, config.timeout_s, self._while_waiting)
        self._setup: Setup | None = None
        self._empty: Run | None = None
        self._pages = 0

    def _while_waiting(self) -> None:
        self.expect()
        if self.stopping:
            raise DeviceError("stopped", "The desk stopped during this scan")
        if self.feeding and not self.intake.has_room():
            raise DeviceError("disk full", "The scan was stopped: feed the rest of the stack again")

    @property
    def _watching(self) -> bool:
        return bool(self._setup and self._setup.feeder and self.config.watch_feeder)

    def step(self) -> None:
        order, self._pages = self.due_order(), 0
        try:
            self._attempt(order)
        except Exception as error:
            if not self._carries_on(order, error):
                raise
        else:
            if order:
                self.finish(order, None)
        if not self.order or self.order is order:
            self.rest(self.config.poll_s if self._watching or self.fault else LOOK_S)

    def _carries_on(self, order: Order | None, error: Exception) -> bool:
        state = error.fault.state if isinstance(error, DeviceError) else None
        waits = order and order.references and time.monotonic() < order.given + ENROLMENT_WAIT_S
        if order and not (state == NO_PAPER and self._watching and waits):
            self.finish(order, error)
        if state == NO_PAPER:
            self.report(None)
        elif isinstance(error, DeviceError) and not self.stopping:
            if not order and not self._pages and error.fault != self.fault:
                self.intake.next_customer()  # a sheet that jammed is a new sheet too
            self.report(error.fault)
            self._setup = self._setup if state in PAPER_FAULTS else None
        return state is not None

    def _attempt(self, order: Order | None) -> None:
        if not order and not self._watching:
            self._setup = None  # asking again shows an unplug
        self._setup = setup = self._setup or set_up(self.config, self._scanimage)
        if order or (self._watching and self.intake.has_room() and self._loaded(setup)):
            try:
                self._scan(setup, order)
            except DeviceError as error:
                if self._pages or error.fault.state in (NO_PAPER, HUNG, *PAPER_FAULTS) or self.stopping:
                    raise
                # Many scanners fail once after sleeping, and all come back from a replug under another name.
                self._scan(set_up(self.config, self._scanimage), order)
        elif self.fault and self.fault.state in PAPER_FAULTS and not self._watching:
            return  # only the next scan can tell
        self.report(None)

    def _loaded(self, setup: Setup) -> bool:
        """Without a sensor, only trying tells. After a jam too, for a sensor does not show that it is cleared."""
        if not setup.paper_sensor or self.fault:
            return True
        sensor = self._scanimage.options().get(setup.paper_sensor)
        return not sensor or sensor.value == "yes"

    def _run_for(self, ticket: Ticket) -> Run:
        """A run that got no page is used again, so that watching an empty feeder writes nothing."""
        if self._empty and self._empty.ticket != ticket:
            self._empty.end()
            self._empty = None
        self._empty = self._empty or self.spool.begin(ticket)
        return self._empty

    def _scan(self, setup: Setup, order: Order | None) -> None:
        claims, enrolling = self.claims_for(order), bool(order and order.references)
        size = setup.sides * (self.config.sheets_per_document if setup.feeder and not enrolling else 1)
        run = self._run_for(
            Ticket(
                source=self.name, kind=self.config.kind, claims=claims, pages_per_document=size, for_enrolment=enrolling
            )
        )
        most = size * max(MOST_PAGES // size, 1) if size else MOST_PAGES
        turn, group, problem = order.turn if order else 0, list[Path](), "The scan failed"
        try:
            for page in self._scanimage.scan(
                setup.arguments, run.folder, size if enrolling or not setup.feeder else most
            ):
                if not self._pages:
                    self.feeding, self._empty, turn = True, None, turn or self._take_over()
                    self.intake.pending.use(claims)
                self._pages += 1
                group.append(page)
                sync(page, run.folder)
                if len(group) == size:
                    self.hand_over(run, group, turn, order)
                    group = []
            if not self._pages:
                raise DeviceError(FAILED, "The driver reported success but gave no image")
            problem = "" if size or self._pages < most else f"The stack has more than {MOST_PAGES} pages"
        except DeviceError as error:
            problem = f"The scan broke off ({error.fault.state})" if error.fault.state != NO_PAPER else ""
            if problem or not self._pages:
                raise
        finally:
            self.feeding = False
            for torn in run.folder.glob("*.part"):
                torn.unlink()
            if group:
                self.hand_over(run, group, turn, order, problem)
            if self._pages:
                run.end()
                self.intake.end_turn(turn, failed=bool(problem))

    def _take_over(self) -> int:
        """Paper started this pass. A press of the button meanwhile meant the same sheet."""
        if (order := self.order) and not order.claim and not order.references:
            self.finish(order, None)
        return self.intake.begin_turn()

    def close(self) -> None:
        super().close()
        if self._empty:
            self._empty.end()
        self._scanimage.close()
