"""Keep each desk's people and forms in step with its site's.

A desk's status says where it stands. It is sent the next changes from there, and its next status asks for more.
"""

import time
from typing import NamedTuple

from edge.console.core import Console
from edge.console.delivery.hand_back import hand_back
from edge.console.delivery.sender import DeskSender
from edge.console.desks import DeskRecord
from edge.mqtt.messages import FormsStatus, Position, Status

REPEAT_AFTER_S = 10.0  # before a desk that has not moved on is sent the same again
TOPIC = "people"  # forms and handed-back writing share it, so that brokers need no further rights for them


class _LastSent(NamedTuple):
    """Where a desk stood when it was last sent something, and the monotonic time of that."""

    stream: str
    place: Position | FormsStatus
    at: float

    def is_under_way(self, stream: str, place: Position | FormsStatus) -> bool:
        has_moved = stream != self.stream or place != self.place  # a desk with a new card has had nothing yet
        return not has_moved and time.monotonic() < self.at + REPEAT_AFTER_S


class SiteFeed:
    """Sends desks what they lack, and raises an alert when one holds what its site does not."""

    def __init__(self, console: Console, sender: DeskSender) -> None:
        self._console = console
        self._sender = sender
        self._people_sent: dict[DeskRecord, _LastSent] = {}
        self._forms_sent: dict[DeskRecord, _LastSent] = {}
        self._unshared_references: dict[DeskRecord, int] = {}
        self._unshared_forms: dict[DeskRecord, list[str]] = {}

    def forget_sent(self) -> None:
        """Count nothing as under way any more, as after a lost connection."""
        self._people_sent.clear()
        self._forms_sent.clear()

    def answer_status(self, desk: DeskRecord) -> None:
        """Send a desk the next of what its latest status asks for."""
        status = self._console.desks.status(desk)
        if status and status.online:
            self._send_people(desk, status)
            self._send_forms(desk, status)
            self._hand_back(desk, status)

    def announce_change(self, site: str) -> None:
        """Tell the site's desks at once that its people or forms have changed."""
        for view in self._console.desks.all(site=site):
            self._people_sent.pop(view.desk, None)
            self._forms_sent.pop(view.desk, None)
            if view.status and view.status.online:
                self._send_people(view.desk, view.status)
                self._send_forms(view.desk, view.status)

    def _send_people(self, desk: DeskRecord, status: Status) -> None:
        if not status.people:  # it is outside the fleet
            return
        last_sent = self._people_sent.get(desk)
        if last_sent and last_sent.is_under_way(status.stream, status.people):
            return
        changes = self._console.sites.log(desk.address.site).changes_after(status.people)
        if changes:
            self._sender.send(desk, TOPIC, changes)
            self._people_sent[desk] = _LastSent(status.stream, status.people, time.monotonic())
            return
        if status.unshared > self._unshared_references.get(desk, 0):
            text = f"It judges by {status.unshared} references that its site does not hold: fetch them under Desks"
            self._console.alerts.add(desk, "unshared", text)
        self._unshared_references[desk] = status.unshared

    def _send_forms(self, desk: DeskRecord, status: Status) -> None:
        if not status.forms:  # it is outside the fleet, or of release 0.1.0
            return
        last_sent = self._forms_sent.get(desk)
        if last_sent and last_sent.is_under_way(status.stream, status.forms):
            return
        update = self._console.sites.forms(desk.address.site).update_for(status.forms)
        if update:
            self._sender.send(desk, TOPIC, update)
            self._forms_sent[desk] = _LastSent(status.stream, status.forms, time.monotonic())
            return
        unshared = status.forms.unshared
        if set(unshared) - set(self._unshared_forms.get(desk, [])):
            text = f"It has forms that its site does not: {', '.join(unshared)}. Teach them to the site, or remove them"
            self._console.alerts.add(desk, "unshared forms", text)
        self._unshared_forms[desk] = unshared

    def _hand_back(self, desk: DeskRecord, status: Status) -> None:
        if status.handed_back is None:
            return
        message = hand_back(self._console, desk, status.stream, status.handed_back)
        if not message:
            return
        # A desk keeps signatures only of people whom it knows, so those go first.
        lacks_people = status.people and status.people != self._console.sites.log(desk.address.site).head()
        if not lacks_people:
            self._sender.send(desk, TOPIC, message)
