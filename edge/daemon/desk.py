"""Puts the parts together, starts and stops them, and reports on them."""

import logging
import os
import select
import signal
import threading
import time
from collections.abc import Sequence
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
from edge.config import Config, FolderConfig, HttpConfig
from edge.daemon.controller import HEAD, Controller
from edge.daemon.health import clock_is_set, free_mb, temperature_c
from edge.daemon.jobs import ExaminerProcess
from edge.daemon.judging import Judging
from edge.daemon.lamp import Lamp, colour_of
from edge.daemon.pool import examiners_for
from edge.daemon.requests import Requests
from edge.daemon.results import ResultsFolder
from edge.daemon.upkeep import Upkeep
from edge.errors import DeskFault, InkgateError
from edge.mqtt.uplink import Uplink
from edge.runtime.extras import needs
from edge.runtime.memory import keep_no_large_buffers
from edge.runtime.part import Fault, Part
from edge.runtime.systemd import notify
from edge.store.arrivals import Arrivals
from edge.store.database import Database
from edge.store.documents import Document
from edge.store.files import sole_use
from edge.store.people import People
from firmware_bridge.firmware.wire import AMBER, OFF

if TYPE_CHECKING:
    from edge.http.server import HttpServer

log = logging.getLogger(__name__)

WATCH_S = 2.0  # between looks at the parts; well within the unit's WatchdogSec
STOP_S = 15  # for the parts to end, and as long again for the uplink; within the unit's TimeoutStopSec
UNSEEN_LAMP_S = 1  # how long a colour lasts at a desk that has no lamp


