"""Search the audit trail."""

import json

from pydantic import BaseModel, Field, field_validator

from edge import names
from edge.console.core import Console
from edge.console.enrolment.service import FROM_CASE
from edge.console.lookup.search import NEWEST, about_name
from edge.store.ledger import LedgerEntry


class TrailFilters(BaseModel):
    case: int | None = Field(default=None, ge=0, le=NEWEST)
    customer: str = Field(default="", max_length=300)
    q: str = Field(default="", max_length=300, title="The search text")
    """Any part of an entry, such as a login, an action or a note."""

    @field_validator("case", mode="before")
    @classmethod
    def _without_number_sign(cls, typed: object) -> object:
        return typed.strip().removeprefix("#") if isinstance(typed, str) else typed


def entry_numbers(console: Console, filters: TrailFilters) -> range | list[int]:
    """The numbers of the entries that fit, newest first."""
    conditions: list[str] = []
    values: list[object] = []
    with console.store.reader() as reader:
        if filters.case is not None:
            conditions.append("(json_extract(body, '$.case') = ? OR json_extract(body, '$.origin') = ?)")
            values += [filters.case, f"{FROM_CASE}{filters.case}"]
        if customer := names.tidy(filters.customer):
            cases = about_name(console, reader, customer)
            conditions.append(
                f"""(casefold(coalesce(json_extract(body, '$.name'), '')) = ?
                    OR json_extract(body, '$.case') IN (SELECT n FROM verdicts WHERE {cases.sql}))"""
            )
            values += [customer.casefold(), *cases.values]
        if text := names.tidy(filters.q):
            conditions.append("instr(casefold(type || ' ' || body), ?)")
            values.append(json.dumps(text.casefold(), ensure_ascii=False)[1:-1])  # escaped, as the body is
        if not conditions:
            oldest = reader.value("SELECT min(seq) FROM ledger") or 1
            return range(reader.value("SELECT max(seq) FROM ledger") or 0, oldest - 1, -1)
        found = f"SELECT seq FROM ledger WHERE json_valid(body) AND {' AND '.join(conditions)} ORDER BY seq DESC"
        return [seq for (seq,) in reader.stream(found, *values)]


def entries(console: Console, numbers: range | list[int]) -> list[LedgerEntry]:
    rows = console.store.rows(
        """SELECT seq, time, type, body, previous, hash FROM ledger
           WHERE seq IN (SELECT value FROM json_each(?)) ORDER BY seq DESC""",
        json.dumps(list(numbers)),
    )
    return [LedgerEntry(*row) for row in rows]
