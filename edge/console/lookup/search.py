"""Find verdicts, newest first."""

import json
from collections.abc import Iterator
from datetime import date, datetime, time
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, Field, model_validator

from edge import names
from edge.console.cases.store import SELECT_CASES, Case
from edge.console.core import Console
from edge.store.database import Database
from edge.verdict import Kind, Outcome

FEW_NAMES = 2000
MOST_COUNTED = 10_000
NEWEST = 2**62

Day = Annotated[date, Field(ge=date(1971, 1, 1), le=date(9000, 1, 1))]


class Period(BaseModel):
    """Whole days, in the console's local time."""

    since: Day | None = Field(default=None, title="From")
    until: Day | None = Field(default=None, title="To")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError(f"From ({self.since}) is after To ({self.until})")
        return self


class Filters(Period):
    q: str = Field(default="", max_length=300, title="The search text")
    """A name, a verdict's id, or `#` and a case's number."""
    part: bool = False
    """`q` may be any part of a name."""
    site: str | None = None
    desk: int | None = Field(default=None, ge=0, le=NEWEST)
    verdict: Outcome | None = None
    kind: Kind | None = None
    decided: Literal["accepted", "rejected", "open"] | None = None
    before: int = Field(default=NEWEST, ge=0, le=NEWEST)


class Condition(NamedTuple):
    sql: str
    values: tuple[object, ...]
    plan: str = ""
    """How SQLite should read the table."""


def start_of(day: date) -> int:
    return int(datetime.combine(day, time.min).timestamp())


def end_of(day: date) -> int:
    return int(datetime.combine(day, time.max).timestamp())


def about_name(console: Console, reader: Database, text: str, *, part: bool = False) -> Condition:
    """The cases `n` of whoever has this name in any case of letters, and those of the accounts that they sign for."""
    folded = text.casefold()
    fits = "instr({}, ?)" if part else "{} = ?"
    subjects = reader.rows(f"SELECT name FROM subjects WHERE {fits.format('folded')} LIMIT ?", folded, FEW_NAMES)
    accounts = [
        (site, account)
        for site in console.sites.names()
        for (account,) in console.sites.people(site).database.rows(
            f"SELECT DISTINCT account FROM signers WHERE {fits.format('casefold(name)')}", folded
        )
    ]
    of_accounts = """SELECT n FROM json_each(?) CROSS JOIN subjects ON name = json_extract(value, '$[1]')
        CROSS JOIN verdicts ON subject = subjects.id AND site = json_extract(value, '$[0]')"""
    if part and len(subjects) == FEW_NAMES:  # so many fit that reading from the newest soon fills a page
        sql = f"(subject IN (SELECT id FROM subjects WHERE instr(folded, ?)) OR n IN ({of_accounts}))"
        return Condition(sql, (folded, json.dumps(accounts)), "NOT INDEXED")
    spellings = json.dumps([text, *(name for (name,) in subjects)])
    # `involved` also knows the sheets of accounts that the person no longer signs for.
    sql = f"""n IN (
        SELECT n FROM subjects CROSS JOIN verdicts ON subject = id WHERE name IN (SELECT value FROM json_each(?))
        UNION SELECT n FROM involved WHERE name IN (SELECT value FROM json_each(?)) AND said != ''
        UNION {of_accounts})"""
    return Condition(sql, (spellings, spellings, json.dumps(accounts)))


def _about_text(console: Console, reader: Database, text: str, part: bool) -> Condition:
    exact = [n for (n,) in reader.rows("SELECT n FROM details WHERE id = ?", text)]
    if text.startswith("#") and text[1:].isdecimal() and len(text) < 18:
        exact.append(int(text[1:]))
    if exact and not reader.value("SELECT 1 FROM subjects WHERE name = ?", text):
        return Condition("n IN (SELECT value FROM json_each(?))", (json.dumps(exact),))
    return about_name(console, reader, text, part=part)


def _numbers(console: Console, reader: Database, filters: Filters, count: int) -> list[int]:
    simple: dict[str, object] = {
        "n < ?": filters.before,
        "desk = ?": filters.desk,
        "at >= ?": filters.since and start_of(filters.since),
        "at <= ?": filters.until and end_of(filters.until),
        "site = ?": filters.site,
        "outcome = ?": filters.verdict,
        "kind = ?": filters.kind,
        "decided = ?": None if filters.decided == "open" else filters.decided,
    }
    conditions = [Condition(sql, (value,)) for sql, value in simple.items() if value is not None]
    if filters.decided == "open":
        conditions.append(Condition("n IN (SELECT n FROM open_cases)", ()))
    if text := names.tidy(filters.q):
        conditions.append(_about_text(console, reader, text, filters.part))
    where = " AND ".join(condition.sql for condition in conditions)
    values = [value for condition in conditions for value in condition.values]
    found = f"SELECT n FROM verdicts {conditions[-1].plan} WHERE {where} ORDER BY n DESC LIMIT ?"
    return [n for (n,) in reader.rows(found, *values, count)]


def search(console: Console, filters: Filters, count: int) -> tuple[list[Case], int]:
    """The newest `count` cases that fit, and how many fit in all. Counting stops at `MOST_COUNTED`."""
    with console.store.reader() as reader:
        numbers = _numbers(console, reader, filters, MOST_COUNTED)
        rows = reader.rows(
            f"{SELECT_CASES} WHERE n IN (SELECT value FROM json_each(?)) ORDER BY n DESC", json.dumps(numbers[:count])
        )
    return [Case(*row) for row in rows], len(numbers)


def pages_of(console: Console, filters: Filters) -> Iterator[list[Case]]:
    """Every match, in bounded memory."""
    while cases := search(console, filters, 1000)[0]:
        yield cases
        filters = filters.model_copy(update={"before": cases[-1].n})
