"""SANE, through its `scanimage` program, so that a driver that hangs can be killed."""

import os
import re
import select
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from edge.capture.device import DeviceError
from edge.capture.sane_folder import write_sane_folder
from edge.capture.sane_names import is_on_usb, may_be, usb_scanners
from edge.runtime.part import Fault

FAULTS = {
    3: Fault("scanner busy", "Another program is using the scanner"),
    6: Fault("jammed", "Clear the paper path, then scan the sheet again"),
    7: Fault("no paper", "The feeder is empty"),
    8: Fault("cover open", "Close the scanner's cover"),
    11: Fault("scanner denied", "This user may not open the scanner: add it to the group scanner"),
}
NO_PAPER, UNPLUGGED, HUNG, FAILED = FAULTS[7].state, "unplugged", "scanner hung", "scanner error"
# Name, allowed values, current value, and a flag such as [hardware]. Values may hold brackets themselves.
OPTION = re.compile(r"^ {4}--?([\w-]+)(?:\[=\S+\])? (?:(.*?) )??\[(.*?)\]((?: \[[\w-]+\])*)$", re.MULTILINE)


class Option(NamedTuple):
    allowed: str
    value: str
    flags: str = ""

    @property
    def active(self) -> bool:
        return self.value != "inactive" and "[inactive]" not in self.flags

    @property
    def settable(self) -> bool:
        return self.active and "[read-only]" not in self.flags and "[hardware]" not in self.flags

    def choice(self, pattern: str) -> str | None:
        return next((choice for choice in self.allowed.split("|") if re.search(pattern, choice, re.I)), None)

    def capped(self, wanted: float) -> float:
        most = re.search(r"\.\.([\d.]+)mm", self.allowed)
        return min(wanted, float(most[1])) if most else float(self.value)


def parse_options(listing: str) -> dict[str, Option]:
    """From the output of `scanimage -A`, by name without dashes."""
    return {name: Option(allowed, value, flags) for name, allowed, value, flags in OPTION.findall(listing)}


def argument(name: str, value: object) -> list[str]:
    text = ("yes" if value else "no") if isinstance(value, bool) else str(value)
    return [f"-{name}", text] if len(name) == 1 else [f"--{name}={text}"]


class Scanimage:
    """`device` is a SANE name, or a backend's alone. `waiting` is called often, and may raise DeviceError."""

    def __init__(self, device: str, timeout_s: float, waiting: Callable[[], None] = lambda: None) -> None:
        self.wanted, self._timeout_s, self._waiting = device, timeout_s, waiting
        self.device = device
        self._settings = tempfile.TemporaryDirectory(prefix="inkgate-sane-")
        self._config_path = write_sane_folder(Path(self._settings.name), device)

    def close(self) -> None:
        self._settings.cleanup()

    def find_again(self) -> bool:
        """Look for the scanner, whose name may change when it is plugged in anew. True if it has a new name."""
        alike = [name for name in self._lines(["--formatted-device-list=%d%n"]) if may_be(self.wanted, name)]
        # A machine on the network never stands in for one that was on this desk.
        on_usb = usb_scanners(alike)
        candidates = on_usb if on_usb or is_on_usb(self.device) else alike
        if not candidates or self.device in candidates:
            return False
        self.device = candidates[0]
        return True

    def options(self, arguments: Sequence[str] = ()) -> dict[str, Option]:
        """What the scanner offers once `arguments` are set."""
        return parse_options("\n".join(self._lines(["-d", self.device, *arguments, "-A"])))

    def scan(self, arguments: Sequence[str], folder: Path, most: int) -> Iterator[Path]:
        """Each page as soon as its file is complete. TIFF, because compressing would hold up a Pi's feeder."""
        batch = ["--format=tiff", "--batch=%d.tiff", f"--batch-count={most}", "--batch-print"]
        count = 0

        def complete() -> Iterator[Path]:
            """Files count, not what is printed: a page gets its name only when it is whole."""
            nonlocal count
            while (page := folder / f"{count + 1}.tiff").exists():
                count += 1
                yield page

        try:
            for _ in self._lines(["-d", self.device, *batch, *arguments], folder):
                yield from complete()
        except DeviceError:
            yield from complete()
            raise

    def _lines(self, arguments: Sequence[str], folder: Path | None = None) -> Iterator[str]:
        if not shutil.which("scanimage"):
            raise DeviceError(FAILED, "scanimage is not installed: apt install sane-utils")
        with (
            os.fdopen(os.memfd_create("stderr"), "w+", errors="replace") as said,
            subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", "scanimage", *arguments],  # an orphan would go on feeding paper
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=said,
                cwd=folder,
                env=os.environ | {"SANE_CONFIG_DIR": self._config_path, "LC_ALL": "C"},
                process_group=0,
            ) as process,
        ):
            try:
                yield from self._read(process)
            finally:
                _end(process)
            said.seek(0)
            if process.returncode:
                raise DeviceError(*_fault(process.returncode, said.read()))

    def _read(self, process: subprocess.Popen[bytes]) -> Iterator[str]:
        assert process.stdout
        poller, rest, deadline = select.poll(), b"", time.monotonic() + self._timeout_s
        poller.register(process.stdout, select.POLLIN)
        while time.monotonic() < deadline:
            self._waiting()
            if not poller.poll(250):
                continue
            if not (data := os.read(process.stdout.fileno(), 1 << 16)):
                with suppress(subprocess.TimeoutExpired):
                    process.wait(10)
                    return
                break
            *lines, rest = (rest + data).split(b"\n")
            for line in lines:
                yield line.decode(errors="replace")
                deadline = time.monotonic() + self._timeout_s
        raise DeviceError(HUNG, f"The driver was silent for {self._timeout_s:g} s and was stopped")


def _end(process: subprocess.Popen[bytes]) -> None:
    """Asked first, scanimage cancels the scan and leaves the scanner usable."""
    if process.poll() is None:
        process.terminate()
        try:
            process.wait(2)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, 9)


def _fault(code: int, said: str) -> Fault:
    complaints = [line for line in said.splitlines() if line.startswith("scanimage:") and "rounded" not in line]
    last = complaints[-1] if complaints else f"scanimage ended with code {code}"
    if "open of device" not in last:
        return FAULTS.get(code, Fault(FAILED, last))
    if "denied" in last or "busy" in last:
        return FAULTS[11 if "denied" in last else 3]
    return Fault(UNPLUGGED, "The scanner is not found: check its power and cable")
