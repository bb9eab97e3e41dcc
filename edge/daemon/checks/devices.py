"""Check the scanner, the camera and the serial ports."""

import errno
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from edge.capture.device import DeviceError
from edge.capture.sane_setup import set_up
from edge.capture.scanimage import BUSY, UNPLUGGED, Scanimage
from edge.config import BarcodeConfig, ControllerConfig, ScannerConfig
from edge.daemon.checks.concern import Concern
from edge.errors import InkgateError
from firmware_bridge.host import PORT_ERRORS, HostLink, open_port

ANSWER_S = 5  # for the firmware to answer


def check_scanner(config: ScannerConfig, has_button: bool) -> str:
    """Check that the scanner can do what the config asks, and that something can start a scan."""
    with closing(Scanimage(config.device, config.timeout_s)) as scanimage:
        try:
            setup = set_up(config, scanimage)
        except DeviceError as error:
            if error.fault == BUSY:
                raise Concern(f"{error}. If that is the running desk, all is well.") from error
            if error.fault == UNPLUGGED:
                raise InkgateError(f"{error}. `scanimage -L` lists the names for scanner.device.") from error
            raise InkgateError(f"{error}.") from error
    if setup.feeder and not setup.watched and config.watch_feeder == "sensor" and not has_button:
        raise Concern(
            f"{scanimage.device} has no paper sensor, so only a request starts a scan. Add a [controller] for its "
            "button, or set watch_feeder = true if this model takes no harm from a scan with an empty feeder."
        )
    feed = "feeder" if setup.feeder else "flatbed"
    if setup.watched:
        feed = f"watched {feed}"
    return f"{scanimage.device}, {feed}: {' '.join(setup.arguments)}"


def check_camera(device: Path) -> str:
    """Check that this user may open the camera's device."""
    if not os.access(device, os.R_OK):
        raise InkgateError(f"Cannot open {device}. Plug it in, look in /dev/v4l/by-id, and join the group video.")
    return f"{device} is there"


@contextmanager
def _explaining_port_errors(port: Path) -> Iterator[None]:
    try:
        yield
    except PORT_ERRORS as error:
        code = getattr(error, "errno", None)
        if code == errno.EAGAIN:
            raise Concern(f"{port} is in use. If that is the running desk, all is well.") from error
        fix = "Add this user to the group dialout" if code == errno.EACCES else "Plug it in; see /dev/serial/by-id"
        raise InkgateError(f"Cannot open {port}. {fix}.") from error


def check_controller(config: ControllerConfig) -> str:
    """Check that the controller's port opens, and that the firmware answers."""
    with _explaining_port_errors(config.port), closing(HostLink(str(config.port), config.baud)) as host:
        deadline = time.monotonic() + ANSWER_S
        while not host.link.up and time.monotonic() < deadline:
            host.exchange()
        if not host.link.up:
            raise InkgateError(f"No firmware answers at {config.port}. Copy it to the Pico: see docs/controller.md.")
    return "The firmware answers"


def check_barcode_reader(config: BarcodeConfig) -> str:
    """Check that the reader's port opens."""
    with _explaining_port_errors(config.port):
        open_port(str(config.port), config.baud, timeout_s=0).close()
    return f"{config.port} opens"
