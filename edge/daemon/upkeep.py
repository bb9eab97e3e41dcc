"""Keeps a desk's scans within their limits, and finishes erasing the people who were removed."""

import time

from edge.config import Config
from edge.daemon.health import free_mb
from edge.errors import InkgateError
from edge.runtime.part import Fault
from edge.store.kept_scans import Limits
from edge.store.people import People

TIDY_EVERY_S = 5
EXPIRE_EVERY_S = 60
PICTURE_BYTES_WITHOUT_BROKER = 10**9
SHORT_OF_ROOM = 2  # times `min_free_mb`: with less free, scans stop waiting for the console


class Upkeep:
    """Call `run` often, on the thread that puts judged scans away."""

    def __init__(self, people: People, config: Config) -> None:
        self.fault: Fault | None = None
        self._people = people
        self._scans = people.kept_scans
        self._config = config
        self._tidy_at = 0.0
        self._expire_at = 0.0

    def run(self) -> None:
        """Do what is due. A file that cannot be deleted is reported in `fault`, and stops no verdict."""
        now = time.monotonic()
        if now < self._tidy_at:
            return
        self._tidy_at = now + TIDY_EVERY_S
        if now >= self._expire_at:
            self._expire_at = now + EXPIRE_EVERY_S
            self._expire()
        try:
            self._scans.tidy()
            self._people.finish_erasing()
        except (OSError, InkgateError) as error:
            self.fault = Fault("cannot erase", str(error))
        else:
            self.fault = None

    def due_in_s(self) -> float:
        """How long until `run` has something to do."""
        return max(self._tidy_at - time.monotonic(), 0)

    def _expire(self) -> None:
        """Drop the pictures, and mark the scans, that lie beyond their limits."""
        config = self._config
        if config.http and not config.mqtt:  # with a broker, the uplink prunes what it has delivered
            self._people.ledger.prune_pictures(PICTURE_BYTES_WITHOUT_BROKER, self._people.ledger.last())
        elif not config.mqtt:
            self._scans.drop_pictures_without_scans()
        has_receipts = self._people.ledger.delivery().receipted is not None
        self._scans.expire(
            Limits(config.keep_scans_mb * 10**6, config.keep_unreadable_mb * 10**6),
            has_console=bool(config.mqtt) and has_receipts,
            short_of_room=free_mb(config.data) < SHORT_OF_ROOM * config.min_free_mb,
        )
