"""Check the clock, the folders that the config names, and what the service may open."""

import os
from pathlib import Path

from edge.config import Config
from edge.daemon.checks.concern import Concern
from edge.daemon.health import clock_is_set
from edge.daemon.sandbox import UNIT, Sandbox
from edge.errors import InkgateError


def _require_folder(path: Path) -> None:
    if not path.is_dir():
        raise Concern(f"{path} does not exist. The desk creates it if it may; otherwise create or mount it.")


def _has_full_access(folder: Path) -> bool:
    return os.access(folder, os.R_OK | os.W_OK | os.X_OK)


def check_clock() -> str:
    """Check that the clock is synchronised."""
    if not clock_is_set():
        raise Concern("Not synchronised, so verdicts say time_trusted: false. Run: timedatectl set-ntp true")
    return "Synchronised"


def check_hot_folder(path: Path) -> str:
    """Check that this user can take files out of the hot folder and its subfolders."""
    _require_folder(path)
    folders = [path]
    if os.access(path, os.R_OK):
        folders += [entry for entry in path.iterdir() if entry.is_dir()]
    for folder in folders:
        if not _has_full_access(folder):
            raise InkgateError(f"This user cannot take files out of {folder}. Run: setfacl -Rm u:inkgate:rwX {path}")
    return f"{path} is readable and writable"


def check_results_folder(path: Path) -> str:
    """Check that this user can write to the results folder."""
    _require_folder(path)
    if not _has_full_access(path):
        raise InkgateError(f"This user cannot write to {path}. Run: setfacl -m u:inkgate:rwx {path}")
    return f"{path} is writable"


def check_sandbox(sandbox: Sandbox, config: Config) -> str:
    """Check that the service's unit allows the ports and folders that the config names."""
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
