"""What the desk's systemd unit lets it open.

`inkgate doctor` runs outside the unit, so it can open devices and folders that the service cannot.
"""

import os
import pwd
import shutil
import stat
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

UNIT = "inkgate-desk.service"
PROPERTIES = "User,DevicePolicy,DeviceAllow,ProtectSystem,ProtectHome,PrivateTmp,ReadWritePaths,StateDirectory"
STATE_FOLDERS = Path("/var/lib")
DRIVERS = Path("/proc/devices")
ALWAYS_ALLOWED = "char-pts"  # by DevicePolicy=closed


class _HidingSetting(NamedTuple):
    """A setting that hides folders, whatever ReadWritePaths says."""

    name: str
    folders: tuple[str, ...]
    undone_by: str


_HIDING_SETTINGS = [
    _HidingSetting("ProtectHome", ("/home", "/root", "/run/user"), undone_by="ProtectHome=read-only"),
    _HidingSetting("PrivateTmp", ("/tmp", "/var/tmp"), undone_by="PrivateTmp=no"),
]


class Sandbox:
    """The settings of the desk's unit that limit what it may open."""

    def __init__(self, shown: str) -> None:
        """`shown` is the output of `systemctl show`: lines of KEY=VALUE, in which a key may repeat."""
        self._words: dict[str, list[str]] = defaultdict(list)
        for line in shown.splitlines():
            key, _, value = line.partition("=")
            self._words[key] += value.split()

    @classmethod
    def of_this_user(cls) -> Sandbox | None:
        """Return the installed unit's sandbox, or None if there is no unit or it runs as someone else."""
        if not shutil.which("systemctl"):
            return None
        command = ["systemctl", "show", f"--property={PROPERTIES}", UNIT]
        sandbox = cls(subprocess.run(command, capture_output=True, text=True).stdout)
        users = sandbox._words["User"]
        return sandbox if users and pwd.getpwnam(users[0]).pw_uid == os.geteuid() else None

    def missing_lines(self, devices: list[Path], folders: list[Path]) -> Iterator[str]:
        """Yield the lines that the unit lacks for the service to use these. Unplugged devices are passed over."""
        for device in devices:
            if device.exists() and not self._allows_device(device):
                yield f"DeviceAllow={device.resolve()} rw"
        for setting in _HIDING_SETTINGS:
            is_on = self._words[setting.name][-1:] == ["yes"]
            if is_on and any(folder.resolve().is_relative_to(top) for folder in folders for top in setting.folders):
                yield setting.undone_by
        for folder in folders:
            if not self._allows_writing(folder):
                yield f"ReadWritePaths={folder.resolve()}"

    def _allows_device(self, device: Path) -> bool:
        status = device.stat()
        if self._words["DevicePolicy"] != ["closed"] or not stat.S_ISCHR(status.st_mode):
            return True
        names = _driver_names(os.major(status.st_rdev))
        for allowed in [ALWAYS_ALLOWED, *self._words["DeviceAllow"]]:
            if allowed.startswith("/") and Path(allowed).resolve() == device.resolve():
                return True
            if any(fnmatch(f"char-{name}", allowed) for name in names):
                return True
        return False

    def _allows_writing(self, folder: Path) -> bool:
        if self._words["ProtectSystem"] != ["strict"]:
            return True
        writable = [Path(path.lstrip("-+")) for path in self._words["ReadWritePaths"]]
        writable += [STATE_FOLDERS / name for name in self._words["StateDirectory"]]
        return any(folder.resolve().is_relative_to(path.resolve()) for path in writable)


def _driver_names(major: int) -> list[str]:
    """Return the drivers of the character devices with this major number, as DeviceAllow names them."""
    characters = DRIVERS.read_text().partition("\n\n")[0]
    rows = [line.split(maxsplit=1) for line in characters.splitlines()]
    return [name for number, name in rows if number == str(major)]
