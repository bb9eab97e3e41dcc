"""A SANE config folder that loads one backend, and keeps it from searching the network for a scanner on USB."""

import os
from pathlib import Path

from edge.capture.sane_names import backend_of, is_on_usb

SYSTEM_FOLDER = "/etc/sane.d"
# These backends send a broadcast, and wait for answers, each time that they list their scanners or open the first.
WITH_AUTODISCOVERY = ("epson2", "epsonds", "kodakaio", "magicolor")


def write_sane_folder(folder: Path, device: str) -> str:
    """Fill the empty `folder` for `device`, and return the value for SANE_CONFIG_DIR."""
    backend = backend_of(device)
    (folder / "dll.d").mkdir()
    (folder / "dll.conf").write_text(f"{backend}\n")
    settings = folder / f"{backend}.conf"
    if backend == "airscan" and is_on_usb(device):
        settings.write_text("[options]\nws-discovery = off\n")  # it finds ipp-usb through Avahi
    elif device == backend or is_on_usb(device):
        if backend == "pixma":
            settings.write_text("networking=no\n")
        elif backend in WITH_AUTODISCOVERY:
            lines = _own_settings(settings.name).splitlines(keepends=True)
            settings.write_bytes(b"".join(line for line in lines if b"autodiscovery" not in line))
    # A trailing colon adds SANE's own folders, which hold every other setting.
    return f"{folder}:{os.environ.get('SANE_CONFIG_DIR', '')}"


def _own_settings(file_name: str) -> bytes:
    """Return the backend's settings that SANE would otherwise read."""
    for folder in [*os.environ.get("SANE_CONFIG_DIR", "").split(":"), SYSTEM_FOLDER]:
        path = Path(folder, file_name)
        if folder and path.is_file():
            return path.read_bytes()
    return b"usb\n"
