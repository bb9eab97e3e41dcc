"""What the benchmarks of a running desk share."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import psutil

from edge.api import Inkgate
from edge.synthetic.forms import saved
from edge.synthetic.order import APPLICANT, filled_order, scanned
from edge.synthetic.strokes import Signer
from edge.synthetic.writing import Writer
from tests.support.mosquitto import wait_until
from tests.support.orders import teach

IMMEDIATE = {"poll_s": 0.002, "settle_s": 0.001, "append_s": 0.001}
"""For the hot folder, so that its waiting for slow uploads is not counted."""
REFERENCES = 5  # for each person; attempts from this number on are new to the desk
JPEG_QUALITY = 85


def enrol(data: Path, people: int) -> None:
    """Enrol c-0, c-1 and so on, who sign as Signer(0), Signer(1) and so on."""
    with Inkgate(data) as desk:
        for person in range(people):
            for attempt in range(REFERENCES):
                desk.enroll(f"c-{person}", saved(Signer(person).sign(attempt)))


def teach_order(data: Path) -> None:
    """Teach the form that `signed_order` fills in."""
    with Inkgate(data) as desk:
        teach(desk, [APPLICANT])


def signed_crop(person: int, attempt: int) -> bytes:
    """A signature alone, as a PNG."""
    return saved(Signer(person).sign(attempt))


def signed_order(person: int, attempt: int) -> bytes:
    """The taught form, filled in and signed, as a grey A4 JPEG at 300 dpi."""
    page = filled_order({APPLICANT: Signer(person).sign(attempt)}, Writer(3))
    return saved(scanned(page), file_format="JPEG", quality=JPEG_QUALITY)


def peak_mb_of(process_id: int) -> float:
    """The most memory that one process has had resident."""
    status = Path(f"/proc/{process_id}/status").read_text()
    peak_kb = int(status.partition("VmHWM:")[2].split()[0])
    return peak_kb * 1024 / 1e6


class Service:
    """An `inkgate` command that runs until it is killed, with its children. It may be held to some `cores`."""

    def __init__(self, log: Path, *arguments: object, cores: Sequence[int] = ()) -> None:
        self._log = log
        self._command = [sys.executable, "-m", "edge", *map(str, arguments)]
        self._cores = list(cores)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        """Start the command, also after a kill."""
        with self._log.open("ab") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(self._command, stderr=log)
        if self._cores:
            psutil.Process(self.process.pid).cpu_affinity(self._cores)

    def kill(self) -> None:
        """End it with SIGKILL."""
        self.process.kill()
        self.process.wait()

    def wait_for_log(self, text: str) -> None:
        """Wait until it has logged this since its start."""
        wait_until(lambda: self.family() and text.encode() in self._log.read_bytes()[self._log_start :], text)

    def family(self) -> list[psutil.Process]:
        """The process, and then its children. Raises RuntimeError, with the log, if it has ended."""
        if self.process.poll() is not None:
            raise RuntimeError(self._log.read_text())
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def cpu_s(self) -> float:
        """The processor time of all its processes so far."""
        times = [process.cpu_times() for process in self.family()]
        return float(sum(own.user + own.system + own.children_user + own.children_system for own in times))

    def peak_mb(self) -> float:
        """Each process's own peak, added up. Shared libraries count more than once, so this errs on the high side."""
        return sum(peak_mb_of(process.pid) for process in self.family())

    def shared_mb(self) -> float:
        """Roughly how much `peak_mb` counts more than once: the files that several of the processes have in memory."""
        sizes_by_file: dict[str, list[int]] = {}
        for process in self.family():
            for area in process.memory_maps():
                sizes_by_file.setdefault(area.path, []).append(area.rss - area.anonymous)
        return sum(sum(sizes) - max(sizes) for sizes in sizes_by_file.values()) / 1e6
