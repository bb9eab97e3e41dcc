"""The one thread loop: it repeats a step, reports what is wrong, and shows whether it still makes progress."""

import logging
import sqlite3
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

log = logging.getLogger(__name__)

STEP_S = 60  # what a step may take, beyond the waits that it announces
RETRY_S = 3.0  # the pause before something that failed is tried again


class Fault(NamedTuple):
    """Something that is wrong with a part, as a desk's status shows it."""

    state: str
    """A word or two for dashboards, such as `jammed`."""
    detail: str
    """A sentence for the person who has to put it right."""


class Part(ABC):
    """One thread of a service. A subclass gives `name` and `step`, which is repeated until `stop`.

    A part that needs a connection opens it in `step`. If that fails, it calls `report` and `rest`, and the next step
    tries again.
    """

    name: ClassVar[str]

    def __init__(self) -> None:
        self.fault: Fault | None = None
        self.on_fault: Callable[[], object] = lambda: None
        """Called whenever `fault` changes."""
        self.stopping = False
        self._woken = threading.Event()
        self._thread = threading.Thread(target=self._run, name=self.name, daemon=True)
        self.expect()

    @abstractmethod
    def step(self) -> None:
        """Do one short piece of work, or `rest` if there is none."""

    def close(self) -> None:  # noqa: B027
        """Release what the part holds. Runs on the part's own thread, after its last step."""

    def start(self) -> None:
        """Start the thread."""
        self.expect()
        self._thread.start()

    def stop(self) -> None:
        """Ask the thread to end after its current step. `join` waits for that."""
        self.stopping = True
        self.wake()

    def join(self, seconds: float) -> None:
        """Wait until the thread has ended, for at most this long."""
        if self._thread.is_alive():
            self._thread.join(seconds)

    def wake(self) -> None:
        """End the current `rest`, or the next one, at once. Any thread may call it."""
        self._woken.set()

    def rest(self, seconds: float) -> None:
        """Sleep for this long, or until `wake`."""
        self.expect(seconds)
        self._woken.wait(seconds)
        self._woken.clear()

    def expect(self, seconds: float = 0) -> None:
        """Note progress, and announce a wait of `seconds` that must not count as being stuck."""
        self._progress_due_at = time.monotonic() + seconds + STEP_S

    def stuck(self) -> bool:
        """Whether the next sign of progress is overdue."""
        return time.monotonic() > self._progress_due_at

    def report(self, fault: Fault | None) -> None:
        """Set the part's fault, or clear it with None. Only a change is logged and passed on."""
        if fault == self.fault:
            return
        self.fault = fault
        if fault:
            log.error("%s: %s: %s", self.name, fault.state, fault.detail)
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
