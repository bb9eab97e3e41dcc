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

HEAD = "head"
REOPEN_S = 1.0


class Controller(Part):
    name = "controller"

    def __init__(
        self, config: ControllerConfig, intake: Intake, spool: Spool, lamp: Lamp, new_sheet: Callable[[float], None]
    ) -> None:
        """`new_sheet` is told how long to wait before scanning."""
        super().__init__()
        self.config, self._intake, self._spool, self._lamp, self._new_sheet = config, intake, spool, lamp, new_sheet
        self._end: HostLink | None = None
        self._assembler, self._turn = ImageAssembler(), 0
        self._claims: list[Claim] = []
        self._sheet, self._shown, self._up_at = b"", wire.OFF, time.monotonic()

    def wake(self) -> None:
        with suppress(AttributeError, TypeError, *PORT_ERRORS):  # no port, or one that is just being closed
            self._end.interrupt()  # type: ignore[union-attr]

    def step(self) -> None:
        try:
            self._end = self._end or HostLink(str(self.config.port), self.config.baud)
            messages = self._end.exchange()
        except PORT_ERRORS:
            self.close()
            self.report(Fault("controller unplugged", f"Cannot open the desk controller at {self.config.port}"))
            self.rest(REOPEN_S)
            return
        for kind, payload in messages:
            self._receive(self._end.link, kind, payload)
        self._show(self._end.link)
        if self._end.link.up:
            self._up_at = time.monotonic()
            self.report(None)
        elif time.monotonic() - self._up_at > wire.SILENCE_MS / 1000:
            self.report(Fault("controller silent", f"No firmware answers at {self.config.port}"))

    def _receive(self, link: wire.Link, kind: int, payload: bytes) -> None:
        if kind in (wire.UP, wire.DOWN):
            self._forget()
        elif kind in (wire.SHEET, wire.BUTTON, wire.PAPER) and len(payload) == 2:
            self._sheet, self._shown = payload, wire.OFF
            if kind == wire.SHEET:
                self._lamp.clear()
            else:
                self._new_sheet(self.config.paper_delay_s if kind == wire.PAPER else 0)
        elif kind in (wire.IMAGE_BEGIN, wire.IMAGE_CHUNK, wire.IMAGE_END):
            if kind == wire.IMAGE_BEGIN:
                self._turn = self._intake.begin_turn()
                self._claims = self._intake.pending.waiting(HEAD)  # a later one is for the next customer
            try:
                if (image := self._assembler.feed(kind, payload)) is not None:
                    self._store(image)
                    link.send(wire.IMAGE_STORED, crc32(image).to_bytes(4))
                    self._intake.end_turn(self._turn)
            except (ValueError, OSError) as error:  # without IMAGE_STORED, the head sends it again
                log.warning("An image was not taken: %s", error)
                self._intake.end_turn(self._turn, failed=True)

    def _store(self, image: bytes) -> None:
        if not self._intake.has_room():
            raise OSError("The disk is full")
        claims, self._claims = self._claims, []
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
        scan.turn = self._turn
        self._intake.submit(scan)

    def _show(self, link: wire.Link) -> None:
        colour = self._lamp.colour()
        beep = self.config.beep and colour == wire.RED
        if self._sheet and colour != self._shown and link.send(wire.LAMP, self._sheet + bytes([colour, beep])):
            self._shown = colour
        if link.queue and not link.in_flight and self._end:
            self._end.interrupt()  # so that it goes out at once

    def _forget(self) -> None:
        """Sheets may have been changed while nobody was looking."""
        if self._sheet:
            self._lamp.clear()
        self._sheet, self._assembler = b"", ImageAssembler()

    def close(self) -> None:
        end, self._end = self._end, None
        self._forget()
        if end:
            with suppress(*PORT_ERRORS):
                end.link.restart()  # a new boot id puts the lamp out at once
                end.link.poll(b"", 0)
            with suppress(*PORT_ERRORS):
                end.close()
