"""Checks of everything that a desk depends on. Each says what it found or, by raising, how to fix it."""

import errno
import os
import shutil
import sqlite3
import ssl
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from edge.capture.device import DeviceError
from edge.capture.sane_setup import set_up
from edge.capture.scanimage import UNPLUGGED, Scanimage
from edge.config import Config, ControllerConfig, HttpConfig, ScannerConfig
from edge.daemon.health import clock_is_set, free_mb
from edge.daemon.sandbox import UNIT, Sandbox
from edge.errors import InkgateError
from edge.mqtt.probe import round_trip
from edge.mqtt.sealing import ConsoleKey
from edge.mqtt.settings import MqttSettings
from edge.runtime.extras import needs
from edge.store.database import Database
from edge.store.forms import Forms
from edge.store.people import People
from firmware_bridge.host import PORT_ERRORS, HostLink, open_port

RENEW_DAYS = 30
ANSWER_S = 5


MOST_LISTED = 20


class CheckResult(NamedTuple):
    check: str
    result: Literal["ok", "warn", "FAIL"]
    detail: str


class Concern(InkgateError):
    """The desk works, but somebody should look."""


def _disk(config: Config) -> str:
    with closing(Database(config.data)) as database:
        if report := database.damage():
            raise InkgateError(f"{database.path} is damaged ({report}). Replace the card and run `inkgate restore`.")
        people = len(People(database).all())
    free = free_mb(config.data)
    if free < config.min_free_mb:
        raise InkgateError(
            f"Only {free} MB are free, so intake has stopped. Clear {config.data}/scans, or other files."
        )
    if config.data.stat().st_mode & 0o077:
        raise InkgateError(f"Other users may enter {config.data}. Run: chmod 700 {config.data}")
    if not people:
        raise Concern(f"{free} MB are free, but nobody is enrolled. Use `inkgate enroll`, or the console in a fleet.")
    return f"{free} MB free, {people} enrolled"


def _clock() -> str:
    if not clock_is_set():
        raise Concern("Not synchronised, so verdicts say time_trusted: false. Run: timedatectl set-ntp true")
    return "Synchronised"


def _models(config: Config) -> str:
    try:
        from edge.api import Inkgate
        from edge.document.soundness import check_models
        from edge.inference import SHIPPED, shipped

        check_models()
        for model in SHIPPED.glob("*.onnx"):
            shipped(model.stem)
        with Inkgate(config.data) as desk:
            return ", ".join(f"{kind} {desk.judge(kind).version()}" for kind in config.kinds())
    except InkgateError:
        raise
    except Exception as error:  # onnxruntime's errors have no common base
        raise InkgateError(f"Cannot load them ({error}). Install Inkgate again, on a 64-bit system.") from error


def _references(config: Config) -> str:
    from edge.api import Inkgate

    with Inkgate(config.data) as desk:
        unusable = desk.judge("signature").gallery.unusable()
    if unusable:
        listed = ", ".join(f"{digest[:12]} of {name}" for name, digest in unusable[:MOST_LISTED])
        raise Concern(
            f"Not signatures, and so not used ({len(unusable)} in all): {listed}. "
            "See each with `inkgate people show NAME --out OUT.png`, remove it, and enrol the person again."
        )
    return "Every signature reference is handwriting"


def _calibration(config: Config) -> str:
    from edge.api import Inkgate

    with Inkgate(config.data) as desk:
        calibrations = desk.records.signature_judge.scorer.calibrations
        if calibrations.has_lapsed():
            raise Concern(
                "This site's calibration was made for the signature models of another release, and is not used. "
                "Run `inkgate calibrate LIST.csv` again, or `inkgate calibrate --undo` to stay with the shipped odds."
            )
        return "The site's own" if calibrations.current() else "As shipped"


