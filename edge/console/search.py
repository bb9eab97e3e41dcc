"""Find verdicts, newest first."""

import json
from collections.abc import Iterator
from datetime import date, datetime, time
from typing import Literal

from pydantic import BaseModel, Field

from edge import names
from edge.console.cases import SELECT_CASES, Case
from edge.console.store import Store
from edge.store.database import Database
from edge.verdict import Kind, Outcome

FEW_NAMES = 2000
NEWEST = 2**62


class Filters(BaseModel):
    q: str = Field(default="", max_length=300)
    """Part of a name, a verdict's id, or `#` and a case's number."""
    site: str | None = None
    desk: int | None = Field(default=None, ge=0, le=NEWEST)
    verdict: Outcome | None = None
    kind: Kind | None = None
    decided: Literal["accepted", "rejected", "open"] | None = None
    since: date | None = Field(default=None, ge=date(1971, 1, 1), le=date(9000, 1, 1))
    until: date | None = Field(default=None, ge=date(1971, 1, 1), le=date(9000, 1, 1))
    before: int = Field(default=NEWEST, ge=0, le=NEWEST)


def _by_text(reader: Database, text: str) -> tuple[str, str, object]:
    """How to read the table, a condition, and its value."""
    exact = [n for (n,) in reader.rows("SELECT n FROM details WHERE id = ?", text)]
    if text.startswith("#") and text[1:].isdecimal() and len(text) < 18:
        exact.append(int(text[1:]))
    among = "SELECT id FROM subjects WHERE instr(folded, ?)"
    if exact and not reader.value("SELECT 1 FROM subjects WHERE name = ?", text):
        return "", "n IN (SELECT value FROM json_each(?))", json.dumps(exact)
    subjects = [subject for (subject,) in reader.rows(f"{among} LIMIT ?", text.casefold(), FEW_NAMES)]
    if len(subjects) < FEW_NAMES:
        return "INDEXED BY verdicts_by_subject", "subject IN (SELECT value FROM json_each(?))", json.dumps(subjects)
    # So many names fit that reading from the newest soon fills a page.
    return "NOT INDEXED", f"subject IN ({among})", text.casefold()


def search(store: Store, filters: Filters, count: int) -> list[Case]:
    conditions: dict[str, object] = {
        "n < ?": filters.before,
        "desk = ?": filters.desk,
        "at >= ?": filters.since and int(datetime.combine(filters.since, time.min).timestamp()),
        "at <= ?": filters.until and int(datetime.combine(filters.until, time.max).timestamp()),
        "site = ?": filters.site,
        "outcome = ?": filters.verdict,
        "kind = ?": filters.kind,
        "n IN (SELECT n FROM open_cases) AND ? NOT NULL"
        if filters.decided == "open"
        else "decided = ?": filters.decided,
    }
    with store.reader() as reader:
        plan = ""
        if text := names.tidy(filters.q):
            plan, condition, value = _by_text(reader, text)
            conditions[condition] = value
        used = {condition: value for condition, value in conditions.items() if value is not None}
        found = f"SELECT n FROM verdicts {plan} WHERE {' AND '.join(used)} ORDER BY n DESC LIMIT ?"
        rows = reader.rows(f"{SELECT_CASES} WHERE n IN ({found}) ORDER BY n DESC", *used.values(), count)
    return [Case(*row) for row in rows]


def pages_of(store: Store, filters: Filters) -> Iterator[list[Case]]:
    """Every match, in bounded memory."""
    while cases := search(store, filters, 1000):
        yield cases
        filters = filters.model_copy(update={"before": cases[-1].n})
