"""People's decisions on cases, which are kept until the desk has them in its ledger too."""

from typing import NamedTuple

from edge.console.alerts import Alerts
from edge.console.cases.case import Action, Case
from edge.console.cases.queues import CaseQueues
from edge.console.cases.store import CaseStore
from edge.console.cases.tallies import Tallies
from edge.console.desks import DeskRecord
from edge.console.enrolment.proposals import ProposalStore
from edge.console.store import Store
from edge.errors import InkgateError
from edge.mqtt.messages import Decision, new_id
from edge.store.ledger import utc_now

LONGEST_NOTE = 2000  # characters
LONGEST_AUTHOR = 100  # characters of the name that a desk gives for a decision's author
SENT_AT_ONCE = 50


class StoredDecision(NamedTuple):
    """A decision, and whether the desk has confirmed that it holds it."""

    decision: Decision
    delivered: bool


class CaseDecisions:
    """The store of decisions. A case may have several, of which the last counts."""

    def __init__(
        self,
        store: Store,
        cases: CaseStore,
        queues: CaseQueues,
        tallies: Tallies,
        alerts: Alerts,
        proposals: ProposalStore,
    ) -> None:
        self._store = store
        self._cases = cases
        self._queues = queues
        self._tallies = tallies
        self._alerts = alerts
        self._proposals = proposals
        self.desks_to_tell: set[DeskRecord] = set()
        """Those with a new decision. The hub takes each out as it publishes."""

    def decide(self, case_number: int, action: Action, note: str, by: str) -> None:
        """Close a case with the decision of the login `by`. Raises InkgateError if the note is missing or too long."""
        note = note.strip()
        if action == "overrule" and not note:
            raise InkgateError("Say in the note why you overrule this verdict")
        if len(note) > LONGEST_NOTE:
            raise InkgateError(f"A note holds at most {LONGEST_NOTE} characters")
        with self._store.transaction():
            case = self._cases.get(case_number)
            decision = Decision(
                id=new_id(),
                verdict_id=self._cases.verdict_id(case_number),
                action=action,
                outcome=case.ruling_of(action),
                by=by,
                note=note,
                decided=utc_now(),
            )
            self._apply(case_number, decision, undelivered_to=case.desk_id)
        self.desks_to_tell.add(case.desk)
        self._store.wake()

    def _apply(self, case_number: int, decision: Decision, undelivered_to: int | None) -> None:
        insert = "INSERT INTO decisions (id, n, undelivered_to, body) VALUES (?, ?, ?, ?)"
        self._store.rows(insert, decision.id, case_number, undelivered_to, decision.model_dump_json())
        self._store.rows("UPDATE verdicts SET decided = ? WHERE n = ?", decision.outcome, case_number)
        self._tallies.note_decided(case_number, decision)
        self._queues.remove(case_number)
        self._alerts.close_about_case(case_number)
        if decision.outcome == "rejected":
            self._proposals.remove_from_case(case_number)
        self._store.audit(decision.action, decision.by, case=case_number, outcome=decision.outcome, note=decision.note)

    def of_case(self, case_number: int) -> list[StoredDecision]:
        """A case's decisions, oldest first."""
        rows = self._store.rows("SELECT body, undelivered_to FROM decisions WHERE n = ? ORDER BY rowid", case_number)
        return [
            StoredDecision(Decision.model_validate_json(row["body"]), delivered=row["undelivered_to"] is None)
            for row in rows
        ]

    def version_of(self, case: Case) -> str:
        """A text that changes with each decision and each flag, so that nobody decides on an outdated page."""
        return f"{len(self.of_case(case.n))}.{len(case.flag)}"

    def undelivered(self, desk: DeskRecord) -> list[Decision]:
        """The oldest decisions that a desk has not confirmed."""
        select = "SELECT body FROM decisions WHERE undelivered_to = ? ORDER BY rowid LIMIT ?"
        return [Decision.model_validate_json(body) for body in self._store.column(select, desk.id, SENT_AT_ONCE)]

    def mark_delivered(self, desk: DeskRecord, decision_id: str) -> None:
        """Note that a desk holds one of the decisions that were meant for it."""
        update = "UPDATE decisions SET undelivered_to = NULL WHERE id = ? AND undelivered_to = ?"
        self._store.rows(update, decision_id, desk.id)

    def take_from_ledger(self, desk: DeskRecord, decision: Decision) -> None:
        """Take note of a decision in a desk's ledger.

        One that is news here was lost with a restore. It is made again, unless a newer one is on its way to the desk.
        """
        if self._store.value("SELECT 1 FROM decisions WHERE id = ?", decision.id):
            self.mark_delivered(desk, decision.id)
            return
        case_number = self._cases.number_of(desk, decision.verdict_id)
        if case_number is None:
            return
        if self._store.value("SELECT 1 FROM decisions WHERE n = ? AND undelivered_to NOT NULL", case_number):
            return
        author = f"{decision.by[:LONGEST_AUTHOR]} (says {desk.address})"
        self._apply(case_number, decision.model_copy(update={"by": author}), undelivered_to=None)
