"""A part that stays connected to the broker. A desk's uplink and the console's hub are such parts."""

import time
from abc import abstractmethod

from edge.mqtt.link import Link, LinkDown
from edge.runtime.part import STEP_S, Fault, Part

FIRST_PAUSE_S = 0.25
"""Before connecting again. It doubles with each failure in a row."""
LONGEST_PAUSE_S = 5.0
LONGEST_REST_S = 2.0
"""A longer pause is taken in several steps, so that a subclass's own work in `step` goes on."""


class ConnectedPart(Part):
    """A subclass gives `connect` and `exchange`. While the broker is away, `fault` says why."""

    def __init__(self, link: Link) -> None:
        super().__init__()
        self.link = link
        self._pause_s = FIRST_PAUSE_S
        self._connect_at = 0.0

    @abstractmethod
    def connect(self) -> None:
        """Call `link.connect`, and do what each new connection needs. Raises LinkDown."""

    @abstractmethod
    def exchange(self) -> None:
        """Publish what is due, and deal with the events of one `link.poll`. Raises LinkDown."""

    def step(self) -> None:
        """Exchange messages if there is a connection, and otherwise work towards one."""
        try:
            if self.link.connected:
                self.exchange()
                self._pause_s = FIRST_PAUSE_S
                self.report(None)
            elif time.monotonic() < self._connect_at:
                self.rest(min(self._connect_at - time.monotonic(), LONGEST_REST_S))
            else:
                self.expect(STEP_S)  # the name server, TLS and two answers may each run to their time-outs
                self.connect()
        except LinkDown as error:
            self.report(Fault("no broker", str(error)))
            self._connect_at = time.monotonic() + self._pause_s
            self._pause_s = min(self._pause_s * 2, LONGEST_PAUSE_S)

    def wake(self) -> None:
        """End the current wait, for the broker or for the next try. Any thread may call it."""
        super().wake()
        self.link.wake()

    def close(self) -> None:
        """Leave the broker, which then does not publish the will."""
        self.link.drop(politely=True)
