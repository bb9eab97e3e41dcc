"""Use SANE through its `scanimage` program, so that a driver that hangs can be killed."""

import os
import re
import select
import shutil
import signal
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

BUSY = Fault("scanner busy", "Another program is using the scanner")
JAMMED = Fault("jammed", "Clear the paper path, then scan the sheet again")
NO_PAPER = Fault("no paper", "The feeder is empty")
COVER_OPEN = Fault("cover open", "Close the scanner's cover")
DENIED = Fault("scanner denied", "This user may not open the scanner: add it to the group scanner")
UNPLUGGED = Fault("unplugged", "The scanner is not found: check its power and cable")
# scanimage exits with SANE's status code.
FAULT_BY_STATUS = {3: BUSY, 6: JAMMED, 7: NO_PAPER, 8: COVER_OPEN, 11: DENIED}

# States whose detail varies.
HUNG = "scanner hung"
FAILED = "scanner error"

POLL_MS = 250  # between calls of `waiting`
EXIT_WAIT_S = 10  # after scanimage has closed its output
CANCEL_WAIT_S = 2  # after it was asked to end
READ_BYTES = 1 << 16

# A line of `scanimage -A`, such as "    --mode Gray|Color [Gray] [advanced]".
OPTION_LINE = re.compile(
    r"""
    ^\ {4}--?(?P<name>[\w-]+)
    (?:\[=\S+\])?\              # a switch has [=(yes|no)] here
    (?:(?P<allowed>.*?)\ )??
    \[(?P<value>.*?)\]          # it may hold brackets itself
    (?P<flags>(?:\ \[[\w-]+\])*)$
    """,
    re.MULTILINE | re.VERBOSE,
)


class Option(NamedTuple):
    """One option of a scanner, as `scanimage -A` lists it."""

    allowed: str
    """Choices such as `Gray|Color`, or a range such as `0..215.9mm`."""
    value: str
    flags: str = ""
    """Such as ` [hardware]`."""

    @property
    def active(self) -> bool:
        """Whether it applies, given the other options."""
        return self.value != "inactive" and "[inactive]" not in self.flags

    @property
    def settable(self) -> bool:
        """Whether a program may set it just now."""
        return self.active and "[read-only]" not in self.flags and "[hardware]" not in self.flags

    def choice(self, pattern: str) -> str | None:
        """Return the first allowed choice in which the regular expression is found, in any case."""
        for choice in self.allowed.split("|"):
            if re.search(pattern, choice, re.IGNORECASE):
                return choice
        return None

    def capped(self, wanted_mm: float) -> float:
        """Return the wanted length or the longest that is allowed. Without a range in mm, return the present value."""
        longest = re.search(r"\.\.([\d.]+)mm", self.allowed)
        if not longest:
            return float(self.value)
        return min(wanted_mm, float(longest[1]))


def parse_options(listing: str) -> dict[str, Option]:
    """Return the options in the output of `scanimage -A`, by their names without dashes."""
    return {name: Option(allowed, value, flags) for name, allowed, value, flags in OPTION_LINE.findall(listing)}


def argument(name: str, value: object) -> list[str]:
    """Return the words that set one option on scanimage's command line."""
    if isinstance(value, bool):
        value = "yes" if value else "no"
    if len(name) == 1:
        return [f"-{name}", str(value)]
    return [f"--{name}={value}"]


