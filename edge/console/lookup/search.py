"""Find cases, newest first."""

import json
from collections.abc import Iterator
from typing import Literal, NamedTuple

from pydantic import Field

from edge import names
from edge.console.cases.case import Case
from edge.console.cases.store import SELECT_CASES
from edge.console.core import Console
from edge.console.fields import RowId
from edge.console.lookup.period import Period, end_of, start_of
from edge.console.store import LARGEST_ID
from edge.store.database import Database
from edge.verdict import Kind, Outcome

LONGEST_QUERY = 300  # characters
MOST_DIGITS = 16  # of a case's number
FEW_NAMES = 2000  # up to this many that fit are looked up one by one
MOST_COUNTED = 10_000  # hits
READ_AT_ONCE = 1000  # cases, in an export

_IN_JSON = "IN (SELECT value FROM json_each(?))"  # its parameter is a JSON array
# Its parameter is a JSON array of pairs of a site and an account.
_CASES_OF_ACCOUNTS = """SELECT n FROM json_each(?) CROSS JOIN subjects ON name = json_extract(value, '$[1]')
    CROSS JOIN verdicts ON subject = subjects.id AND site = json_extract(value, '$[0]')"""


class Filters(Period):
    """What the search page asks for. A case must fit all that is given."""

    q: str = Field(default="", max_length=LONGEST_QUERY)
    """A name, a verdict's id, or `#` and a case's number."""
    part: bool = False
    """Whether `q` may be any part of a name."""
    site: str | None = None
    desk: RowId | None = None
    verdict: Outcome | None = None
    kind: Kind | None = None
    decided: Literal["accepted", "rejected", "open"] | None = None
    before: RowId = LARGEST_ID
    """Only cases with a lower number fit. It leads from one page of hits to the next."""


class SearchHits(NamedTuple):
    """The newest cases that fit, and how many fit in all. Counting stops at `MOST_COUNTED`."""

    cases: list[Case]
    total: int


class SqlCondition(NamedTuple):
    """A condition on the table `verdicts`, with the values of its parameters."""

    sql: str
    values: list[object]
    plan: str = ""
    """How SQLite should read the table."""


def search(console: Console, filters: Filters, count: int) -> SearchHits:
    """Find up to `count` cases."""
    with console.store.reader() as reader:
        numbers = _case_numbers(console, reader, filters)
        rows = reader.rows(f"{SELECT_CASES} WHERE n {_IN_JSON} ORDER BY n DESC", json.dumps(numbers[:count]))
    return SearchHits([Case(**row) for row in rows], len(numbers))


def all_hits(console: Console, filters: Filters) -> Iterator[list[Case]]:
    """Every case that fits, some at a time, so that memory stays bounded."""
    while cases := search(console, filters, READ_AT_ONCE).cases:
        yield cases
        filters = filters.model_copy(update={"before": cases[-1].n})


def about_name(console: Console, reader: Database, text: str, *, part: bool = False) -> SqlCondition:
    """The condition for the cases of whoever has this name, and of the accounts that they sign for.

    The case of letters does not matter. With `part`, the text may be any part of the name.
    """
    folded = text.casefold()
    fits = "instr(folded, ?)" if part else "folded = ?"
    subjects = reader.column(f"SELECT name FROM subjects WHERE {fits} LIMIT ?", folded, FEW_NAMES)
    accounts = []
    for site in console.sites.names():
        accounts += [[site, account] for account in console.sites.people(site).accounts_of_any(text, part=part)]
    if part and len(subjects) == FEW_NAMES:  # so many fit that reading from the newest soon fills a page
        sql = f"(subject IN (SELECT id FROM subjects WHERE {fits}) OR n IN ({_CASES_OF_ACCOUNTS}))"
        return SqlCondition(sql, [folded, json.dumps(accounts)], plan="NOT INDEXED")
    spellings = json.dumps([text, *subjects])
    # `involved` also knows the sheets of accounts that the person no longer signs for.
    sql = f"""n IN (
        SELECT n FROM subjects CROSS JOIN verdicts ON subject = id WHERE name {_IN_JSON}
        UNION SELECT n FROM involved WHERE name {_IN_JSON} AND said != ''
        UNION {_CASES_OF_ACCOUNTS})"""
    return SqlCondition(sql, [spellings, spellings, json.dumps(accounts)])


def _about_text(console: Console, reader: Database, text: str, part: bool) -> SqlCondition:
    """A verdict's id or a case's number finds that case, unless it is somebody's name too."""
    named_cases = reader.column("SELECT n FROM details WHERE id = ?", text)
    digits = text.removeprefix("#")
    if text.startswith("#") and digits.isdecimal() and len(digits) <= MOST_DIGITS:
        named_cases.append(int(digits))
    if named_cases and not reader.value("SELECT 1 FROM subjects WHERE name = ?", text):
        return SqlCondition(f"n {_IN_JSON}", [json.dumps(named_cases)])
    return about_name(console, reader, text, part=part)


def _case_numbers(console: Console, reader: Database, filters: Filters) -> list[int]:
    value_by_comparison: dict[str, object] = {
        "n < ?": filters.before,
        "desk = ?": filters.desk,
        "at >= ?": start_of(filters.since) if filters.since else None,
        "at <= ?": end_of(filters.until) if filters.until else None,
        "site = ?": filters.site,
        "outcome = ?": filters.verdict,
        "kind = ?": filters.kind,
    }
    conditions = [SqlCondition(sql, [value]) for sql, value in value_by_comparison.items() if value is not None]
    if filters.decided == "open":
        conditions.append(SqlCondition("n IN (SELECT n FROM open_cases)", []))
    elif filters.decided:
        conditions.append(SqlCondition("decided = ?", [filters.decided]))
    plan = ""
    text = names.tidy(filters.q)
    if text:
        about_text = _about_text(console, reader, text, filters.part)
        conditions.append(about_text)
        plan = about_text.plan
    where = " AND ".join(condition.sql for condition in conditions)
    values = [value for condition in conditions for value in condition.values]
    return reader.column(f"SELECT n FROM verdicts {plan} WHERE {where} ORDER BY n DESC LIMIT ?", *values, MOST_COUNTED)
