"""One thread of a service: it repeats a step, says what is wrong, and shows whether it still makes progress."""

import logging
import sqlite3
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

log = logging.getLogger(__name__)

STEP_S = 60  # what a step may take, beyond the waits that it announces
RETRY_S = 3.0


class Fault(NamedTuple):
    state: str
    """A word or two for dashboards, such as `jammed`."""
    detail: str


class Part(ABC):
    name: ClassVar[str]

    def __init__(self) -> None:
        self.fault: Fault | None = None
        self.on_fault: Callable[[], object] = lambda: None
        self.stopping = False
        self._bell = threading.Event()
        self._thread = threading.Thread(target=self._run, name=self.name, daemon=True)
        self.expect()

    @abstractmethod
    def step(self) -> None:
        """Do a little, or `rest`."""

    def close(self) -> None:  # noqa: B027
        """Runs on the part's own thread, after its last step."""

    def start(self) -> None:
        self.expect()
        self._thread.start()

    def stop(self) -> None:
        self.stopping = True
        self.wake()

    def join(self, seconds: float) -> None:
        if self._thread.is_alive():
            self._thread.join(seconds)

    def wake(self) -> None:
        self._bell.set()

    def rest(self, seconds: float) -> None:
        self.expect(seconds)
        self._bell.wait(seconds)
        self._bell.clear()

    def expect(self, seconds: float = 0) -> None:
        """Note progress, and how long the next sign of it may take."""
        self._due = time.monotonic() + seconds + STEP_S

    def stuck(self) -> bool:
        return time.monotonic() > self._due

    def report(self, fault: Fault | None) -> None:
        if fault != self.fault:
            self.fault = fault
            if fault:
                log.error("%s: %s: %s", self.name, *fault)
            else:
                log.info("%s: working again", self.name)
            self.on_fault()

    def _run(self) -> None:
        while not self.stopping:
            try:
                self.step()
                self.expect()
            except (OSError, sqlite3.DatabaseError) as error:  # the disk: a restart would not help
                self.report(Fault("storage error", str(error)))
                self.rest(RETRY_S)
            except Exception as error:  # no progress is noted, so a lasting one ends in a restart
                log.exception("%s failed", self.name)
                self.report(Fault("failed", f"{type(error).__name__}: {error}"))
                time.sleep(RETRY_S)
        self.close()