def _folder(path: Path) -> str:
    if not path.is_dir():
        raise Concern(f"{path} does not exist. The desk creates it if it may; otherwise create or mount it.")
    for folder in (path, *filter(Path.is_dir, path.iterdir() if os.access(path, os.R_OK) else ())):
        if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
            raise InkgateError(f"This user cannot take files out of {folder}. Run: setfacl -Rm u:inkgate:rwX {path}")
    return f"{path} is readable and writable"


def _results(path: Path) -> str:
    if not path.is_dir():
        raise Concern(f"{path} does not exist. The desk creates it if it may; otherwise create or mount it.")
    if not os.access(path, os.R_OK | os.W_OK | os.X_OK):
        raise InkgateError(f"This user cannot write to {path}. Run: setfacl -m u:inkgate:rwx {path}")
    return f"{path} is writable"


def _forms_to_split_at(data: Path) -> str:
    with closing(Database(data)) as database:
        forms = Forms(database).all()
    if not forms:
        raise InkgateError('split = "form" finds no documents while no form is taught. Run: inkgate forms add')
    return f"Batches are split at the first page of {', '.join(form.name for form in forms[:MOST_LISTED])}"


def _scanner(config: ScannerConfig, has_button: bool) -> str:
    with closing(Scanimage(config.device, config.timeout_s)) as scanimage:
        try:
            setup = set_up(config, scanimage)
        except DeviceError as error:
            if error.fault.state == "scanner busy":
                raise Concern(f"{error}. If that is the running desk, all is well.") from error
            hint = " `scanimage -L` lists the names for scanner.device." * (error.fault.state == UNPLUGGED)
            raise InkgateError(f"{error}.{hint}") from error
    if setup.feeder and not setup.watched and config.watch_feeder == "sensor" and not has_button:
        raise Concern(
            f"{scanimage.device} has no paper sensor, so only a request starts a scan. Add a [controller] for its "
            "button, or set watch_feeder = true if this model takes no harm from a scan with an empty feeder."
        )
    feed = "watched feeder" if setup.watched else "feeder" if setup.feeder else "flatbed"
    return f"{scanimage.device}, {feed}: {' '.join(setup.arguments)}"


def _camera(device: Path) -> str:
    if not os.access(device, os.R_OK):
        raise InkgateError(f"Cannot open {device}. Plug it in, look in /dev/v4l/by-id, and join the group video.")
    return f"{device} is there"


def _serial(port: Path, attempt: Callable[[], str]) -> str:
    try:
        return attempt()
    except PORT_ERRORS as error:
        code = getattr(error, "errno", None)
        if code == errno.EAGAIN:
            raise Concern(f"{port} is in use. If that is the running desk, all is well.") from error
        fix = "Add this user to the group dialout" if code == errno.EACCES else "Plug it in; see /dev/serial/by-id"
        raise InkgateError(f"Cannot open {port}. {fix}.") from error


def _controller(config: ControllerConfig) -> str:
    with closing(HostLink(str(config.port), config.baud)) as end:
        deadline = time.monotonic() + ANSWER_S
        while not end.link.up and time.monotonic() < deadline:
            end.exchange()
        if not end.link.up:
            raise InkgateError(f"No firmware answers at {config.port}. Copy it to the Pico: see docs/controller.md.")
    return "The firmware answers"


def _reader(port: Path, baud: int) -> str:
    open_port(str(port), baud, 0).close()
    return f"{port} opens"


def _sandbox(sandbox: Sandbox, config: Config) -> str:
    devices = [table.port for table in (config.controller, config.barcode) if table]
    if config.camera:
        devices.append(config.camera.device)
    folders = [config.data]
    if config.folder:
        folders.append(config.folder.path)
    if config.results:
        folders.append(config.results)
    if lines := list(sandbox.missing_lines(devices, folders)):
        raise InkgateError(
            f"The service may not open all that the config names. Run `systemctl edit {UNIT}` and add, "
            f"under [Service]: {'; '.join(lines)}"
        )
    return "The service may open the ports and folders that the config names"


