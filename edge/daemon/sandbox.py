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

UNIT = "inkgate-desk.service"
PROPERTIES = "User,DevicePolicy,DeviceAllow,ProtectSystem,ProtectHome,PrivateTmp,ReadWritePaths,StateDirectory"
STATE_FOLDERS = Path("/var/lib")
# Settings that hide these folders whatever ReadWritePaths says, and the line that shows them again.
HIDING = [
    ("ProtectHome", ("/home", "/root", "/run/user"), "ProtectHome=read-only"),
    ("PrivateTmp", ("/tmp", "/var/tmp"), "PrivateTmp=no"),
]
DRIVERS = Path("/proc/devices")
ALWAYS_ALLOWED = "char-pts"  # by DevicePolicy=closed


class Sandbox:
    """`shown` is the output of `systemctl show`: lines of KEY=VALUE, in which a key may repeat."""

    def __init__(self, shown: str) -> None:
        self._words: dict[str, list[str]] = defaultdict(list)
        for line in shown.splitlines():
            key, _, value = line.partition("=")
            self._words[key] += value.split()

    @classmethod
    def of_this_user(cls) -> Sandbox | None:
        """The installed unit's, or None if there is none or it runs as someone else."""
        if not shutil.which("systemctl"):
            return None
        command = ["systemctl", "show", f"--property={PROPERTIES}", UNIT]
        sandbox = cls(subprocess.run(command, capture_output=True, text=True).stdout)
        users = sandbox._words["User"]
        return sandbox if users and pwd.getpwnam(users[0]).pw_uid == os.geteuid() else None

    def missing_lines(self, devices: list[Path], folders: list[Path]) -> Iterator[str]:
        """What the unit must also say for the service to use these. A device that is not plugged in is passed over."""
        for device in devices:
            if device.exists() and not self._allows_device(device):
                yield f"DeviceAllow={device.resolve()} rw"
        for setting, hidden, line in HIDING:
            is_needed = any(folder.resolve().is_relative_to(top) for folder in folders for top in hidden)
            if is_needed and self._words[setting][-1:] == ["yes"]:
                yield line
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
    """Of the character devices with this major number, as DeviceAllow knows them."""
    characters = DRIVERS.read_text().partition("\n\n")[0]
    rows = [line.split(maxsplit=1) for line in characters.splitlines()]
    return [name for number, name in rows if number == str(major)]
