"""Looking things up: search and export, the desks, and the audit trail."""

from typing import Annotated, NamedTuple

from fastapi import Query, Response

from edge.console.core import Console
from edge.console.delivery.streams import StreamState
from edge.console.desks import DeskView
from edge.console.lookup import trail
from edge.console.lookup.export import cases_as_csv
from edge.console.lookup.reports import OUTCOMES
from edge.console.lookup.search import MOST_COUNTED, Filters, search
from edge.console.web.downloads import csv_response
from edge.console.web.guard import Routes
from edge.console.web.parameters import IdInPath, PageNumber
from edge.console.web.rendering import link
from edge.console.web.visit import ThisVisit

routes = Routes()

HITS_SHOWN = 50


class DeskRow(NamedTuple):
    """A desk, with how far it and the console have caught up with each other."""

    view: DeskView
    ledger: StreamState | None
    has_all_people: bool


@routes.get("/search", "viewer")
def search_cases(visit: ThisVisit, filters: Annotated[Filters, Query()]) -> Response:
    """The newest cases that fit the filters."""
    hits = search(visit.console, filters, HITS_SHOWN)
    query = filters.model_dump(exclude_defaults=True, exclude={"before"})
    has_older = hits.total > len(hits.cases)
    may_widen = filters.q and not filters.part
    return visit.page(
        "search.html",
        filters=filters,
        hits=hits,
        all_counted=hits.total < MOST_COUNTED,
        older=link("/search", **query, before=hits.cases[-1].n) if has_older else None,
        wider=link("/search", **query, part="true") if may_widen else None,
        desks=visit.console.desks.ever_heard(),
        outcomes=OUTCOMES,
    )


@routes.get("/search.csv", "viewer")
def export_cases(visit: ThisVisit, filters: Annotated[Filters, Query()]) -> Response:
    """All cases that fit the filters, as CSV. The audit trail notes who has asked for what."""
    asked_for = filters.model_dump(mode="json", exclude_defaults=True)
    visit.console.store.audit("export", visit.login.name, filters=asked_for)
    return csv_response("verdicts.csv", cases_as_csv(visit.console, filters))


@routes.get("/desks", "viewer")
def list_desks(visit: ThisVisit, page: PageNumber = 1) -> Response:
    """All desks, the troubled ones first, and the messages that were set aside."""
    console = visit.console
    views = sorted(console.desk_views(), key=lambda view: not view.troubled)
    paging = visit.paging(console.set_aside.count(), page)
    return visit.page(
        "desks.html",
        desks=[_desk_row(console, view) for view in views],
        set_aside=console.set_aside.newest(paging.size, paging.offset),
        paging=paging,
    )


def _desk_row(console: Console, view: DeskView) -> DeskRow:
    status = view.status
    if not status:
        return DeskRow(view, ledger=None, has_all_people=False)
    has_all_people = bool(status.people) and status.people == console.sites.log(view.desk.address.site).head()
    return DeskRow(view, console.streams.state(view.desk, status.stream), has_all_people)


@routes.post("/desks/{desk_id}/retire", "admin")
def retire_desk(visit: ThisVisit, desk_id: IdInPath) -> Response:
    """Take a desk off the dashboard."""
    desk = visit.console.desks.get(desk_id)
    visit.console.desks.retire(desk, visit.login.name)
    return visit.go("/desks", f"{desk.address} is off the dashboard until it is heard again.")


@routes.get("/audit", "reviewer")
def search_trail(visit: ThisVisit, filters: Annotated[trail.TrailFilters, Query()], page: PageNumber = 1) -> Response:
    """The entries of the audit trail that fit the filters, newest first."""
    numbers = trail.entry_numbers(visit.console, filters)
    paging = visit.paging(len(numbers), page)
    entries = trail.entries(visit.console, paging.of(numbers))
    return visit.page("audit.html", entries=entries, filters=filters, paging=paging)
