"""Search the audit trail."""

import json
from collections.abc import Sequence

from pydantic import Field, field_validator

from edge import names
from edge.console.core import Console
from edge.console.enrolment.proposals import case_origin
from edge.console.fields import PageFields, RowId
from edge.console.lookup.search import LONGEST_QUERY, about_name
from edge.store.ledger import LedgerEntry


class TrailFilters(PageFields):
    """What the page of the audit trail asks for. An entry must fit all that is given."""

    case: RowId | None = None
    customer: str = Field(default="", max_length=LONGEST_QUERY)
    q: str = Field(default="", max_length=LONGEST_QUERY)
    """Any part of an entry, such as a login, an action or a note."""

    @field_validator("case", mode="before")
    @classmethod
    def _without_number_sign(cls, typed: object) -> object:
        return typed.strip().removeprefix("#") if isinstance(typed, str) else typed


def entry_numbers(console: Console, filters: TrailFilters) -> Sequence[int]:
    """The numbers of the entries that fit, newest first."""
    customer = names.tidy(filters.customer)
    text = names.tidy(filters.q)
    conditions: list[str] = []
    values: list[object] = []
    with console.store.reader() as reader:
        if filters.case is not None:
            conditions.append("(json_extract(body, '$.case') = ? OR json_extract(body, '$.origin') = ?)")
            values += [filters.case, case_origin(filters.case)]
        if customer:
            cases = about_name(console, reader, customer)
            names_customer = "casefold(coalesce(json_extract(body, '$.name'), '')) = ?"
            names_their_case = f"json_extract(body, '$.case') IN (SELECT n FROM verdicts WHERE {cases.sql})"
            conditions.append(f"({names_customer} OR {names_their_case})")
            values += [customer.casefold(), *cases.values]
        if text:
            conditions.append("instr(casefold(type || ' ' || body), ?)")
            values.append(json.dumps(text.casefold(), ensure_ascii=False)[1:-1])  # escaped, as the body is
        if not conditions:
            oldest = reader.value("SELECT min(seq) FROM ledger") or 1
            newest = reader.value("SELECT max(seq) FROM ledger") or 0
            return range(newest, oldest - 1, -1)
        select = f"SELECT seq FROM ledger WHERE json_valid(body) AND {' AND '.join(conditions)} ORDER BY seq DESC"
        return [row["seq"] for row in reader.stream(select, *values)]


def entries(console: Console, numbers: Sequence[int]) -> list[LedgerEntry]:
    """The entries with these numbers, newest first."""
    select = """SELECT seq, time, type, body, previous, hash FROM ledger
        WHERE seq IN (SELECT value FROM json_each(?)) ORDER BY seq DESC"""
    return [LedgerEntry(*row) for row in console.store.rows(select, json.dumps(list(numbers)))]
