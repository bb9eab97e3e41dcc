"""The rules for a verdict that arrives: it is stored once, queued if it needs a person, and seen beside others."""

import secrets
import time
from datetime import datetime
from typing import NamedTuple

from edge.console.alerts import Alerts
from edge.console.cases.batches import ReceivedBatches
from edge.console.cases.case import subject_of
from edge.console.cases.flags import MATCH_AFTER_SUSPECT, CaseFlags
from edge.console.cases.queues import CaseQueues
from edge.console.cases.retries import Retries
from edge.console.cases.store import CaseStore
from edge.console.cases.tallies import Tallies
from edge.console.desks import DeskRecord
from edge.console.settings import ConsoleSettings
from edge.mqtt.messages import VerdictMessage

CLOCK_SKEW_S = 300  # how far a desk's clock may be ahead of the console's, and still be believed
ID_CHARACTERS_KEPT = 180  # of an id that was used twice; with the next, it stays within the length of an id
HASH_CHARACTERS_ADDED = 16


class ArrivedCase(NamedTuple):
    """The case that a verdict became, or already was."""

    number: int
    pictures_due: bool


def _needs_review(message: VerdictMessage) -> bool:
    """True for `review` itself, and for a sheet that may well be signed but that the desk could not judge."""
    if message.verdict in ("missing", "unknown"):
        return bool(message.claim)
    return message.verdict in ("review", "unreadable")  # on an unreadable sheet, the claim may be unread too


def _trusted_time(message: VerdictMessage, now: float) -> int | None:
    """When the sheet was handed in, in Unix time, or None if the desk's clock cannot be believed."""
    try:
        stated = datetime.fromisoformat(message.time).timestamp()
    except ValueError, OverflowError:
        return None
    is_plausible = 1 <= stated < now + CLOCK_SKEW_S
    return int(stated) if message.time_trusted and is_plausible else None


def _is_same_verdict(one: VerdictMessage, other: VerdictMessage) -> bool:
    return one.sha256 == other.sha256 and one.claim == other.claim and one.verdict == other.verdict


class CaseArrivals:
    """Turns verdicts into cases. Call it inside a transaction."""

    def __init__(
        self,
        settings: ConsoleSettings,
        cases: CaseStore,
        queues: CaseQueues,
        flags: CaseFlags,
        batches: ReceivedBatches,
        retries: Retries,
        tallies: Tallies,
        alerts: Alerts,
    ) -> None:
        self.audit_share = settings.audit_share
        self._settings = settings
        self._cases = cases
        self._queues = queues
        self._flags = flags
        self._batches = batches
        self._retries = retries
        self._tallies = tallies
        self._alerts = alerts

    def add(self, desk: DeskRecord, message: VerdictMessage, body: str) -> ArrivedCase:
        """Store a verdict unless it is known, and apply the rules to it. `body` is the message as it came."""
        # A desk that was restored may use an id again. Another verdict under a known id must not be hidden by it.
        second_id = f"{message.id[:ID_CHARACTERS_KEPT]}~{message.hash[:HASH_CHARACTERS_ADDED]}"
        for verdict_id in (message.id, second_id):
            known_number = self._cases.number_of(desk, verdict_id)
            if known_number is None:
                break
            known = self._cases.get(known_number)
            if _is_same_verdict(known.message, message):
                return ArrivedCase(known.n, bool(known.pictures_due and message.pictures))
        case_number = self._add_new(desk, verdict_id, message, body)
        return ArrivedCase(case_number, bool(self._cases.get(case_number).pictures_due))

    def _add_new(self, desk: DeskRecord, verdict_id: str, message: VerdictMessage, body: str) -> int:
        now = time.time()
        trusted_time = _trusted_time(message, now)
        at = trusted_time or int(now)
        case_number = self._cases.insert(desk, verdict_id, message, body, at=at, received=now)
        if not trusted_time:
            self._retries.note_uncertain_time(desk, case_number, at)
        audited = message.verdict == "match" and secrets.SystemRandom().random() < self.audit_share
        self._tallies.add(case_number, at, desk.id, message, audited=audited)
        batch_acknowledged_by = self._batches.add(desk, case_number, at, message.batch) if message.batch else None
        if message.verdict == "suspect":
            self._queues.put(case_number, "suspect")
            if batch_acknowledged_by:
                self._queues.silence_with_batch(case_number, batch_acknowledged_by)
        elif _needs_review(message):
            self._queues.put(case_number, "review")
        elif audited:
            self._queues.put(case_number, "audit")
        self._involve_people(case_number, message, at)
        if message.continues and message.verdict != "match":
            self._flag_parts(desk, case_number, message.continues)
        return case_number

    def _involve_people(self, case_number: int, message: VerdictMessage, at: int) -> None:
        # A banknote's value is nobody, and "nobody fits" is no try against the nearest person.
        is_nobodys_try = message.kind == "banknote" or message.verdict == "unknown"
        said = "" if is_nobodys_try else message.verdict
        claim_first = sorted(message.people_concerned(), key=lambda name: name != message.claim)
        for name in claim_first:
            self._cases.involve(case_number, name, at, said)
            if said in ("match", "review", "suspect"):
                self._watch_retries(case_number, name, at, alerting=name == subject_of(message))

    def _watch_retries(self, case_number: int, name: str, at: int, alerting: bool) -> None:
        """Flag the name's matches that follow a suspect and, if `alerting`, raise an alert on too many tries."""
        series = self._retries.around(name, case_number, at)
        for match, suspect in series.matches_after_suspects():
            is_sure = match.earliest >= suspect.latest or match.stream == suspect.stream
            follows = "follows" if is_sure else "may follow"
            text = f"This match {follows} a suspect for {name} (case {suspect.n})"
            self._flags.add(match.n, MATCH_AFTER_SUSPECT, text)
        tries = series.longest_run()
        if alerting and len(tries) >= self._settings.retry_tries:
            desks = ", ".join(sorted({attempt.desk for attempt in tries}))
            text = f"{len(tries)} tries for {name} within {self._settings.retry_hours:g} hours, at {desks}"
            last = self._cases.get(tries[-1].n)
            self._alerts.add(last.desk, "repeated tries", text, last.n, about=name, replacing=True)

    def _flag_parts(self, desk: DeskRecord, case_number: int, earlier_id: str) -> None:
        """An earlier verdict may have covered only the first pages of this document, and must not stand unseen."""
        earlier = self._cases.number_of(desk, earlier_id)
        if earlier is None:
            self._flags.add(case_number, "pages added", f"This may be the rest of the document of verdict {earlier_id}")
        elif self._cases.get(earlier).outcome in ("match", "review"):
            self._flags.add(earlier, "pages added", f"More pages may have come for this document (case {case_number})")
            self._flags.add(case_number, "pages added", f"This may be the rest of case {earlier}", alerting=False)
