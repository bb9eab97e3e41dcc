"""What the benchmarks of a running desk share."""

import subprocess
import sys
from pathlib import Path

import psutil

from edge.api import Inkgate
from edge.synthetic.forms import saved
from edge.synthetic.strokes import Signer

IMMEDIATE = {"poll_s": 0.002, "settle_s": 0.001, "append_s": 0.001}
"""For the hot folder, so that its waiting for slow uploads is not counted."""


def enrol(data: Path, people: int) -> None:
    """c-0, c-1 and so on, who sign as Signer(0), Signer(1) and so on."""
    with Inkgate(data) as desk:
        for seed in range(people):
            for attempt in range(5):
                desk.enroll(f"c-{seed}", saved(Signer(seed).sign(attempt)))


class Service:
    """An `inkgate` command that runs until it is killed, with its children."""

    def __init__(self, log: Path, *arguments: object) -> None:
        self._log, self._command = log, [sys.executable, "-m", "edge", *map(str, arguments)]

    def start(self) -> Service:
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(self._command, stderr=log)
        return self

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def family(self) -> list[psutil.Process]:
        if self.process.poll() is not None:
            raise RuntimeError(self._log.read_text())
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def cpu_s(self) -> float:
        return float(sum(sum(process.cpu_times()[:4]) for process in self.family()))

    def peak_mb(self) -> float:
        """Each process's own peak, added up. Shared libraries count twice, so this errs on the high side."""
        statuses = [Path(f"/proc/{process.pid}/status").read_text() for process in self.family()]
        return sum(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses) * 1024 / 1e6

    def shared_mb(self) -> float:
        """Roughly how much `peak_mb` counts twice: the libraries that parent and child both have in memory."""
        parent, *children = (
            {area.path: area.rss - area.anonymous for area in process.memory_maps()} for process in self.family()
        )
        return sum(min(size, parent.get(path, 0)) for child in children for path, size in child.items()) / 1e6

    __enter__ = start

    def __exit__(self, *_: object) -> None:
        self.kill()
