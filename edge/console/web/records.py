"""Looking things up: search and export, the desks, and the audit trail."""

import time
from collections.abc import Iterator
from typing import get_args

from pydantic import BaseModel, Field
from starlette.responses import Response, StreamingResponse

from edge.console.cases import Case
from edge.console.search import NEWEST, Filters, pages_of, search
from edge.console.web.pages import Routes, Visit, link
from edge.spreadsheet import BOM, csv_lines
from edge.store.ledger import Entry
from edge.verdict import Outcome

routes = Routes()

PAGE = 50
COLUMNS = (
    *("case", "time", "site", "desk", "kind", "claim", "best", "verdict", "desk_verdict", "log10_lr", "reason"),
    *("flag", "decided", "file", "id", "sha256"),
)


class TrailQuery(BaseModel):
    q: str = ""
    before: int = Field(default=NEWEST, ge=0, le=NEWEST)


@routes.add("GET", "/search", "viewer")
def find(visit: Visit) -> Response:
    filters, console = visit.fields(Filters), visit.console
    cases, given = (
        search(console.store, filters, PAGE + 1),
        filters.model_dump(exclude_defaults=True, exclude={"before"}),
    )
    return visit.page(
        "search.html",
        filters=filters,
        cases=cases[:PAGE],
        older=link("/search", **given, before=cases[PAGE - 1].n) if len(cases) > PAGE else None,
        export=link("/search.csv", **given),
        desks=console.desks.ever_heard(),
        outcomes=get_args(Outcome),
    )


def _row(case: Case) -> tuple[object, ...]:
    v = case.message
    found = v.kind, v.claim, v.best, case.outcome, v.verdict, v.log10_lr, v.reason
    return case.n, v.time, case.site, case.desk_name, *found, case.flag, case.decided, v.file, v.id, v.sha256


@routes.add("GET", "/search.csv", "viewer")
def export(visit: Visit) -> Response:
    filters, store = visit.fields(Filters), visit.console.store
    store.audit("export", visit.login.name, filters=filters.model_dump(mode="json", exclude_defaults=True))

    def lines() -> Iterator[str]:
        yield BOM + csv_lines([COLUMNS])
        for cases in pages_of(store, filters):
            yield csv_lines(map(_row, cases))

    return StreamingResponse(
        lines(), media_type="text/csv", headers={"Content-Disposition": 'attachment; filename="verdicts.csv"'}
    )


@routes.add("GET", "/desks", "viewer")
def desks(visit: Visit) -> Response:
    console = visit.console
    views = console.desks.all(console.listening_since or time.time())
    streams = {(row["desk"], row["stream"]): row for row in console.store.rows("SELECT * FROM streams")}
    managed = {view.desk.address.site for view in views if view.status and view.status.people}
    return visit.page(
        "desks.html",
        views=sorted(views, key=lambda view: not view.troubled),
        streams=streams,
        heads={site: console.sites.head(site) for site in managed},
        aside=console.store.rows("SELECT * FROM set_aside ORDER BY id DESC LIMIT ?", PAGE),
    )


@routes.add("POST", "/desks/{n:int}/retire", "admin")
def retire(visit: Visit) -> Response:
    desk = visit.console.desks.get(visit.number)
    visit.console.desks.retire(desk, visit.login.name)
    return visit.go("/desks", f"{desk.address} is off the dashboard until it is heard again.")


@routes.add("GET", "/audit", "reviewer")
def audit(visit: Visit) -> Response:
    query = visit.fields(TrailQuery)
    with visit.console.store.reader() as reader:
        rows = reader.rows(
            """SELECT seq, time, type, body, previous, hash FROM ledger
               WHERE seq < ? AND instr(lower(type || ' ' || body), lower(?)) ORDER BY seq DESC LIMIT ?""",
            *(query.before, query.q.strip(), PAGE),
        )
    entries = [Entry(*row) for row in rows]
    older = link("/audit", q=query.q, before=entries[-1].seq) if len(entries) == PAGE else None
    return visit.page("audit.html", entries=entries, q=query.q, older=older)
