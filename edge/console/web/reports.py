"""The manager's reports, and the list of people who should be asked for more references."""

from typing import Annotated

from fastapi import Query, Response

from edge.console.enrolment.weak_references import ENOUGH_REFERENCES, OLD_AFTER_YEARS
from edge.console.lookup.export import report_as_csv
from edge.console.lookup.reports import OUTCOMES, ReportScope, report
from edge.console.web.downloads import csv_response
from edge.console.web.guard import Routes
from edge.console.web.parameters import PageNumber
from edge.console.web.visit import ThisVisit
from edge.mqtt.topics import Label

routes = Routes()


@routes.get("/reports", "viewer")
def show_report(visit: ThisVisit, scope: Annotated[ReportScope, Query()]) -> Response:
    """The figures for a period."""
    console = visit.console
    desks = console.desks.ever_heard()
    return visit.page("reports.html", scope=scope, report=report(console, scope), desks=desks, outcomes=OUTCOMES)


@routes.get("/reports.csv", "viewer")
def export_report(visit: ThisVisit, scope: Annotated[ReportScope, Query()]) -> Response:
    """The same figures as CSV."""
    return csv_response("report.csv", [report_as_csv(report(visit.console, scope), scope.by)])


@routes.get("/people/weak", "viewer")
def list_weak_references(visit: ThisVisit, site: Label, page: PageNumber = 1) -> Response:
    """Whom to ask for more signatures. The page shows at once, and fills in as its script refreshes it."""
    site = visit.known_site(site)
    weak_references = visit.console.weak_references
    if visit.by_script:
        weak_references.check_some(site)
    people = weak_references.listed(site)
    paging = visit.paging(len(people), page)
    return visit.page(
        "weak.html",
        site=site,
        people=paging.of(people),
        paging=paging,
        unchecked=len(weak_references.unchecked(site)),
        enough=ENOUGH_REFERENCES,
        years=OLD_AFTER_YEARS,
    )
