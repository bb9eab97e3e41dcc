"""Sheets from a SANE flatbed or feeder."""

import time
from pathlib import Path

from edge.capture.batch_plan import BatchTicket
from edge.capture.device import Device, DeviceError, Order
from edge.capture.page_height import correct_height
from edge.capture.sane_setup import ScannerSetup, set_up
from edge.capture.scan import Intake
from edge.capture.scanimage import FAILED, FAULTS, HUNG, NO_PAPER, Scanimage
from edge.capture.spool import Run, Spool, Ticket
from edge.config import ScannerConfig
from edge.store.files import sync

MOST_PAGES = 500  # in one pass; a watched feeder then starts another
LOOK_S = 60  # how often an idle flatbed is asked whether it is still there
ENROLMENT_WAIT_S = 60  # for paper in a watched feeder
PAPER_FAULTS = FAULTS[6].state, FAULTS[8].state
MOST_POLLS_BETWEEN_TRIES = 10  # scans that give no page are tried ever less often, down to this
# How much of the announced height a page must have. A feeder stops where the paper ends, and a tenth of A4 is less than
# any card. A flatbed may only fall short by a few rows.
LEAST_FEEDER_HEIGHT = 0.1
LEAST_FLATBED_HEIGHT = 0.98


class Scanner(Device):
    name = "scanner"

    def __init__(self, config: ScannerConfig, intake: Intake, spool: Spool) -> None:
        super().__init__(intake, spool)
        self.config, self._scanimage = config, Scanimage(config.device, config.timeout_s, self._while_waiting)
        self._setup: ScannerSetup | None = None
        self._empty: Run | None = None
        self._pages = 0
        self._polls_to_next_try = 1

    def _while_waiting(self) -> None:
        self.expect()
        if self.stopping:
            raise DeviceError("stopped", "The desk stopped during this scan")
        if self.feeding and not self.intake.has_room():
            raise DeviceError("disk full", "The scan was stopped: feed the rest of the stack again")

    @property
    def _watching(self) -> bool:
        return bool(self._setup and self._setup.watched)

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
            self.rest(self.config.poll_s * self._polls_to_next_try if self._watching or self.fault else LOOK_S)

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
        if order:
            self._polls_to_next_try = 1
            if order.references and setup.watched and not self._may_hold_paper(setup):
                raise DeviceError(*FAULTS[7])
            self._scan_or_repeat(setup, order)
        elif setup.watched and self.intake.has_room() and self._may_hold_paper(setup):
            self._scan_watched(setup)
        elif self.fault and self.fault.state in PAPER_FAULTS:
            return  # only the next scan can tell
        self.report(None)

    def _may_hold_paper(self, setup: ScannerSetup) -> bool:
        """Without a sensor, only trying tells."""
        if not setup.paper_sensor:
            return True
        sensor = self._scanimage.options(setup.arguments).get(setup.paper_sensor)
        if sensor and sensor.value == "yes":
            return True
        self._polls_to_next_try = 1
        return False

    def _scan_watched(self, setup: ScannerSetup) -> None:
        """A scan that nobody asked for. Each one that gives no page doubles the pause before the next."""
        try:
            if setup.paper_sensor:
                self._scan_or_repeat(setup, None)
            else:
                self._scan(setup, None)
        finally:
            longer = min(2 * self._polls_to_next_try, MOST_POLLS_BETWEEN_TRIES)
            self._polls_to_next_try = 1 if self._pages else longer

    def _scan_or_repeat(self, setup: ScannerSetup, order: Order | None) -> None:
        try:
            self._scan(setup, order)
        except DeviceError as error:
            if self._pages or error.fault.state in (NO_PAPER, HUNG, *PAPER_FAULTS) or self.stopping:
                raise
            # Many scanners fail once after sleeping, and all come back from a replug under another name.
            self._scan(set_up(self.config, self._scanimage), order)

    def _run_for(self, ticket: Ticket) -> Run:
        """A run that got no page is used again, so that watching an empty feeder writes nothing."""
        if self._empty and self._empty.ticket != ticket:
            self._empty.end()
            self._empty = None
        self._empty = self._empty or self.spool.begin(ticket)
        return self._empty

    def _scan(self, setup: ScannerSetup, order: Order | None) -> None:
        claims, enrolling = self.claims_for(order), bool(order and order.references)
        size = setup.sides * (self.config.sheets_per_document if setup.feeder and not enrolling else 1)
        rule = self.config.split_rule(setup.sides) if setup.feeder and not enrolling else None
        ticket = Ticket(
            source=self.name,
            kind=self.config.kind,
            claims=claims,
            pages_per_document=size,
            for_enrolment=enrolling,
            batch=BatchTicket(rule=rule) if rule else None,
        )
        run = self._run_for(ticket)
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
                correct_height(page, LEAST_FEEDER_HEIGHT if setup.feeder else LEAST_FLATBED_HEIGHT)
                sync(page, run.folder)
                if len(group) == size and not rule:  # a batch is handed over whole
                    self.hand_over(run, group, turn, order)
                    group = []
            if not self._pages:
                raise DeviceError(FAILED, "The driver reported success but gave no image")
            is_counted = size and (not rule or rule.by == "count")
            problem = "" if is_counted or self._pages < most else f"The stack has more than {MOST_PAGES} pages"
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
