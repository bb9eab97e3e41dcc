"""The desks that the console has heard from, and what each last said."""

import json
import re
import time
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from edge.console.store import Store
from edge.errors import InkgateError
from edge.mqtt.messages import Status
from edge.mqtt.topics import Address


class DeskRecord(NamedTuple):
    id: int
    address: Address


@dataclass(frozen=True)
class DeskView:
    desk: DeskRecord
    status: Status | None
    health_json: str | None
    heard: float
    condition: str
    """`online`, or what is wrong."""

    @property
    def troubled(self) -> bool:
        return self.condition != "online"

    @property
    def health(self) -> Any:
        return json.loads(self.health_json or "{}")


def natural_order(address: Address) -> list[list[str | int]]:
    """A sort key by which desk-7 comes before desk-10."""
    return [[int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name.lower())] for name in address]


@lru_cache(maxsize=4096)
def _status(text: str | None) -> Status | None:
    return Status.model_validate_json(text) if text else None


class Desks:
    def __init__(self, store: Store, silent_s: float) -> None:
        self.store, self.silent_s = store, silent_s

    def at(self, address: Address) -> DeskRecord:
        """Registers a desk that is new."""
        known = self.store.value("SELECT id FROM desks WHERE site = ? AND name = ?", *address)
        add = "INSERT INTO desks (site, name, heard) VALUES (?, ?, ?) RETURNING id"
        return DeskRecord(known or self.store.value(add, *address, time.time()), address)

    def get(self, desk_id: int) -> DeskRecord:
        if row := self.store.row("SELECT site, name FROM desks WHERE id = ?", desk_id):
            return DeskRecord(desk_id, Address(*row))
        raise InkgateError("There is no such desk")

    def ever_heard(self) -> list[DeskRecord]:
        """Retired desks too."""
        desks = [
            DeskRecord(id_, Address(site, name))
            for id_, site, name in self.store.rows("SELECT id, site, name FROM desks")
        ]
        return sorted(desks, key=lambda desk: natural_order(desk.address))

    def heard(self, desk: DeskRecord) -> None:
        self.store.rows("UPDATE desks SET heard = ?, retired = 0 WHERE id = ?", time.time(), desk.id)

    def status(self, desk: DeskRecord) -> Status | None:
        return _status(self.store.value("SELECT status FROM desks WHERE id = ?", desk.id))

    def set_status(self, desk: DeskRecord, status: Status) -> None:
        self.store.rows("UPDATE desks SET status = ? WHERE id = ?", status.model_dump_json(), desk.id)

    def set_health(self, desk: DeskRecord, health: str) -> None:
        self.store.rows("UPDATE desks SET health = ? WHERE id = ?", health, desk.id)

    def retire(self, desk: DeskRecord, by: str) -> None:
        """Take it off the dashboard until it is heard again."""
        with self.store.transaction():
            self.store.rows("UPDATE desks SET retired = 1 WHERE id = ?", desk.id)
            self.store.audit("retire desk", by, desk=str(desk.address))

    def all(self, listening_since: float = 0, site: str | None = None) -> list[DeskView]:
        """A desk is not called silent for the time in which the console was not listening."""
        views, now = [], time.time()
        for id_, own_site, name, text, health, heard in self.store.rows(
            "SELECT id, site, name, status, health, heard FROM desks WHERE NOT retired AND (?1 IS NULL OR site = ?1)",
            site,
        ):
            status, condition = _status(text), "online"
            if status and not status.online:
                condition = "stopped" if status.state == "stopped" else "offline"
            elif now - max(heard, listening_since) > self.silent_s:
                condition = "silent"
            elif status and status.state not in ("ready", "busy"):
                condition = status.state
            elif status and status.alarm:
                condition = "backlog"
            views.append(DeskView(DeskRecord(id_, Address(own_site, name)), status, health, heard, condition))
        return sorted(views, key=lambda view: natural_order(view.desk.address))
