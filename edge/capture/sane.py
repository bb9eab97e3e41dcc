"""Scan sheets on a SANE flatbed or feeder: on request, or when paper is put into a watched feeder."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from edge.capture.batch_plan import STOPPED, BatchTicket
from edge.capture.device import Device, DeviceError, Order
from edge.capture.page_height import correct_height
from edge.capture.sane_setup import ScannerSetup, set_up
from edge.capture.scan import Intake
from edge.capture.scanimage import COVER_OPEN, FAILED, HUNG, JAMMED, NO_PAPER, Scanimage
from edge.capture.spool import Run, Spool, Ticket
from edge.config import ScannerConfig
from edge.document.claims import Claim
from edge.store.files import sync

MOST_PAGES = 500  # in one pass; a watched feeder then starts another
IDLE_CHECK_S = 60  # how often an idle flatbed is asked whether it is still there
ENROLMENT_WAIT_S = 60  # for paper in a watched feeder
MOST_POLLS_BETWEEN_TRIES = 10  # scans that give no page are tried ever less often, down to this
PAPER_PATH_STATES = (JAMMED.state, COVER_OPEN.state)  # only the next scan can tell that these have ended

# How much of the announced height a page must have. A feeder stops where the paper ends, and a tenth of A4 is less than
# any card. A flatbed may only fall short by a few rows.
LEAST_FEEDER_HEIGHT = 0.1
LEAST_FLATBED_HEIGHT = 0.98


@dataclass
class _ScannerPass:
    """One run of scanimage, while it lasts."""

    run: Run
    order: Order | None
    turn: int
    """Id of the lamp cycle, or 0 until paper that nobody asked for begins one."""
    pages: list[Path] = field(default_factory=list)
    """Those that have not been handed to the desk yet."""


class Scanner(Device):
    """Drives one SANE scanner. Each document is handed to the desk as soon as its pages are on disk."""

    name = "scanner"

    def __init__(self, config: ScannerConfig, intake: Intake, spool: Spool) -> None:
        super().__init__(intake, spool)
        self.config = config
        self._scanimage = Scanimage(config.device, config.timeout_s, self._while_waiting)
        self._setup: ScannerSetup | None = None
        self._unused_run: Run | None = None
        self._pages_in_step = 0
        self._polls_to_next_try = 1

    def step(self) -> None:
        """Carry out the pending request or look for paper, and then rest."""
        order = self.due_order()
        self._pages_in_step = 0
        try:
            self._attempt(order)
        except DeviceError as error:
            self._handle_fault(order, error)
        except Exception as error:
            if order:
                self.finish(order, error)
            raise
        else:
            if order:
                self.finish(order, None)

        has_new_order = self.order is not None and self.order is not order
        if has_new_order:
            return
        if self._is_watching or self.fault:
            self.rest(self.config.poll_s * self._polls_to_next_try)
        else:
            self.rest(IDLE_CHECK_S)

    def close(self) -> None:
        """Fail a pending request, and remove what was prepared for the next scan."""
        super().close()
        if self._unused_run:
            self._unused_run.end()
        self._scanimage.close()

    @property
    def _is_watching(self) -> bool:
        return bool(self._setup and self._setup.watched)

    def _while_waiting(self) -> None:
        """Note progress while scanimage runs, and raise to break it off."""
        self.expect()
        if self.stopping:
            raise DeviceError("stopped", STOPPED)
        if self.feeding and not self.intake.has_room():
            raise DeviceError("disk full", "The scan was stopped: feed the rest of the stack again")

    def _may_wait_for_paper(self, order: Order) -> bool:
        """Tell whether this is an enrolment for which the clerk may still be fetching the sheet."""
        is_recent = time.monotonic() < order.requested_at + ENROLMENT_WAIT_S
        return self._is_watching and order.references is not None and is_recent

    def _handle_fault(self, order: Order | None, error: DeviceError) -> None:
        if error.fault == NO_PAPER:
            if order and not self._may_wait_for_paper(order):
                self.finish(order, error)
            self.report(None)
            return
        if order:
            self.finish(order, error)
        if self.stopping:
            return
        if not order and not self._pages_in_step and error.fault != self.fault:
            self.intake.next_customer()  # a sheet that jammed is a new sheet too
        self.report(error.fault)
        if error.fault.state not in PAPER_PATH_STATES:
            self._setup = None

    def _attempt(self, order: Order | None) -> None:
        if not order and not self._is_watching:
            self._setup = None  # asking again shows an unplug
        if not self._setup:
            self._setup = set_up(self.config, self._scanimage)
        setup = self._setup

        if order:
            self._polls_to_next_try = 1
            if order.references and setup.watched and not self._may_hold_paper(setup):
                raise DeviceError(*NO_PAPER)
            self._scan_with_retry(setup, order)
        elif setup.watched and self.intake.has_room() and self._may_hold_paper(setup):
            self._scan_watched(setup)
        elif self.fault and self.fault.state in PAPER_PATH_STATES:
            return
        self.report(None)

    def _may_hold_paper(self, setup: ScannerSetup) -> bool:
        """Ask the paper sensor. Without one, only trying tells."""
        if not setup.paper_sensor:
            return True
        sensor = self._scanimage.options(setup.arguments).get(setup.paper_sensor)
        if sensor and sensor.value == "yes":
            return True
        self._polls_to_next_try = 1
        return False

    def _scan_watched(self, setup: ScannerSetup) -> None:
        """Scan without a request. Each try that gives no page doubles the pause before the next."""
        try:
            if setup.paper_sensor:
                self._scan_with_retry(setup, None)
            else:
                self._scan(setup, None)
        finally:
            if self._pages_in_step:
                self._polls_to_next_try = 1
            else:
                self._polls_to_next_try = min(2 * self._polls_to_next_try, MOST_POLLS_BETWEEN_TRIES)

    def _scan_with_retry(self, setup: ScannerSetup, order: Order | None) -> None:
        try:
            self._scan(setup, order)
        except DeviceError as error:
            would_fail_again = error.fault.state in (NO_PAPER.state, HUNG, *PAPER_PATH_STATES)
            if would_fail_again or self._pages_in_step or self.stopping:
                raise
            # Many scanners fail once after sleeping, and all come back from a replug under another name.
            self._scan(set_up(self.config, self._scanimage), order)

    def _ticket(self, setup: ScannerSetup, order: Order | None, claims: list[Claim], takes_stack: bool) -> Ticket:
        sheets = self.config.sheets_per_document if takes_stack else 1
        rule = self.config.split_rule(setup.sides) if takes_stack else None
        return Ticket(
            source=self.name,
            kind=self.config.kind,
            claims=claims,
            pages_per_document=setup.sides * sheets,
            for_enrolment=bool(order and order.references),
            batch=BatchTicket(rule=rule) if rule else None,
        )

    def _run_for(self, ticket: Ticket) -> Run:
        """Return a run in the spool. One that got no page is used again, so watching an empty feeder writes nothing."""
        if self._unused_run and self._unused_run.ticket != ticket:
            self._unused_run.end()
            self._unused_run = None
        if not self._unused_run:
            self._unused_run = self.spool.begin(ticket)
        return self._unused_run

    def _scan(self, setup: ScannerSetup, order: Order | None) -> None:
        """Scan one sheet, or all that the feeder holds. Whatever came is handed over, even if the scan breaks off."""
        takes_stack = setup.feeder and not (order and order.references)
        claims = self.claims_for(order)
        ticket = self._ticket(setup, order, claims, takes_stack)
        most_pages = _most_pages_of_stack(ticket) if takes_stack else ticket.pages_per_document
        least_height = LEAST_FEEDER_HEIGHT if setup.feeder else LEAST_FLATBED_HEIGHT
        current = _ScannerPass(self._run_for(ticket), order, turn=order.turn if order else 0)

        problem = "The scan failed"  # stands if anything unforeseen is raised
        try:
            for page in self._scanimage.scan(setup.arguments, current.run.folder, most_pages):
                if not self._pages_in_step:
                    self._begin_feeding(current, claims)
                self._take_page(current, page, least_height)
            if not self._pages_in_step:
                raise DeviceError(FAILED, "The driver reported success but gave no image")
            if self._pages_in_step >= most_pages and not _has_counted_documents(ticket):
                problem = f"The stack has more than {MOST_PAGES} pages"
            else:
                problem = ""
        except DeviceError as error:
            ran_out_of_paper = error.fault == NO_PAPER
            problem = "" if ran_out_of_paper else f"The scan broke off ({error.fault.state})"
            if not ran_out_of_paper or not self._pages_in_step:
                raise
        finally:
            self._end_pass(current, problem)

    def _begin_feeding(self, current: _ScannerPass, claims: list[Claim]) -> None:
        """Note that the first page has come, which uses up the run and the claims."""
        self.feeding = True
        self._unused_run = None
        if not current.turn:
            # Paper started this pass. A press of the button meanwhile meant the same sheet.
            pressed = self.order
            if pressed and not pressed.claim and not pressed.references:
                self.finish(pressed, None)
            current.turn = self.intake.begin_turn()
        self.intake.pending.use(claims)  # not the ticket's copies: it goes by identity

    def _take_page(self, current: _ScannerPass, page: Path, least_height: float) -> None:
        self._pages_in_step += 1
        current.pages.append(page)
        correct_height(page, least_height)
        sync(page, current.run.folder)
        ticket = current.run.ticket
        if len(current.pages) == ticket.pages_per_document and not ticket.batch:  # a batch is handed over whole
            self.hand_over(current.run, current.pages, current.turn, current.order)
            current.pages = []

    def _end_pass(self, current: _ScannerPass, problem: str) -> None:
        self.feeding = False
        for torn_page in current.run.folder.glob("*.part"):
            torn_page.unlink()
        if current.pages:
            self.hand_over(current.run, current.pages, current.turn, current.order, problem)
        if self._pages_in_step:
            current.run.end()
            self.intake.end_turn(current.turn, failed=bool(problem))


def _most_pages_of_stack(ticket: Ticket) -> int:
    """Return about MOST_PAGES, in whole documents where their length is fixed."""
    length = ticket.pages_per_document
    if not length:
        return MOST_PAGES
    return length * max(MOST_PAGES // length, 1)


def _has_counted_documents(ticket: Ticket) -> bool:
    """Tell whether documents have a fixed length, so that a pass which stops at its limit cuts none in two."""
    if not ticket.pages_per_document:
        return False
    return not ticket.batch or ticket.batch.rule.by == "count"
