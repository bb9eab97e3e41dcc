"""What needs a person now. An alert stays on the dashboard, and is published again and again, until acknowledged."""

import time
from typing import NamedTuple

from edge.console.desks import DeskRecord
from edge.console.store import Store
from edge.mqtt.messages import Alert, new_id
from edge.store.ledger import utc_now

# The alert on a suspect is not open itself: the suspect is on the dashboard in its place.
_UNACKNOWLEDGED = "(open OR (key LIKE 'unacknowledged %' AND n IN (SELECT n FROM open_cases WHERE queue = 'suspect')))"


class OpenAlert(NamedTuple):
    id: int
    n: int | None
    """The case that it is about."""
    raised: float
    alert: Alert


class Alerts:
    def __init__(self, store: Store) -> None:
        self.store = store

    def add(
        self,
        desk: DeskRecord,
        kind: str,
        text: str,
        n: int | None = None,
        about: str = "",
        *,
        shown: bool = True,
        replacing: bool = False,
    ) -> None:
        """One alert of a kind is open about one thing (by default, the desk): the first or, `replacing`, the latest."""
        key = f"{kind} {about or desk.address}"
        if replacing:
            self.store.rows("UPDATE alerts SET open = 0 WHERE open AND key = ?", key)
        elif self.store.value("SELECT 1 FROM alerts WHERE open AND key = ?", key):
            return
        verdict_id = self.store.value("SELECT id FROM details WHERE n = ?", n)
        alert = Alert(
            id=new_id(), type=kind, time=utc_now(), text=text, verdict_id=verdict_id, **desk.address._asdict()
        )
        self.store.rows(
            "INSERT INTO alerts VALUES (NULL, ?, ?, ?, ?, 0, ?)", key, n, time.time(), shown, alert.model_dump_json()
        )
        self.store.audit("alert", "console", type=kind, desk=str(desk.address), text=text, case=n)
        self.store.wake()

    def acknowledge(self, alert_id: int, by: str) -> None:
        with self.store.transaction():
            if body := self.store.value("UPDATE alerts SET open = 0 WHERE id = ? AND open RETURNING body", alert_id):
                self.store.audit("acknowledge", by, alert=Alert.model_validate_json(body).text)

    def count_open(self) -> int:
        return int(self.store.value("SELECT count(*) FROM alerts WHERE open"))

    def newest_open(self, count: int, offset: int = 0) -> list[OpenAlert]:
        rows = self.store.rows(
            "SELECT id, n, raised, body FROM alerts WHERE open ORDER BY id DESC LIMIT ? OFFSET ?", count, offset
        )
        return [OpenAlert(id_, n, raised, Alert.model_validate_json(body)) for id_, n, raised, body in rows]

    def repeat(self) -> None:
        """Have all that nobody has acknowledged published again: a pager may have been away."""
        self.store.rows(f"UPDATE alerts SET published = 0 WHERE published AND {_UNACKNOWLEDGED}")

    def drop_settled(self) -> None:
        self.store.rows(f"DELETE FROM alerts WHERE published AND NOT {_UNACKNOWLEDGED}")

    def unpublished(self) -> list[tuple[int, Alert]]:
        rows = self.store.rows("SELECT id, body FROM alerts WHERE NOT published ORDER BY id LIMIT 50")
        return [(row["id"], Alert.model_validate_json(row["body"])) for row in rows]

    def published(self, alert_id: int) -> None:
        self.store.rows("UPDATE alerts SET published = 1 WHERE id = ?", alert_id)
