"""The store of cases: each desk's verdicts under the console's own numbers, and whom they concern."""

import json

from edge.console.cases.case import Case, subject_of
from edge.console.desks import DeskRecord
from edge.console.store import Store
from edge.errors import InkgateError
from edge.mqtt.messages import VerdictMessage
from edge.store.shown import Shown

SELECT_CASES = """SELECT n, verdicts.desk AS desk_id, verdicts.site, desks.name AS desk_name, outcome, at, decided,
    received, pictures_due, flag, body, queue, opened, escalated, acknowledgements.by AS acknowledged_by,
    acknowledgements.time AS acknowledged_at, batch
    FROM verdicts JOIN details USING (n) JOIN desks ON desks.id = verdicts.desk
    LEFT JOIN open_cases USING (n) LEFT JOIN acknowledgements USING (n) LEFT JOIN batch_cases USING (n)"""
"""Its columns are the fields of `Case`."""


class CaseStore:
    """Stores and finds cases. The rules for a new one are in `CaseArrivals`."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def find(self, case_number: int) -> Case | None:
        """The case with this number, or None if there is none or it is past its retention."""
        row = self._store.row(f"{SELECT_CASES} WHERE n = ?", case_number)
        return Case(**row) if row else None

    def get(self, case_number: int) -> Case:
        """Like `find`, but raises InkgateError in place of None."""
        case = self.find(case_number)
        if not case:
            raise InkgateError(f"There is no case {case_number}")
        return case

    def of_other_streams(self, desk: DeskRecord, stream: str, after: int, count: int) -> list[Case]:
        """Of a desk's next `count` cases after the number `after`, those from another ledger than `stream`."""
        next_cases = "SELECT n FROM verdicts WHERE desk = ? AND n > ? ORDER BY n LIMIT ?"
        select = f"{SELECT_CASES} WHERE n IN ({next_cases}) AND json_extract(body, '$.stream') != ? ORDER BY n"
        return [Case(**row) for row in self._store.rows(select, desk.id, after, count, stream)]

    def number_of(self, desk: DeskRecord, verdict_id: str) -> int | None:
        """The number of the case under which a desk's verdict is stored, or None."""
        number: int | None = self._store.value("SELECT n FROM details WHERE id = ? AND sender = ?", verdict_id, desk.id)
        return number

    def verdict_id(self, case_number: int) -> str:
        """The id under which a case's verdict is stored."""
        return str(self._store.value("SELECT id FROM details WHERE n = ?", case_number))

    def insert(
        self, desk: DeskRecord, verdict_id: str, message: VerdictMessage, body: str, *, at: int, received: float
    ) -> int:
        """Store a verdict as a new case, and return its number. `body` is the message as it came.

        Its pictures are due if it announces any, unless they may show a person who has been removed.
        """
        site = desk.address.site
        subject_id = self._subject_id(subject_of(message))
        insert = "INSERT INTO verdicts (desk, outcome, kind, at, site, subject) VALUES (?, ?, ?, ?, ?, ?) RETURNING n"
        case_number: int = self._store.value(insert, desk.id, message.verdict, message.kind, at, site, subject_id)
        pictures_due = message.pictures > 0 and Shown(self._store, site).note(case_number, message.people_shown())
        insert = "INSERT INTO details (n, id, sender, received, pictures_due, flag, body) VALUES (?, ?, ?, ?, ?, '', ?)"
        self._store.rows(insert, case_number, verdict_id, desk.id, received, pictures_due, body)
        return case_number

    def _subject_id(self, name: str | None) -> int | None:
        if name is None:
            return None
        subject_id = self._store.value("SELECT id FROM subjects WHERE name = ?", name)
        if not subject_id:
            insert = "INSERT INTO subjects (name, folded) VALUES (?, ?) RETURNING id"
            subject_id = self._store.value(insert, name, name.casefold())
        return int(subject_id)

    def involve(self, case_number: int, name: str, at: int, said: str) -> None:
        """Note that a case concerns a person or account. `said` is its verdict, or empty if that is no try by them."""
        self._store.rows("INSERT INTO involved (name, at, n, said) VALUES (?, ?, ?, ?)", name, at, case_number, said)

    def related(self, case: Case, count: int) -> list[Case]:
        """Up to `count` other cases under the same name, newest first."""
        select = "SELECT n FROM involved WHERE name = ? AND n != ? AND said != '' ORDER BY at DESC LIMIT ?"
        return [self.get(number) for number in self._store.column(select, case.subject or "", case.n, count)]

    def set_flag(self, case_number: int, flag: str) -> None:
        """Replace the text of a case's flag."""
        self._store.rows("UPDATE details SET flag = ? WHERE n = ?", flag, case_number)

    def turn_into_review(self, case_number: int) -> None:
        """Make `review` the case's outcome. Its message keeps what the desk said."""
        self._store.rows("UPDATE verdicts SET outcome = 'review' WHERE n = ?", case_number)

    def note_original(self, case_number: int, original: int) -> None:
        """Note that a case's signature is a copy of one in the case `original`."""
        self._store.rows("INSERT OR IGNORE INTO originals (n, original) VALUES (?, ?)", case_number, original)

    def originals(self, case: Case) -> list[int]:
        """The numbers of the cases whose signatures this one repeats, as its desk or the console found."""
        message = case.message
        repeated_ids = [message.repeat_of]
        repeated_ids += [page.repeat_of for page in message.pages]
        repeated_ids += [finding.repeat_of for finding in message.findings]
        select = """SELECT original FROM originals WHERE n = ?
            UNION SELECT n FROM details WHERE id IN (SELECT value FROM json_each(?)) AND sender = ?"""
        return self._store.column(select, case.n, json.dumps(repeated_ids), case.desk_id)
