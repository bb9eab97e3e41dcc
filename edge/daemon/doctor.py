"""Run the checks that apply to a desk's config, for `inkgate doctor`."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal, NamedTuple

from edge.config import Config
from edge.daemon.checks import data, devices, network, system
from edge.daemon.checks.concern import Concern
from edge.daemon.sandbox import Sandbox
from edge.errors import InkgateError


class CheckResult(NamedTuple):
    """One line of the doctor's report."""

    check: str
    result: Literal["ok", "warn", "FAIL"]
    detail: str
    """What was found or, if something is wrong, how to fix it."""


def _checks(config: Config) -> dict[str, Callable[[], str]]:
    """Return the checks that apply, by name and in the order of the report."""
    checks: dict[str, Callable[[], str]] = {
        "disk": partial(data.check_disk, config),
        "clock": system.check_clock,
        "models": partial(data.check_shipped_models, config),
        "references": partial(data.check_references, config),
        "calibration": partial(data.check_calibration, config),
    }
    if config.folder:
        checks["folder"] = partial(system.check_hot_folder, config.folder.path)
    if config.results:
        checks["results"] = partial(system.check_results_folder, config.results)
    if any(source and source.split == "form" for source in (config.folder, config.scanner)):
        checks["split"] = partial(data.check_forms_to_split_at, config.data)
    if config.scanner:
        checks["scanner"] = partial(devices.check_scanner, config.scanner, has_button=bool(config.controller))
    if config.camera:
        checks["camera"] = partial(devices.check_camera, config.camera.device)
    if config.controller:
        checks["controller"] = partial(devices.check_controller, config.controller)
    if config.barcode:
        checks["barcode"] = partial(devices.check_barcode_reader, config.barcode)
    if config.http:
        checks["http"] = partial(network.check_http, config.http)
    if sandbox := Sandbox.of_this_user():
        checks["sandbox"] = partial(system.check_sandbox, sandbox, config)
    if config.mqtt:
        if config.mqtt.tls:
            checks["certificates"] = partial(network.check_certificates, config.mqtt)
        key_file = config.mqtt.key_file()
        if key_file and (config.mqtt.fleet or os.path.lexists(key_file)):
            checks["console key"] = partial(network.check_console_key, key_file)
    checks["broker"] = partial(network.check_broker, config.mqtt)
    return checks


def examine_desk(config: Config) -> Iterator[CheckResult]:
    """Run each check in turn, and yield its result. One that fails does not stop the others."""
    for name, check in _checks(config).items():
        try:
            yield CheckResult(name, "ok", check())
        except Concern as concern:
            yield CheckResult(name, "warn", str(concern))
        except (InkgateError, OSError, sqlite3.Error) as error:
            yield CheckResult(name, "FAIL", str(error))