class Scanimage:
    """Runs scanimage for one scanner. Every method raises DeviceError if it fails, or is silent for `timeout_s`."""

    def __init__(self, device: str, timeout_s: float, waiting: Callable[[], None] = lambda: None) -> None:
        """`device` is a SANE name, or a backend's alone. `waiting` is called often, and may raise DeviceError."""
        self.device = device
        """The name that the scanner has now."""
        self._configured_device = device
        self._timeout_s = timeout_s
        self._waiting = waiting
        self._settings = tempfile.TemporaryDirectory(prefix="inkgate-sane-")
        self._config_path = write_sane_folder(Path(self._settings.name), device)

    def close(self) -> None:
        """Delete the SANE settings that were written for this scanner."""
        self._settings.cleanup()

    def find_again(self) -> bool:
        """Look for the scanner, whose name may change when it is plugged in anew. Tell whether it has a new name."""
        listed = self._output_lines(["--formatted-device-list=%d%n"])
        candidates = [name for name in listed if may_be(self._configured_device, name)]
        # A machine on the network never stands in for one that was on this desk.
        on_usb = usb_scanners(candidates)
        if on_usb or is_on_usb(self.device):
            candidates = on_usb
        if not candidates or self.device in candidates:
            return False
        self.device = candidates[0]
        return True

    def options(self, arguments: Sequence[str] = ()) -> dict[str, Option]:
        """Return what the scanner offers once `arguments` are set."""
        return parse_options("\n".join(self._output_lines(["-d", self.device, *arguments, "-A"])))

    def scan(self, arguments: Sequence[str], folder: Path, most_pages: int) -> Iterator[Path]:
        """Scan into `folder`, and yield each page as soon as its file is complete."""
        # TIFF, because compressing would hold up a Pi's feeder.
        batch = ["--format=tiff", "--batch=%d.tiff", f"--batch-count={most_pages}", "--batch-print"]
        next_number = 1

        def new_pages() -> Iterator[Path]:
            """Go by the files, not by what is printed: a page gets its name only when it is whole."""
            nonlocal next_number
            while (page := folder / f"{next_number}.tiff").exists():
                next_number += 1
                yield page

        try:
            for _ in self._output_lines(["-d", self.device, *batch, *arguments], folder):
                yield from new_pages()
        except DeviceError:
            yield from new_pages()
            raise

    def _output_lines(self, arguments: Sequence[str], folder: Path | None = None) -> Iterator[str]:
        """Run scanimage in `folder`, and yield each line that it prints."""
        if not shutil.which("scanimage"):
            raise DeviceError(FAILED, "scanimage is not installed: apt install sane-utils")
        with subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", "scanimage", *arguments],  # an orphan would go on feeding paper
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,  # not a file, which a full disk would leave empty
            cwd=folder,
            env=os.environ | {"SANE_CONFIG_DIR": self._config_path, "LC_ALL": "C"},
            process_group=0,
        ) as process:
            stderr = bytearray()
            try:
                yield from self._read_until_exit(process, stderr)
            finally:
                _end(process)
            if process.returncode:
                raise DeviceError(*_fault_of(process.returncode, stderr.decode(errors="replace")))

    def _read_until_exit(self, process: subprocess.Popen[bytes], stderr: bytearray) -> Iterator[str]:
        """Yield the lines of the standard output, and gather the end of the standard error in `stderr`."""
        assert process.stdout and process.stderr
        os.set_blocking(process.stderr.fileno(), False)
        error_pipe = process.stderr

        def drain_stderr() -> None:
            stderr.extend(error_pipe.read() or b"")
            del stderr[:-READ_BYTES]

        poller = select.poll()
        poller.register(process.stdout, select.POLLIN)
        unfinished_line = b""
        deadline = time.monotonic() + self._timeout_s
        while time.monotonic() < deadline:
            self._waiting()
            drain_stderr()  # so that a talkative driver does not block
            if not poller.poll(POLL_MS):
                continue
            data = os.read(process.stdout.fileno(), READ_BYTES)
            if not data:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(EXIT_WAIT_S)
                    drain_stderr()
                    return
                break
            *lines, unfinished_line = (unfinished_line + data).split(b"\n")
            for line in lines:
                yield line.decode(errors="replace")
                deadline = time.monotonic() + self._timeout_s
        raise DeviceError(HUNG, f"The driver was silent for {self._timeout_s:g} s and was stopped")


def _end(process: subprocess.Popen[bytes]) -> None:
    """End scanimage if it still runs. Asked first, it cancels the scan and leaves the scanner usable."""
    if process.poll() is not None:
        return
    process.terminate()
    try:
        process.wait(CANCEL_WAIT_S)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)


def _fault_of(exit_code: int, stderr: str) -> Fault:
    complaints = [line for line in stderr.splitlines() if line.startswith("scanimage:") and "rounded" not in line]
    complaint = complaints[-1] if complaints else f"scanimage ended with code {exit_code}"
    if "open of device" not in complaint:
        return FAULT_BY_STATUS.get(exit_code, Fault(FAILED, complaint))
    # When the scanner cannot be opened, only the words tell why.
    if "denied" in complaint:
        return DENIED
    if "busy" in complaint:
        return BUSY
    return UNPLUGGED
