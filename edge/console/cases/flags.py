"""Flags: doubts about a case that only the console can have, because it sees all desks together."""

from edge.console.alerts import Alerts
from edge.console.cases.batches import ReceivedBatches
from edge.console.cases.queues import CaseQueues
from edge.console.cases.store import CaseStore

MATCH_AFTER_SUSPECT = "match after suspect"


class CaseFlags:
    """Sends cases back to review, with the reason."""

    def __init__(self, cases: CaseStore, queues: CaseQueues, batches: ReceivedBatches, alerts: Alerts) -> None:
        self._cases = cases
        self._queues = queues
        self._batches = batches
        self._alerts = alerts

    def add(self, case_number: int, kind: str, text: str, alerting: bool = True) -> None:
        """Add a sentence to a case's flag, and send a match or a review to the review queue.

        The desk may have shown green, so if `alerting` an alert of this `kind` is raised: one for a whole batch.
        """
        case = self._cases.get(case_number)
        # However many suspects a match follows, one flag says enough.
        if case.flag and (kind == MATCH_AFTER_SUSPECT or text in case.flag):
            return
        self._cases.set_flag(case_number, f"{case.flag} {text}.".strip())
        if case.outcome in ("match", "review"):
            self._cases.turn_into_review(case_number)
            if case.queue != "review":
                self._queues.put(case_number, "review")
        if not alerting:
            return
        if case.batch:
            text = f"{text}. See the batch {self._batches.get(case.batch).name} for more like it"
            self._alerts.add(case.desk, kind, text, case_number, about=f"batch {case.batch}")
        else:
            self._alerts.add(case.desk, kind, text, case_number, about=f"case {case_number}")
