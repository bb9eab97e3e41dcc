"""The daemon's side of the desk controller: its button and paper sensor, its lamps, and a scanner head's images."""

import logging
import time
from binascii import crc32
from collections.abc import Callable
from contextlib import suppress

from edge.capture.scan import Intake
from edge.capture.spool import Spool, Ticket
from edge.config import ControllerConfig
from edge.daemon.lamp import Lamp
from edge.document.claims import Claim
from edge.runtime.part import Fault, Part
from edge.store.files import sync
from firmware_bridge.firmware import wire
from firmware_bridge.host import PORT_ERRORS, HostLink, ImageAssembler

log = logging.getLogger(__name__)

HEAD = "head"  # the name of the source that a scanner head's images come from
REOPEN_S = 1.0
SHEET_NUMBER_BYTES = 2
CHECKSUM_BYTES = 4


class Controller(Part):
    """Keeps the serial link to the controller. docs/controller.md describes its messages."""

    name = "controller"

    def __init__(
        self, config: ControllerConfig, intake: Intake, spool: Spool, lamp: Lamp, new_sheet: Callable[[float], None]
    ) -> None:
        """`new_sheet` is called for the button and the paper sensor, with how long to wait before scanning."""
        super().__init__()
        self.config = config
        self._intake = intake
        self._spool = spool
        self._lamp = lamp
        self._new_sheet = new_sheet
        self._port: HostLink | None = None
        self._link_up_at = time.monotonic()
        self._sheet_number = b""
        """The controller's number for the sheet on the desk. It takes colours for that sheet alone."""
        self._shown_colour = wire.OFF
        self._assembler = ImageAssembler()
        self._image_turn = 0
        self._image_claims: list[Claim] = []

    def wake(self) -> None:
        """End the wait for the controller's next message, so that a new colour goes out at once."""
        port = self._port
        if port:
            with suppress(AttributeError, TypeError, *PORT_ERRORS):  # pyserial's, for a port that is being closed
                port.interrupt()

    def step(self) -> None:
        """Open the port if need be, take what the controller has sent, and send it the lamp's colour."""
        try:
            self._port = self._port or HostLink(str(self.config.port), self.config.baud)
            messages = self._port.exchange()
        except PORT_ERRORS:
            self.close()
            self.report(Fault("controller unplugged", f"Cannot open the desk controller at {self.config.port}"))
            self.rest(REOPEN_S)
            return
        link = self._port.link
        for kind, payload in messages:
            self._receive(link, kind, payload)
        self._show_colour(link)
        if link.queue and not link.in_flight:
            self._port.interrupt()  # so that it goes out at once
        if link.up:
            self._link_up_at = time.monotonic()
            self.report(None)
        elif time.monotonic() - self._link_up_at > wire.SILENCE_MS / 1000:
            self.report(Fault("controller silent", f"No firmware answers at {self.config.port}"))

    def close(self) -> None:
        """Put the lamp out, and close the port."""
        port = self._port
        self._port = None
        self._forget_sheet()
        if not port:
            return
        with suppress(*PORT_ERRORS):
            port.link.restart()  # a new boot id puts the lamp out at once
            port.link.poll(b"", 0)
        with suppress(*PORT_ERRORS):
            port.close()

    def _receive(self, link: wire.Link, kind: int, payload: bytes) -> None:
        if kind in (wire.UP, wire.DOWN):
            self._forget_sheet()
        elif kind in (wire.SHEET, wire.BUTTON, wire.PAPER) and len(payload) == SHEET_NUMBER_BYTES:
            self._begin_sheet(kind, payload)
        elif kind in (wire.IMAGE_BEGIN, wire.IMAGE_CHUNK, wire.IMAGE_END):
            self._receive_image_part(link, kind, payload)

    def _begin_sheet(self, kind: int, number: bytes) -> None:
        self._sheet_number = number
        self._shown_colour = wire.OFF
        if kind == wire.BUTTON:
            self._new_sheet(0)
        elif kind == wire.PAPER:
            self._new_sheet(self.config.paper_delay_s)
        else:
            self._lamp.clear()

    def _receive_image_part(self, link: wire.Link, kind: int, payload: bytes) -> None:
        if kind == wire.IMAGE_BEGIN:
            self._image_turn = self._intake.begin_turn()
            self._image_claims = self._intake.pending.waiting(HEAD)  # a later one is for the next customer
        try:
            image = self._assembler.feed(kind, payload)
            if image is not None:
                self._submit_image(image)
                link.send(wire.IMAGE_STORED, crc32(image).to_bytes(CHECKSUM_BYTES))
                self._intake.end_turn(self._image_turn)
        except (ValueError, OSError) as error:  # without IMAGE_STORED, the head sends it again
            log.warning("An image was not taken: %s", error)
            self._intake.end_turn(self._image_turn, failed=True)

    def _submit_image(self, image: bytes) -> None:
        """Write an image into the spool, and hand it to the desk. Raises OSError if it is not safe on the disk."""
        if not self._intake.has_room():
            raise OSError("The disk is full")
        claims = self._image_claims
        self._image_claims = []
        run = self._spool.begin(Ticket(source=HEAD, kind=self.config.kind, claims=claims, by_content=True))
        page = run.folder / "1.image"
        try:
            page.write_bytes(image)
            sync(page, run.folder)
        except OSError:
            page.unlink(missing_ok=True)
            raise
        finally:
            run.end()
        self._intake.pending.use(claims)
        scan = run.document([page])
        scan.turn = self._image_turn
        self._intake.submit(scan)

    def _show_colour(self, link: wire.Link) -> None:
        colour = self._lamp.colour()
        if not self._sheet_number or colour == self._shown_colour:
            return
        beep = self.config.beep and colour == wire.RED
        is_sent = link.send(wire.LAMP, self._sheet_number + bytes([colour, beep]))
        if is_sent:
            self._shown_colour = colour

    def _forget_sheet(self) -> None:
        """While the link was down, sheets may have been changed unnoticed."""
        if self._sheet_number:
            self._lamp.clear()
        self._sheet_number = b""
        self._assembler = ImageAssembler()