def _certificates(settings: MqttSettings) -> str:
    settings.tls_context()
    if settings.key and settings.key.stat().st_mode & 0o007:
        raise InkgateError(f"Everybody may read {settings.key}. Run: chmod o= {settings.key}")
    if not shutil.which("openssl"):
        raise Concern("Cannot read their dates. Run: apt install openssl")
    days = []
    for file in filter(None, (settings.ca, settings.certificate)):
        dates = subprocess.run(["openssl", "x509", "-noout", "-dates", "-in", file], capture_output=True, text=True)
        if dates.returncode:
            raise InkgateError(f"{file} is not a certificate in PEM form. Copy the bundle again.")
        start, end = (ssl.cert_time_to_seconds(line.partition("=")[2]) for line in dates.stdout.splitlines())
        if not start <= time.time() <= end:
            raise InkgateError(f"{file} is not valid now. Set the clock, or get a new bundle from `inkgate fleet`.")
        days.append(int((end - time.time()) / 86400))
        if days[-1] < RENEW_DAYS:
            raise Concern(f"{file} expires in {days[-1]} days. Get a new bundle from `inkgate fleet`.")
    return f"Valid for {min(days)} more days" if days else "The system's authorities are trusted"


def _console_key(path: Path) -> str:
    if not os.path.lexists(path):
        raise Concern(f"{path} does not exist yet. The console makes it; desk and console must name the same file.")
    ConsoleKey(path).read()
    return f"{path} is readable"


def _http(config: HttpConfig) -> str:
    with needs("http"):
        from edge.http.guard import Guard
        from edge.http.routes import router
        from edge.runtime.web import server_config

    server_config(Guard(router, config), config.certificate, config.key)
    return f"The token can be read. It serves {config.host}:{config.port}{' with TLS' if config.certificate else ''}"


def _broker(settings: MqttSettings | None) -> str:
    if not settings:
        raise Concern("None is configured, so verdicts stay in the ledger. Add [mqtt] to publish them.")
    return f"A message came back from {settings.host} in {round_trip(settings) * 1000:.0f} ms"


def _checks(config: Config) -> Iterator[tuple[str, Callable[[], str]]]:
    yield "disk", partial(_disk, config)
    yield "clock", _clock
    yield "models", partial(_models, config)
    yield "references", partial(_references, config)
    yield "calibration", partial(_calibration, config)
    if config.folder:
        yield "folder", partial(_folder, config.folder.path)
    if config.results:
        yield "results", partial(_results, config.results)
    if any(source and source.split == "form" for source in (config.folder, config.scanner)):
        yield "split", partial(_forms_to_split_at, config.data)
    if config.scanner:
        yield "scanner", partial(_scanner, config.scanner, has_button=bool(config.controller))
    if config.camera:
        yield "camera", partial(_camera, config.camera.device)
    if config.controller:
        yield "controller", partial(_serial, config.controller.port, partial(_controller, config.controller))
    if reader := config.barcode:
        yield "barcode", partial(_serial, reader.port, partial(_reader, reader.port, reader.baud))
    if config.http:
        yield "http", partial(_http, config.http)
    if sandbox := Sandbox.of_this_user():
        yield "sandbox", partial(_sandbox, sandbox, config)
    if config.mqtt and config.mqtt.tls:
        yield "certificates", partial(_certificates, config.mqtt)
    if config.mqtt and (key_file := config.mqtt.key_file()) and (config.mqtt.fleet or os.path.lexists(key_file)):
        yield "console key", partial(_console_key, key_file)
    yield "broker", partial(_broker, config.mqtt)


def examine_desk(config: Config) -> Iterator[CheckResult]:
    for name, check in _checks(config):
        try:
            yield CheckResult(name, "ok", check())
        except (InkgateError, OSError, sqlite3.Error) as error:
            yield CheckResult(name, "warn" if isinstance(error, Concern) else "FAIL", str(error))
