"""Looking things up: search and export, the desks, and the audit trail."""

import time
from typing import get_args

from starlette.responses import Response

from edge.console.lookup import trail
from edge.console.lookup.export import exported
from edge.console.lookup.search import MOST_COUNTED, Filters, search
from edge.console.web.pages import Routes, Visit, download, link
from edge.verdict import Outcome

routes = Routes()

HITS_SHOWN = 50


@routes.add("GET", "/search", "viewer")
def find(visit: Visit) -> Response:
    filters, console = visit.fields(Filters), visit.console
    cases, hits = search(console, filters, HITS_SHOWN)
    given = filters.model_dump(exclude_defaults=True, exclude={"before"})
    return visit.page(
        "search.html",
        filters=filters,
        cases=cases,
        hits=hits,
        all_counted=hits < MOST_COUNTED,
        older=link("/search", **given, before=cases[-1].n) if hits > len(cases) else None,
        wider=link("/search", **given, part="true") if filters.q and not filters.part else None,
        desks=console.desks.ever_heard(),
        outcomes=get_args(Outcome),
    )


@routes.add("GET", "/search.csv", "viewer")
def export(visit: Visit) -> Response:
    filters, console = visit.fields(Filters), visit.console
    console.store.audit("export", visit.login.name, filters=filters.model_dump(mode="json", exclude_defaults=True))
    return download("verdicts.csv", exported(console, filters))


@routes.add("GET", "/desks", "viewer")
def desks(visit: Visit) -> Response:
    console = visit.console
    views = console.desks.all(console.listening_since or time.time())
    streams = {(row["desk"], row["stream"]): row for row in console.store.rows("SELECT * FROM streams")}
    managed = {view.desk.address.site for view in views if view.status and view.status.people}
    paging = visit.paging(console.store.value("SELECT count(*) FROM set_aside"))
    return visit.page(
        "desks.html",
        paging=paging,
        views=sorted(views, key=lambda view: not view.troubled),
        streams=streams,
        heads={site: console.sites.head(site) for site in managed},
        aside=console.store.rows(
            "SELECT * FROM set_aside ORDER BY id DESC LIMIT ? OFFSET ?", paging.size, paging.offset
        ),
    )


@routes.add("POST", "/desks/{n:int}/retire", "admin")
def retire(visit: Visit) -> Response:
    desk = visit.console.desks.get(visit.number)
    visit.console.desks.retire(desk, visit.login.name)
    return visit.go("/desks", f"{desk.address} is off the dashboard until it is heard again.")


@routes.add("GET", "/audit", "reviewer")
def audit(visit: Visit) -> Response:
    filters = visit.fields(trail.TrailFilters)
    numbers = trail.entry_numbers(visit.console, filters)
    paging = visit.paging(len(numbers))
    entries = trail.entries(visit.console, numbers[paging.offset : paging.end])
    return visit.page("audit.html", entries=entries, filters=filters, paging=paging)