class Desk:
    """A running desk. It is the `Intake` of its sources, and the host of its judging and its HTTP API."""

    def __init__(self, config: Config, examiners: Sequence[ExaminerProcess] = ()) -> None:
        """Open the data folder and make the parts. `examiners` stand in for the usual worker processes."""
        self.config = config
        self.database = Database(config.data)
        if self.database.is_new:
            log.warning("%s is new and empty. If this desk has run before, mount or restore its data", config.data)
        self._people = People(self.database)
        self._arrivals = Arrivals(self.database)
        self._spool = Spool(config.data / "spool")
        self._upkeep = Upkeep(self._people, config)
        self._examiners = examiners or examiners_for(config)
        self.pending = PendingClaims(config.claim_s, self._arrivals)
        self.lamp = Lamp(config.controller.lamp_s if config.controller else UNSEEN_LAMP_S)

        results = ResultsFolder(config.results, self.database) if config.results else None
        self.judging = Judging(self, self._examiners, self._people, self._spool, self._upkeep, results)
        self.devices = self._make_devices()
        self.folder = self._make_hot_folder(config.folder) if config.folder else None
        self.http = self._make_http_server(config.http) if config.http else None
        self.controller = None
        if config.controller:
            self.controller = Controller(config.controller, self, self._spool, self.lamp, self._new_sheet)
        reader = BarcodeReader(config.barcode, self, config.claim_pattern) if config.barcode else None
        candidates = [
            self.judging,
            *self.devices.values(),
            self.folder,
            self.controller,
            reader,
            results,
            self.http,
        ]
        self.parts: list[Part] = [part for part in candidates if part]
        """All but the uplink, which starts before them and stops after them."""

        self._requests = Requests(self, self.devices, self._sources_that_take_claims())
        self.uplink = Uplink(config.mqtt, self.database, self.health, self._requests.handlers) if config.mqtt else None
        self._announced_state: Fault | None = None
        self._announcing = threading.Lock()

    def _make_devices(self) -> dict[str, Device]:
        devices: dict[str, Device] = {}
        if self.config.scanner:
            devices[Scanner.name] = Scanner(self.config.scanner, self, self._spool)
        if self.config.camera:
            devices[Camera.name] = Camera(self.config.camera, self, self._spool)
        return devices

    def _make_hot_folder(self, config: FolderConfig) -> HotFolder:
        # A file for each worker and one to follow. More would keep a customer at the scanner waiting.
        files_at_once = len(self._examiners) + 1
        is_id = partial(_is_id, self._people)
        return HotFolder(config, self, self._arrivals, is_id, self._is_at_desk(config), files_at_once)

    def _make_http_server(self, config: HttpConfig) -> HttpServer:
        with needs("http"):
            from edge.http.server import HttpServer
            from edge.http.source import HttpSource

        return HttpServer(config, HttpSource(self, self._spool, self._people, self._is_at_desk(config)))

    def _is_at_desk(self, source: FolderConfig | HttpConfig) -> bool:
        if source.at_desk is None:
            return not self.devices
        return source.at_desk

    def _sources_that_take_claims(self) -> list[str]:
        sources = list(self.devices)
        if self.folder:
            sources.append(HotFolder.name)
        if self.controller:
            sources.append(HEAD)
        return sources

    # What the sources and the judging ask of the desk

    def has_room(self) -> bool:
        """Whether the data folder's disk has `min_free_mb` free."""
        return free_mb(self.config.data) >= self.config.min_free_mb

    def next_customer(self) -> None:
        """Put the lamp out, unless a scan is under way."""
        if not any(device.order or device.feeding for device in self.devices.values()):
            self.lamp.clear()
            self._lamp_changed()

    def begin_turn(self) -> int:
        """Begin a lamp cycle for a new sheet or stack, and return its id."""
        turn = self.lamp.begin()
        self._lamp_changed()
        return turn

    def is_current_turn(self, turn: int) -> bool:
        """Whether the lamp still speaks of this turn."""
        return self.lamp.is_current(turn)

    def end_turn(self, turn: int, failed: bool = False) -> None:
        """Nothing more comes in this turn. One that `failed` is amber at best."""
        self.lamp.update(turn, colour=AMBER if failed else OFF, end=True)
        self._lamp_changed()

    def submit(self, scan: Scan) -> None:
        """Queue a scan for its verdict. The lamp is busy until the desk has finished with it."""

        def finished(done: bool) -> None:
            self.lamp.update(scan.turn, awaited=-1)
            self._lamp_changed()
            self._wake_http()
            scan.finished(done)

        self.lamp.update(scan.turn, awaited=1)
        self.judging.submit(replace(scan, finished=finished))

    def concluded(self, scan: Scan, document: Document | None) -> None:
        """Pass a committed verdict on to the lamp and the broker."""
        self.lamp.update(scan.turn, colour=colour_of(document))
        self._wake_uplink()

    def pictures_completed(self) -> None:
        """Pass a verdict's pictures on to the console, and to callers who wait for them."""
        self._wake_uplink()
        self._wake_http()

    def _wake_uplink(self) -> None:
        if self.uplink:
            self.uplink.wake()

    def _wake_http(self) -> None:
        if self.http:
            self.http.wake_requests()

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

    # How the desk is doing

    def faults(self) -> list[Fault]:
        """All that is wrong, the gravest first."""
        faults = []
        try:
            self.database.require_in_place()
        except DeskFault as error:
            faults.append(Fault("desk damaged", str(error)))
        if not self.has_room():
            faults.append(Fault("disk full", f"Under {self.config.min_free_mb} MB are free: no sheets are taken in"))
        for part in self.parts:
            fault = part.fault
            if fault:
                faults.append(Fault(fault.state, f"{part.name}: {fault.detail}"))
        if self._upkeep.fault:
            faults.append(self._upkeep.fault)
        return faults

    def state(self) -> Fault:
        """`ready` or the first fault, with the details of all."""
        faults = self.faults()
        if not faults:
            return Fault("ready", "")
        return Fault(faults[0].state, "; ".join(fault.detail for fault in faults))

    def queued(self) -> int:
        """How many single documents have been handed in and not yet judged."""
        return len(self.judging.queue) + len(self.judging.held_back)

    def health(self) -> dict[str, object]:
        """The desk's own fields of the `health` message."""
        in_folder = self.folder.waiting() if self.folder else 0
        return self.judging.measurements.report() | {
            "queue": self.judging.waiting() + in_folder,
            "left_alone": self.folder.left_alone if self.folder else 0,
            "temperature_c": temperature_c(),
            "free_mb": free_mb(self.config.data),
            "time_trusted": clock_is_set(),
        }

    def stuck(self) -> list[str]:
        """The names of the parts that have stopped making progress."""
        return [part.name for part in (*self.parts, self.uplink) if part and part.stuck()]

    def _announce_state(self) -> None:
        """Tell systemd and the broker, if the state has changed."""
        with self._announcing:
            current = self.state()
            if current == self._announced_state:
                return
            self._announced_state = current
            if current.state == "disk full":
                log.error("%s", current.detail)
            text = f"{current.state}: {current.detail}" if current.detail else current.state
            one_line = " ".join(text.split())
            notify(f"STATUS={one_line}")
            if self.uplink:
                self.uplink.set_state(current.state, current.detail)

    # Starting and stopping

    def start(self) -> None:
        """Load the models, take up what was left in the spool, and start all parts."""
        if self.uplink:  # first, so that what waits in the ledger goes out even if a model is broken
            self.uplink.start()
        self.judging.load()
        for scan in self._spool.left_over():
            self.submit(scan)
        for part in self.parts:
            part.on_fault = self._announce_state
            part.start()
        notify("READY=1")
        log.info("Ready: %s", ", ".join(part.name for part in self.parts))

    def watch(self) -> None:
        """Announce the state, and feed systemd's watchdog if every part makes progress. Call it every few seconds."""
        self._announce_state()
        stuck = self.stuck()
        if stuck:
            log.critical("No progress in: %s", ", ".join(stuck))
        else:
            notify("WATCHDOG=1")

    def stop(self) -> None:
        """Stop all parts, the uplink last so that it can publish the last verdicts, and end the workers."""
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
        for examiner in self._examiners:
            examiner.stop()


def _is_id(people: People, name: str) -> bool:
    """Whether a subfolder names somebody. A bare number may be a year, so it must be enrolled exactly."""
    if name.isdigit():
        return bool(people.find(name) or people.account(name))
    return people.has_name_like(name)


def _catch_stop_signals() -> int:
    """Returns a descriptor that becomes readable at SIGTERM or SIGINT. Neither interrupts the program any more."""
    reading_end, writing_end = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(writing_end)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    return reading_end


def run_desk(config: Config, examiners: Sequence[ExaminerProcess] = ()) -> None:
    """Run a desk until SIGTERM or SIGINT. Call it on the main thread."""
    os.umask(0o077)
    keep_no_large_buffers()
    stop_signal = _catch_stop_signals()
    with sole_use(config.data):
        desk = Desk(config, examiners)
        try:
            desk.start()
            is_signalled = False
            while not is_signalled:
                desk.watch()
                readable, _, _ = select.select([stop_signal], [], [], WATCH_S)
                is_signalled = bool(readable)
        finally:
            desk.stop()
