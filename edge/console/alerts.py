"""Alerts: what needs a person now. One stays on the dashboard, and is published repeatedly, until acknowledged."""

import time
from typing import NamedTuple

from edge.console.desks import DeskRecord
from edge.console.store import Store
from edge.mqtt.messages import Alert, new_id
from edge.store.ledger import utc_now

PUBLISHED_AT_ONCE = 50

# The alert on a suspect is not open itself: the suspect is on the dashboard in its place.
_UNACKNOWLEDGED = "(open OR (key LIKE 'unacknowledged %' AND n IN (SELECT n FROM open_cases WHERE queue = 'suspect')))"


class StoredAlert(NamedTuple):
    """An alert as the console holds it."""

    id: int
    n: int | None
    """The number of the case that it is about."""
    raised: float
    """In Unix time."""
    alert: Alert


class Alerts:
    """The store of alerts. It is also the queue from which they are published."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(
        self,
        desk: DeskRecord,
        kind: str,
        text: str,
        case_number: int | None = None,
        about: str = "",
        *,
        shown: bool = True,
        replacing: bool = False,
    ) -> None:
        """Raise an alert on a desk's topic. Unless it is `shown`, it is published but stays off the dashboard.

        Only one alert of a kind is open about one thing, which `about` names and which is by default the desk.
        A further one is dropped or, if `replacing`, takes the place of the open one.
        """
        key = f"{kind} {about or desk.address}"
        if replacing:
            self._store.rows("UPDATE alerts SET open = 0 WHERE open AND key = ?", key)
        elif self._store.value("SELECT 1 FROM alerts WHERE open AND key = ?", key):
            return
        alert = Alert(
            id=new_id(),
            type=kind,
            time=utc_now(),
            text=text,
            verdict_id=self._store.value("SELECT id FROM details WHERE n = ?", case_number),
            site=desk.address.site,
            desk=desk.address.desk,
        )
        insert = "INSERT INTO alerts (key, n, raised, open, published, body) VALUES (?, ?, ?, ?, 0, ?)"
        self._store.rows(insert, key, case_number, time.time(), shown, alert.model_dump_json())
        self._store.audit("alert", "console", type=kind, desk=str(desk.address), text=text, case=case_number)
        self._store.wake()

    def acknowledge(self, alert_id: int, by: str) -> None:
        """Close an alert in the name of the login `by`. Does nothing if it is not open."""
        with self._store.transaction():
            body = self._store.value("UPDATE alerts SET open = 0 WHERE id = ? AND open RETURNING body", alert_id)
            if body:
                self._store.audit("acknowledge", by, alert=Alert.model_validate_json(body).text)

    def close_about_case(self, case_number: int) -> None:
        """Close all alerts about a case, as its decision does."""
        self._store.rows("UPDATE alerts SET open = 0 WHERE open AND n = ?", case_number)

    def count_open(self) -> int:
        """How many alerts wait on the dashboard."""
        return int(self._store.value("SELECT count(*) FROM alerts WHERE open"))

    def newest_open(self, count: int, offset: int = 0) -> list[StoredAlert]:
        """Up to `count` open alerts, newest first, after skipping `offset` of them."""
        return self._select("open ORDER BY id DESC LIMIT ? OFFSET ?", count, offset)

    def unpublished(self) -> list[StoredAlert]:
        """The oldest alerts that the broker has yet to accept."""
        return self._select("NOT published ORDER BY id LIMIT ?", PUBLISHED_AT_ONCE)

    def _select(self, condition: str, *values: object) -> list[StoredAlert]:
        rows = self._store.rows(f"SELECT id, n, raised, body FROM alerts WHERE {condition}", *values)
        return [StoredAlert(row["id"], row["n"], row["raised"], Alert.model_validate_json(row["body"])) for row in rows]

    def mark_published(self, alert_id: int) -> None:
        """Note that the broker has accepted an alert."""
        self._store.rows("UPDATE alerts SET published = 1 WHERE id = ?", alert_id)

    def repeat(self) -> None:
        """Have all that nobody has acknowledged published again: a pager may have been away."""
        self._store.rows(f"UPDATE alerts SET published = 0 WHERE published AND {_UNACKNOWLEDGED}")

    def drop_settled(self) -> None:
        """Delete the alerts that are both published and acknowledged. The audit trail keeps their text."""
        self._store.rows(f"DELETE FROM alerts WHERE published AND NOT {_UNACKNOWLEDGED}")
