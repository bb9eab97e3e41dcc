"""The console's slow work, on a thread of its own so that it never holds up arriving verdicts."""

import time

from edge.console.core import Console
from edge.runtime.part import Part

IDLE_REST_S = 1.0
BUSY_REST_S = 0.01  # lets other threads at the database
COUNT_TIME_EVERY_S = 60
PRUNE_EVERY_S = 3600


class ConsoleHousekeeping(Part):
    """Searches new signatures for copies, and drops what is past its retention."""

    name = "housekeeping"

    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console
        self._rest_s = IDLE_REST_S
        self._count_due_at = 0.0
        self._prune_due_at = 0.0

    def step(self) -> None:
        """Rest, and then do a bounded share of what is due."""
        self.rest(self._rest_s)
        if self.stopping:
            return
        checked = self._console.copies.check_some()
        self._rest_s = BUSY_REST_S if checked else IDLE_REST_S
        if time.monotonic() >= self._count_due_at:
            self._count_due_at = time.monotonic() + COUNT_TIME_EVERY_S
            self._console.retention.count_time()
        if time.monotonic() >= self._prune_due_at:
            has_more = self._console.prune()
            if not has_more:
                self._prune_due_at = time.monotonic() + PRUNE_EVERY_S
        self.report(None)
