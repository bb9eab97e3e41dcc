"""Verdicts at the console: stored once, queued for people, and decided."""

import json
import secrets
import time
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from edge.console.alerts import Alerts
from edge.console.cases.batches import ReceivedBatches
from edge.console.cases.retries import Retries
from edge.console.cases.tallies import Tallies
from edge.console.desks import DeskRecord
from edge.console.settings import ConsoleSettings
from edge.console.store import Store
from edge.errors import InkgateError
from edge.mqtt.messages import Decision, Evidence, VerdictMessage, new_id
from edge.mqtt.topics import Address
from edge.store.ledger import utc_now
from edge.store.shown import Shown

Action = Literal["confirm", "overrule"]
Ruling = Literal["accepted", "rejected"]

QUEUES = ("suspect", "review", "audit")
"""The most urgent first."""
CLOCK_SKEW_S = 300
COPY_FLAG = "The signature is a copy"
SELECT_CASES = """SELECT n, verdicts.desk, verdicts.site, desks.name, outcome, at, decided, received, pictures_due,
    flag, body, queue, opened, escalated, acknowledgements.by, acknowledgements.time, batch
    FROM verdicts JOIN details USING (n) JOIN desks ON desks.id = verdicts.desk
    LEFT JOIN open_cases USING (n) LEFT JOIN acknowledgements USING (n) LEFT JOIN batch_cases USING (n)"""


@dataclass(frozen=True)
class Case:
    """A row of `SELECT_CASES`."""

    n: int
    desk_id: int
    site: str
    desk_name: str
    outcome: str
    at: int
    decided: str | None
    received: float
    pictures_due: bool
    flag: str
    body: str
    queue: str | None
    opened: float | None
    escalated: bool | None
    acknowledged_by: str | None
    acknowledged_at: float | None
    batch: int | None

    @cached_property
    def message(self) -> VerdictMessage:
        return VerdictMessage.model_validate_json(self.body)

    @property
    def desk(self) -> DeskRecord:
        return DeskRecord(self.desk_id, Address(self.site, self.desk_name))

    @property
    def subject(self) -> str | None:
        return subject_of(self.message)

    @property
    def is_accepted(self) -> bool:
        """Accepted by a person, and not sent back to review since."""
        return self.decided == "accepted" and not self.queue

    @property
    def is_copy(self) -> bool:
        """Whether it repeats an earlier sheet. The flag outlasts the link to an original that is past its retention."""
        return bool(self.message.repeat_of) or COPY_FLAG in self.flag

    def meaning(self, action: Action) -> Ruling:
        """To confirm a match, or the claim of a review, accepts the sheet. To confirm anything else rejects it."""
        return "accepted" if (action == "confirm") == (self.outcome in ("match", "review")) else "rejected"

    def action_for(self, ruling: Ruling) -> Action:
        return "confirm" if self.meaning("confirm") == ruling else "overrule"


def subject_of(message: VerdictMessage) -> str | None:
    return message.claim or (message.best if message.verdict != "unknown" else None)


def _needs_review(message: VerdictMessage) -> bool:
    """Besides `review` itself: a sheet that may well be signed, and that the desk could not judge."""
    if message.verdict in ("missing", "unknown"):
        return bool(message.claim)
    return message.verdict in ("review", "unreadable")  # on an unreadable sheet, the claim may be unread too


def _trusted_time(message: VerdictMessage, now: float) -> int | None:
    """When the sheet was handed in, if the desk's clock can be believed."""
    try:
        stated = datetime.fromisoformat(message.time).timestamp()
    except ValueError, OverflowError:
        return None
    return int(stated) if message.time_trusted and 1 <= stated < now + CLOCK_SKEW_S else None


