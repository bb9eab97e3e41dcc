"""Puts the parts together, starts and stops them, and reports on them."""

import logging
import os
import select
import signal
import threading
import time
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from edge.capture.barcode import BarcodeReader
from edge.capture.camera import Camera
from edge.capture.claims import PendingClaims
from edge.capture.device import Device, Order
from edge.capture.folder import HotFolder
from edge.capture.sane import Scanner
from edge.capture.scan import Scan
from edge.capture.spool import Spool
from edge.config import Config, HttpConfig
from edge.daemon.controller import HEAD, Controller
from edge.daemon.health import Measurements, clock_is_set, free_mb, temperature_c
from edge.daemon.history import History
from edge.daemon.jobs import ExaminerProcess, start_examiner
from edge.daemon.judging import PATIENCE_S, Judging
from edge.daemon.lamp import Lamp, colour_of
from edge.daemon.requests import Requests
from edge.daemon.results import ResultsFolder
from edge.daemon.upkeep import Upkeep
from edge.errors import DeskFault, InkgateError
from edge.mqtt.uplink import Uplink
from edge.runtime.extras import needs
from edge.runtime.part import Fault, Part
from edge.runtime.systemd import notify
from edge.runtime.worker import Worker
from edge.store.arrivals import Arrivals
from edge.store.database import Database
from edge.store.documents import Document
from edge.store.files import sole_use
from edge.store.people import People
from edge.store.scans import Scans
from edge.store.seen import Seen
from firmware_bridge.firmware.wire import AMBER, OFF

if TYPE_CHECKING:
    from edge.http.server import HttpServer

log = logging.getLogger(__name__)

WATCH_S = 2.0
STOP_S = 15


def _is_id(people: People, name: str) -> bool:
    """Whether a subfolder names somebody. A bare number may be a year, so it must be enrolled exactly."""
    if name.isdigit():
        return bool(people.find(name) or people.account(name))
    return people.has_name_like(name)


