"""Count a desk's backlog, and decide what the `alarm` in its status says."""

import logging
import shutil
import time
from typing import NamedTuple

from edge.mqtt.console_line import ConsoleLine
from edge.mqtt.lost_data import LostData
from edge.mqtt.outbox import Outbox
from edge.mqtt.settings import MqttSettings

log = logging.getLogger(__name__)

COUNTING_SHARE = 0.05
"""Of the uplink's time. Counting a long backlog after every few entries would make catching up quadratic."""
LONGEST_COUNTING_PAUSE_S = 10
HARMLESS_PICTURE_BYTES = 10**6
"""Undelivered pictures up to this size are not what fills a disk."""
ALARMING_DISK_SHARE = 0.1
"""Undelivered pictures raise the alarm at this share of the free disk."""


class _Situation(NamedTuple):
    """All that the backlog and the alarm depend on."""

    delivered: int
    last: int
    complaint: str


class AlarmWatch:
    """`backlog` counts the undelivered verdicts, and `alarm` is a sentence or empty. Any thread may read them."""

    def __init__(self, settings: MqttSettings, outbox: Outbox, line: ConsoleLine, lost_data: LostData) -> None:
        self.backlog = 0
        self.alarm = ""
        self._alarming_backlog = settings.backlog_alarm
        self._outbox = outbox
        self._ledger = outbox.ledger
        self._line = line
        self._lost_data = lost_data
        self._counted: _Situation | None = None
        self._count_at = 0.0

    def update(self) -> None:
        """Bring `backlog` and `alarm` up to date. It is cheap while nothing changes."""
        situation = _Situation(self._outbox.delivery.delivered, self._ledger.last(), self._complaint())
        started = time.monotonic()
        if situation == self._counted or started < self._count_at:
            return
        backlog = self._ledger.backlog(situation.delivered)
        self._counted = situation
        self.backlog = backlog.verdicts
        counting_s = time.monotonic() - started
        self._count_at = started + min(counting_s / COUNTING_SHARE, LONGEST_COUNTING_PAUSE_S)

        alarm = situation.complaint or self._backlog_alarm(backlog.picture_bytes)
        if alarm and not self.alarm:
            log.error("Backlog alarm: %s", alarm)
        self.alarm = alarm

    def note_published(self) -> None:
        """Call it after each status, so that an alarm is not lifted before it was told."""
        self._lost_data.note_published(self.alarm)

    def _complaint(self) -> str:
        """The gravest reason for an alarm other than the size of the backlog."""
        if self._outbox.refusal:
            return f"The broker refuses this desk's verdicts ({self._outbox.refusal}): check its ACL"
        return self._line.complaint() or self._lost_data.alarm

    def _backlog_alarm(self, picture_bytes: int) -> str:
        if self.backlog >= self._alarming_backlog:
            return f"{self._alarming_backlog} or more verdicts are not delivered"
        if picture_bytes > HARMLESS_PICTURE_BYTES:
            free_bytes = shutil.disk_usage(self._ledger.database.folder).free
            if picture_bytes > ALARMING_DISK_SHARE * free_bytes:
                return "Undelivered verdicts are filling the disk"
        return ""
