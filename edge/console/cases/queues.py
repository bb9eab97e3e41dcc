"""The queues in which cases wait for a person, and the alarm that a suspect sounds until it is acknowledged."""

import time

from edge.console.alerts import Alerts
from edge.console.cases.batches import ReceivedBatches
from edge.console.cases.store import CaseStore
from edge.console.cases.tallies import Tallies
from edge.console.desks import DeskRecord
from edge.console.store import Store

QUEUES = ("suspect", "review", "audit")
"""The most urgent first. Those in `suspect` sound the alarm; once acknowledged, they wait in `review`."""


class CaseQueues:
    """The store of open cases. Each waits in one queue until it is decided."""

    def __init__(
        self, store: Store, cases: CaseStore, batches: ReceivedBatches, tallies: Tallies, alerts: Alerts
    ) -> None:
        self._store = store
        self._cases = cases
        self._batches = batches
        self._tallies = tallies
        self._alerts = alerts

    def put(self, case_number: int, queue: str) -> None:
        """Make a case wait in this queue, and in no other."""
        self._store.rows("REPLACE INTO open_cases (n, queue, opened) VALUES (?, ?, ?)", case_number, queue, time.time())

    def remove(self, case_number: int) -> None:
        """Take a case out of its queue, if it is in one."""
        self._store.rows("DELETE FROM open_cases WHERE n = ?", case_number)

    def holds(self, desk: DeskRecord, verdict_id: str) -> bool:
        """Whether the case of a desk's verdict is open."""
        select = "SELECT 1 FROM details JOIN open_cases USING (n) WHERE id = ? AND sender = ?"
        return bool(self._store.value(select, verdict_id, desk.id))

    def counts(self) -> dict[str, int]:
        """How many cases wait in each of `QUEUES`."""
        counts = dict.fromkeys(QUEUES, 0)
        for queue, count in self._store.rows("SELECT queue, count(*) FROM open_cases GROUP BY queue"):
            counts[queue] = count
        return counts

    def oldest(self, queue: str, count: int) -> list[int]:
        """The numbers of up to `count` cases that have waited longest in a queue."""
        select = "SELECT n FROM open_cases CROSS JOIN verdicts USING (n) WHERE queue = ? ORDER BY at, n LIMIT ?"
        return self._store.column(select, queue, count)

    def acknowledge(self, case_number: int, by: str) -> None:
        """Silence a suspect, and all present and later ones of its batch. Does nothing for any other case."""
        with self._store.transaction():
            suspects_of_batch = self._batches.acknowledge(case_number, by)
            self._silence(case_number, by)
            for suspect in suspects_of_batch:
                self.silence_with_batch(suspect, by)

    def silence_with_batch(self, case_number: int, by: str) -> None:
        """Silence a suspect because the login `by` has acknowledged its batch."""
        self._silence(case_number, by, with_its_batch=True)

    def _silence(self, case_number: int, by: str, **audit_details: object) -> None:
        to_review = "UPDATE open_cases SET queue = 'review' WHERE n = ? AND queue = 'suspect' RETURNING n"
        if not self._store.rows(to_review, case_number):
            return
        self._store.rows("INSERT OR IGNORE INTO acknowledgements VALUES (?, ?, ?)", case_number, by, time.time())
        self._tallies.note_acknowledged(case_number)
        self._store.audit("acknowledge", by, case=case_number, **audit_details)

    def escalate(self, after_s: float) -> None:
        """Raise one alert for each suspect, or batch with suspects, that has sounded the alarm for this long."""
        with self._store.transaction():
            for case_number in self._batches.items_to_escalate(opened_before=time.time() - after_s):
                self._store.rows("UPDATE open_cases SET escalated = 1 WHERE n = ?", case_number)
                case = self._cases.get(case_number)
                if case.batch:
                    what = f"the suspects in the batch {self._batches.get(case.batch).name}"
                else:
                    what = f"the suspect for {case.subject or 'an unknown person'}"
                text = f"Nobody has acknowledged {what} in {after_s:g} s"
                self._alerts.add(case.desk, "unacknowledged", text, case_number, shown=False)