class Desk:
    """It is the `Intake` of its sources."""

    def __init__(self, config: Config, examiner: ExaminerProcess | None = None) -> None:
        self.config = config
        self.database = Database(config.data)
        if self.database.is_new:
            log.warning("%s is new and empty. If this desk has run before, mount or restore its data", config.data)
        arrivals = Arrivals(self.database)
        self.pending = PendingClaims(config.claim_s, arrivals)
        self.lamp = Lamp(config.controller.lamp_s if config.controller else 1)
        self._examiner = examiner or Worker(partial(start_examiner, config), PATIENCE_S)
        self._spool, self._measurements, people = Spool(config.data / "spool"), Measurements(), People(self.database)
        self._upkeep = Upkeep(people, config)
        results = ResultsFolder(config.results, self.database) if config.results else None
        self.judging = Judging(
            self._examiner,
            people.ledger,
            History(Scans(people), people.ledger),
            Seen(people),
            self._upkeep,
            self._measurements,
            self.has_room,
            self._concluded,
            self._spool,
            results,
        )

        self.devices: dict[str, Device] = {}
        if config.scanner:
            self.devices[Scanner.name] = Scanner(config.scanner, self, self._spool)
        if config.camera:
            self.devices[Camera.name] = Camera(config.camera, self, self._spool)
        self.folder = self.controller = None
        if config.folder:
            at_desk = not self.devices if config.folder.at_desk is None else config.folder.at_desk
            self.folder = HotFolder(config.folder, self, arrivals, partial(_is_id, people), at_desk)
        if config.controller:
            self.controller = Controller(config.controller, self, self._spool, self.lamp, self._new_sheet)
        reader = config.barcode and BarcodeReader(config.barcode, self, config.claim_pattern)
        self.parts: list[Part] = [
            part
            for part in (self.judging, *self.devices.values(), self.folder, self.controller, reader, results)
            if part
        ]

        self.http = self._http_server(config.http, people) if config.http else None
        if self.http:
            self.parts.append(self.http)

        sources = [*self.devices, *[HotFolder.name] * bool(self.folder), *[HEAD] * bool(self.controller)]
        self._requests = Requests(self, self.devices, sources)
        self.uplink = config.mqtt and Uplink(config.mqtt, self.database, self.health, self._requests.handlers)
        self._announced, self._announcing = Fault("", ""), threading.Lock()

    def _http_server(self, config: HttpConfig, people: People) -> HttpServer:
        with needs("http"):
            from edge.http.server import HttpServer
            from edge.http.source import HttpSource

        at_desk = not self.devices if config.at_desk is None else config.at_desk
        return HttpServer(config, HttpSource(self, self._spool, people, at_desk))

    def has_room(self) -> bool:
        return free_mb(self.config.data) >= self.config.min_free_mb

    def next_customer(self) -> None:
        if not any(device.order or device.feeding for device in self.devices.values()):
            self.lamp.clear()
            self._lamp_changed()

    def begin_turn(self) -> int:
        turn = self.lamp.begin()
        self._lamp_changed()
        return turn

    def is_current_turn(self, turn: int) -> bool:
        return self.lamp.is_current(turn)

    def end_turn(self, turn: int, failed: bool = False) -> None:
        self.lamp.update(turn, colour=AMBER if failed else OFF, end=True)
        self._lamp_changed()

    def submit(self, scan: Scan) -> None:
        def finished(done: bool) -> None:
            self.lamp.update(scan.turn, awaited=-1)
            self._lamp_changed()
            scan.finished(done)

        self.lamp.update(scan.turn, awaited=1)
        self.judging.submit(replace(scan, finished=finished))

    def _concluded(self, scan: Scan, document: Document | None) -> None:
        self.lamp.update(scan.turn, colour=colour_of(document))
        if self.uplink:
            self.uplink.wake()

    def _lamp_changed(self) -> None:
        if self.controller:
            self.controller.wake()

    def _new_sheet(self, delay_s: float) -> None:
        """The button was pressed, or paper was laid down."""
        device = next(iter(self.devices.values()), None)
        if not device:
            self.lamp.clear()
            return
        try:
            device.request(Order(delay_s=delay_s))
        except InkgateError as refusal:
            log.info("No scan was started: %s", refusal)

    def faults(self) -> list[Fault]:
        faults = [part.fault._replace(detail=f"{part.name}: {part.fault.detail}") for part in self.parts if part.fault]
        if not self.has_room():
            faults.insert(0, Fault("disk full", f"Under {self.config.min_free_mb} MB are free: no sheets are taken in"))
        try:
            self.database.require_in_place()
        except DeskFault as error:
            faults.insert(0, Fault("desk damaged", str(error)))
        if self._upkeep.fault:
            faults.append(self._upkeep.fault)
        return faults

    def state(self) -> Fault:
        """`ready` or the first fault, with the details of all."""
        faults = self.faults()
        return Fault(faults[0].state if faults else "ready", "; ".join(fault.detail for fault in faults))

    def queued(self) -> int:
        return len(self.judging.queue) + len(self.judging.held_back)

    def health(self) -> dict[str, object]:
        in_folder = self.folder.waiting() if self.folder else 0
        return self._measurements.report() | {
            "queue": self.judging.waiting() + in_folder,
            "left_alone": self.folder.left_alone if self.folder else 0,
            "temperature_c": temperature_c(),
            "free_mb": free_mb(self.config.data),
            "time_trusted": clock_is_set(),
        }

    def _announce(self) -> None:
        with self._announcing:
            state = self.state()
            if state != self._announced:
                if state.state == "disk full":
                    log.error("%s", state.detail)
                self._announced = state
                notify(f"STATUS={' '.join(': '.join(filter(None, state)).split())}")
                if self.uplink:
                    self.uplink.set_state(*state)

    def stuck(self) -> list[str]:
        return [part.name for part in (*self.parts, self.uplink) if part and part.stuck()]

    def start(self) -> None:
        if self.uplink:  # first, so that what waits in the ledger goes out even if a model is broken
            self.uplink.start()
        self.judging.load()
        for scan in self._spool.left_over():
            self.submit(scan)
        for part in self.parts:
            part.on_fault = self._announce
            part.start()
        notify("READY=1")
        log.info("Ready: %s", ", ".join(part.name for part in self.parts))

    def watch(self) -> None:
        """The watchdog is fed only while every part makes progress."""
        self._announce()
        if stuck := self.stuck():
            log.critical("No progress in: %s", ", ".join(stuck))
        else:
            notify("WATCHDOG=1")

    def stop(self) -> None:
        notify("STOPPING=1")
        for part in self.parts:
            part.stop()
        deadline = time.monotonic() + STOP_S
        for part in self.parts:
            part.join(deadline - time.monotonic())
        self._requests.cancel()
        if self.uplink:
            self.uplink.stop()
            self.uplink.join(STOP_S)
        self._examiner.stop()


def run_desk(config: Config, examiner: ExaminerProcess | None = None) -> None:
    """Until SIGTERM or SIGINT. Call it on the main thread."""
    os.umask(0o077)
    signalled, bell = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(bell)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    with sole_use(config.data):
        desk = Desk(config, examiner)
        try:
            desk.start()
            desk.watch()
            while not select.select([signalled], [], [], WATCH_S)[0]:
                desk.watch()
        finally:
            desk.stop()