class CaseStore:
    def __init__(self, store: Store, alerts: Alerts, settings: ConsoleSettings) -> None:
        self.store, self.alerts, self.settings = store, alerts, settings
        self.retries = Retries(store, settings.retry_hours)
        self.tallies = Tallies(store)
        self.batches = ReceivedBatches(store)
        self.newly_decided = set[DeskRecord]()

    def get(self, n: int) -> Case:
        if row := self.store.row(f"{SELECT_CASES} WHERE n = ?", n):
            return Case(*row)
        raise InkgateError(f"There is no case {n}")

    def add(self, desk: DeskRecord, message: VerdictMessage, body: str) -> tuple[int, bool]:
        """Store a verdict unless it is known. Returns its number, and whether its pictures are still due."""
        # A desk that was restored may use an id again. Another verdict under a known id must not be hidden by it.
        for verdict_id in (message.id, f"{message.id[:180]}~{message.hash[:16]}"):
            known = self.store.row(
                "SELECT n, pictures_due, body FROM details WHERE id = ? AND sender = ?", verdict_id, desk.id
            )
            if not known:
                break
            old = VerdictMessage.model_validate_json(known["body"])
            if (old.sha256, old.claim, old.verdict) == (message.sha256, message.claim, message.verdict):
                return known["n"], bool(known["pictures_due"] and message.pictures)
        now, outcome = time.time(), message.verdict
        trusted_time = _trusted_time(message, now)
        at = trusted_time or int(now)
        n: int = self.store.value(
            "INSERT INTO verdicts VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL) RETURNING n",
            *(desk.id, outcome, message.kind, at, desk.address.site, self._subject_id(subject_of(message))),
        )
        due = message.pictures > 0 and Shown(self.store, desk.address.site).note(n, message.people_shown())
        self.store.rows("INSERT INTO details VALUES (?, ?, ?, ?, ?, '', ?)", n, verdict_id, desk.id, now, due, body)
        if not trusted_time:
            self.retries.note_uncertain_time(desk, n, at)
        audited = outcome == "match" and secrets.SystemRandom().random() < self.settings.audit_share
        self.tallies.add(n, at, desk.id, message, audited=audited)
        acknowledged_by = self.batches.add(desk, n, at, message.batch) if message.batch else None
        if outcome == "suspect":
            self._open(n, "suspect")
            if acknowledged_by:
                self._silence(n, acknowledged_by, with_its_batch=True)
        elif _needs_review(message):
            self._open(n, "review")
        elif audited:
            self._open(n, "audit")
        # A banknote's value is nobody, and "nobody fits" is no try against the nearest person.
        said = "" if message.kind == "banknote" or outcome == "unknown" else outcome
        concerned = message.people_concerned()
        for name in sorted(concerned, key=lambda name: name != message.claim):
            self.store.rows("INSERT INTO involved VALUES (?, ?, ?, ?)", name, at, n, said)
            if said in ("match", "review", "suspect"):
                self._watch_retries(n, name, at, alerting=name == subject_of(message))
        if message.continues and outcome != "match":
            self._flag_parts(desk, n, message.continues)
        return n, due

    def _flag_parts(self, desk: DeskRecord, n: int, earlier_id: str) -> None:
        """An earlier verdict may have covered only the first pages of this document, and must not stand unseen."""
        earlier = self.store.value("SELECT n FROM details WHERE id = ? AND sender = ?", earlier_id, desk.id)
        if not earlier:
            self.flag(n, "pages added", f"This may be the rest of the document of verdict {earlier_id}")
        elif self.get(earlier).outcome in ("match", "review"):
            self.flag(earlier, "pages added", f"More pages may have come for this document (case {n})")
            self.flag(n, "pages added", f"This may be the rest of case {earlier}", alerting=False)

    def _subject_id(self, name: str | None) -> int | None:
        if name is None:
            return None
        known = self.store.value("SELECT id FROM subjects WHERE name = ?", name)
        add = "INSERT INTO subjects VALUES (NULL, ?, ?) RETURNING id"
        return int(known or self.store.value(add, name, name.casefold()))

    def _open(self, n: int, queue: str) -> None:
        self.store.rows("REPLACE INTO open_cases (n, queue, opened) VALUES (?, ?, ?)", n, queue, time.time())

    def _watch_retries(self, n: int, name: str, at: int, alerting: bool) -> None:
        series = self.retries.around(name, n, at)
        for match, suspect in series.matches_after_suspects():
            is_sure = match.earliest >= suspect.latest or match.stream == suspect.stream
            follows = "follows" if is_sure else "may follow"
            self.flag(match.n, "match after suspect", f"This match {follows} a suspect for {name} (case {suspect.n})")
        tries = series.longest_run()
        if alerting and len(tries) >= self.settings.retry_tries:
            desks = ", ".join(sorted({sheet.desk for sheet in tries}))
            text = f"{len(tries)} tries for {name} within {self.settings.retry_hours:g} hours, at {desks}"
            last = self.get(tries[-1].n)
            self.alerts.add(last.desk, "repeated tries", text, last.n, about=name, replacing=True)

    def flag(self, n: int, kind: str, text: str, alerting: bool = True) -> None:
        """Send a case to review for what only the console can see. The desk may have shown green, hence the alert."""
        case = self.get(n)
        if case.flag and (kind == "match after suspect" or text in case.flag):
            return
        self.store.rows("UPDATE details SET flag = ? WHERE n = ?", f"{case.flag} {text}.".strip(), n)
        if case.outcome in ("match", "review"):
            self.store.rows("UPDATE verdicts SET outcome = 'review' WHERE n = ?", n)
            if case.queue != "review":
                self._open(n, "review")
        if alerting and case.batch:
            text = f"{text}. See the batch {self.batches.get(case.batch).name} for more like it"
            self.alerts.add(case.desk, kind, text, n, about=f"batch {case.batch}")
        elif alerting:
            self.alerts.add(case.desk, kind, text, n, about=f"case {n}")

    def add_pictures(self, n: int, evidence: Evidence) -> None:
        """Keep those of a message's pictures that are due next. Those of a person who has been removed are not."""
        held = self.store.value("SELECT count(*) FROM pictures WHERE n = ?", n)
        if not self.awaits_pictures(n) or evidence.start > held:
            return
        message = self.get(n).message
        possible_references = {finding.number for finding in message.findings if finding.may_be_reference}
        for p in evidence.pictures[held - evidence.start :]:
            picture = self.store.value(
                "INSERT INTO pictures VALUES (NULL, ?, ?, ?, ?, ?) RETURNING id", n, p.role, p.page, p.image, p.finding
            )
            is_compared = p.role == "sample" or (p.role == "ink" and p.finding in possible_references)
            if is_compared and message.kind == "signature":
                self.store.rows("INSERT INTO samples VALUES (?, 0, NULL)", picture)
        if not evidence.more:
            self.expect_no_more_pictures(n)

    def awaits_pictures(self, n: int) -> bool:
        return bool(self.store.value("SELECT pictures_due FROM details WHERE n = ?", n))

    def expect_no_more_pictures(self, n: int) -> None:
        self.store.rows("UPDATE details SET pictures_due = 0 WHERE n = ?", n)

    def is_open(self, desk: DeskRecord, verdict_id: str) -> bool:
        waiting = "SELECT 1 FROM details JOIN open_cases USING (n) WHERE id = ? AND sender = ?"
        return bool(self.store.value(waiting, verdict_id, desk.id))

    def oldest(self, queue: str, count: int, offset: int = 0) -> list[int]:
        """The numbers of the cases that have waited longest in a queue."""
        waiting = "SELECT n FROM open_cases CROSS JOIN verdicts USING (n) WHERE queue = ? ORDER BY at, n"
        return [n for (n,) in self.store.rows(f"{waiting} LIMIT ? OFFSET ?", queue, count, offset)]

    def version(self, case: Case) -> str:
        """Changes with each decision and each flag, so that nobody decides on a page that is out of date."""
        return f"{len(self.decisions(case.n))}.{len(case.flag)}"

    def pictures(self, n: int) -> list[Any]:
        return self.store.rows("SELECT id, role, page, finding FROM pictures WHERE n = ? ORDER BY id", n)

    def note_original(self, n: int, original: int) -> None:
        self.store.rows("INSERT OR IGNORE INTO originals VALUES (?, ?)", n, original)

    def originals(self, case: Case) -> list[int]:
        """The cases whose signatures this one repeats, as its desk or the console found."""
        message = case.message
        repeated = [message.repeat_of, *(part.repeat_of for part in message.pages)]
        repeated += [finding.repeat_of for finding in message.findings]
        rows = self.store.rows(
            """SELECT original FROM originals WHERE n = ?
               UNION SELECT n FROM details WHERE id IN (SELECT value FROM json_each(?)) AND sender = ?""",
            *(case.n, json.dumps(repeated), case.desk_id),
        )
        return [n for (n,) in rows]

    def acknowledge(self, n: int, by: str) -> None:
        """Silence a suspect, and all present and later ones of its batch. They wait in the review queue."""
        with self.store.transaction():
            in_batch = self.batches.acknowledge(n, by)
            self._silence(n, by)
            for other in in_batch:
                self._silence(other, by, with_its_batch=True)

    def _silence(self, n: int, by: str, **details: object) -> None:
        if self.store.rows("UPDATE open_cases SET queue = 'review' WHERE n = ? AND queue = 'suspect' RETURNING n", n):
            self.store.rows("INSERT OR IGNORE INTO acknowledgements VALUES (?, ?, ?)", n, by, time.time())
            self.tallies.note_acknowledged(n)
            self.store.audit("acknowledge", by, case=n, **details)

    def escalate(self) -> None:
        seconds = self.settings.acknowledge_s
        with self.store.transaction():
            for n in self.batches.items_to_escalate(opened_before=time.time() - seconds):
                self.store.rows("UPDATE open_cases SET escalated = 1 WHERE n = ?", n)
                case = self.get(n)
                if case.batch:
                    what = f"the suspects in the batch {self.batches.get(case.batch).name}"
                else:
                    what = f"the suspect for {case.subject or 'an unknown person'}"
                text = f"Nobody has acknowledged {what} in {seconds:g} s"
                self.alerts.add(case.desk, "unacknowledged", text, n, shown=False)

    def decide(self, n: int, action: Action, note: str, by: str) -> None:
        note = note.strip()
        if action == "overrule" and not note:
            raise InkgateError("Say in the note why you overrule this verdict")
        if len(note) > 2000:
            raise InkgateError("A note holds at most 2000 characters")
        with self.store.transaction():
            case, verdict_id = self.get(n), self.store.value("SELECT id FROM details WHERE n = ?", n)
            outcome = case.meaning(action)
            decision = Decision(
                id=new_id(), verdict_id=verdict_id, action=action, outcome=outcome, by=by, note=note, decided=utc_now()
            )
            self._apply(n, decision, case.desk_id)
        self.newly_decided.add(case.desk)
        self.store.wake()

    def _apply(self, n: int, decision: Decision, undelivered_to: int | None) -> None:
        self.store.rows(
            "INSERT INTO decisions VALUES (?, ?, ?, ?)", decision.id, n, undelivered_to, decision.model_dump_json()
        )
        self.store.rows("UPDATE verdicts SET decided = ? WHERE n = ?", decision.outcome, n)
        self.tallies.note_decided(n, decision)
        self.store.rows("DELETE FROM open_cases WHERE n = ?", n)
        self.store.rows("UPDATE alerts SET open = 0 WHERE open AND n = ?", n)
        if decision.outcome == "rejected":
            self.store.rows("DELETE FROM proposals WHERE origin = ?", f"case {n}")
        self.store.audit(decision.action, decision.by, case=n, outcome=decision.outcome, note=decision.note)

    def recorded_at(self, desk: DeskRecord, decision: Decision) -> None:
        """The desk has this decision in its ledger. One that is news here was lost with a restore."""
        n = self.store.value("SELECT n FROM details WHERE id = ? AND sender = ?", decision.verdict_id, desk.id)
        if self.store.value("SELECT 1 FROM decisions WHERE id = ?", decision.id):
            self.delivered(desk, decision.id)
        elif n and not self.store.value("SELECT 1 FROM decisions WHERE n = ? AND undelivered_to NOT NULL", n):
            self._apply(n, decision.model_copy(update={"by": f"{decision.by[:100]} (says {desk.address})"}), None)

    def delivered(self, desk: DeskRecord, decision_id: str) -> None:
        done = "UPDATE decisions SET undelivered_to = NULL WHERE id = ? AND undelivered_to = ?"
        self.store.rows(done, decision_id, desk.id)

    def undelivered(self, desk: DeskRecord) -> list[Decision]:
        rows = self.store.rows("SELECT body FROM decisions WHERE undelivered_to = ? ORDER BY rowid LIMIT 50", desk.id)
        return [Decision.model_validate_json(body) for (body,) in rows]

    def decisions(self, n: int) -> list[tuple[Decision, bool]]:
        """Oldest first, each with whether the desk has it."""
        rows = self.store.rows("SELECT body, undelivered_to FROM decisions WHERE n = ? ORDER BY rowid", n)
        return [(Decision.model_validate_json(body), desk is None) for body, desk in rows]
