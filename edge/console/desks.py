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

STATUSES_CACHED = 4096  # the dashboard reads every desk's status each second, and few of them have changed


class DeskRecord(NamedTuple):
    """A desk's address, with the id by which the console's tables refer to it."""

    id: int
    address: Address


@dataclass(frozen=True)
class DeskView:
    """A desk as the pages show it."""

    desk: DeskRecord
    status: Status | None
    health_json: str | None
    heard: float
    """When its last message came, in Unix time."""
    condition: str
    """`online`, or a word or two for what is wrong."""

    @property
    def troubled(self) -> bool:
        """Whether somebody should look at this desk."""
        return self.condition != "online"

    @property
    def health(self) -> Any:
        """The fields of its last `health` message; empty if none has come."""
        return json.loads(self.health_json or "{}")


def _natural_order(address: Address) -> list[list[str | int]]:
    """A sort key by which desk-7 comes before desk-10."""
    key: list[list[str | int]] = []
    for name in address:
        pieces = re.split(r"(\d+)", name.lower())
        key.append([int(piece) if piece.isdecimal() else piece for piece in pieces])
    return key


@lru_cache(maxsize=STATUSES_CACHED)
def _parsed_status(text: str | None) -> Status | None:
    return Status.model_validate_json(text) if text else None


def _condition(status: Status | None, is_silent: bool) -> str:
    if status and not status.online:
        return "stopped" if status.state == "stopped" else "offline"
    if is_silent:
        return "silent"
    if status and status.state not in ("ready", "busy"):
        return status.state
    if status and status.alarm:
        return "backlog"
    return "online"


class Desks:
    """The store of desks. One that has sent nothing for `silent_s` seconds counts as silent."""

    def __init__(self, store: Store, silent_s: float) -> None:
        self._store = store
        self._silent_s = silent_s

    def at(self, address: Address) -> DeskRecord:
        """The desk with this address. One that is new is registered."""
        desk_id = self._store.value("SELECT id FROM desks WHERE site = ? AND name = ?", address.site, address.desk)
        if not desk_id:
            insert = "INSERT INTO desks (site, name, heard) VALUES (?, ?, ?) RETURNING id"
            desk_id = self._store.value(insert, address.site, address.desk, time.time())
        return DeskRecord(desk_id, address)

    def get(self, desk_id: int) -> DeskRecord:
        """The desk with this id. Raises InkgateError if there is none."""
        row = self._store.row("SELECT site, name FROM desks WHERE id = ?", desk_id)
        if not row:
            raise InkgateError("There is no such desk")
        return DeskRecord(desk_id, Address(row["site"], row["name"]))

    def ever_heard(self) -> list[DeskRecord]:
        """All desks, retired ones too, in the order of their addresses."""
        rows = self._store.rows("SELECT id, site, name FROM desks")
        desks = [DeskRecord(row["id"], Address(row["site"], row["name"])) for row in rows]
        return sorted(desks, key=lambda desk: _natural_order(desk.address))

    def mark_heard(self, desk: DeskRecord) -> None:
        """Note a sign of life, which also brings a retired desk back."""
        self._store.rows("UPDATE desks SET heard = ?, retired = 0 WHERE id = ?", time.time(), desk.id)

    def status(self, desk: DeskRecord) -> Status | None:
        """The desk's last status, or None if it has sent none."""
        return _parsed_status(self._store.value("SELECT status FROM desks WHERE id = ?", desk.id))

    def set_status(self, desk: DeskRecord, status: Status) -> None:
        """Keep this as the desk's last status."""
        self._store.rows("UPDATE desks SET status = ? WHERE id = ?", status.model_dump_json(), desk.id)

    def set_health(self, desk: DeskRecord, health_json: str) -> None:
        """Keep this as the desk's last `health` message."""
        self._store.rows("UPDATE desks SET health = ? WHERE id = ?", health_json, desk.id)

    def retire(self, desk: DeskRecord, by: str) -> None:
        """Take a desk off the dashboard until it is heard again."""
        with self._store.transaction():
            self._store.rows("UPDATE desks SET retired = 1 WHERE id = ?", desk.id)
            self._store.audit("retire desk", by, desk=str(desk.address))

    def all(self, listening_since: float = 0, site: str | None = None) -> list[DeskView]:
        """The desks of one site or of all, except retired ones, in the order of their addresses.

        Silence is counted only from `listening_since`, a Unix time.
        """
        rows = self._store.rows(
            "SELECT id, site, name, status, health, heard FROM desks WHERE NOT retired AND (?1 IS NULL OR site = ?1)",
            site,
        )
        now = time.time()
        views = []
        for row in rows:
            desk = DeskRecord(row["id"], Address(row["site"], row["name"]))
            status = _parsed_status(row["status"])
            is_silent = now - max(row["heard"], listening_since) > self._silent_s
            views.append(DeskView(desk, status, row["health"], row["heard"], _condition(status, is_silent)))
        return sorted(views, key=lambda view: _natural_order(view.desk.address))
