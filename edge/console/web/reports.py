"""The manager's reports, and the list of people who should be asked for more references."""

from pydantic import BaseModel
from starlette.responses import Response

from edge.console.enrolment.weak_references import ENOUGH, OLD_AFTER_YEARS
from edge.console.lookup.reports import OUTCOMES, Figures, Report, Scope, report
from edge.console.web.pages import Routes, Visit, download
from edge.mqtt.topics import Label
from edge.spreadsheet import BOM, csv_lines

routes = Routes()


class OfSite(BaseModel):
    site: Label


@routes.add("GET", "/reports", "viewer")
def show_report(visit: Visit) -> Response:
    scope, console = visit.fields(Scope), visit.console
    desks = console.desks.ever_heard()
    return visit.page("reports.html", scope=scope, report=report(console, scope), desks=desks, outcomes=OUTCOMES)


def _cells(found: Report, by: str, name: str, figures: Figures) -> dict[str, object]:
    cells: dict[str, object] = {by: name, "from": found.since, "to": found.until, "verdicts": figures.said.total()}
    for outcome in OUTCOMES:
        cells[outcome] = figures.said[outcome]
        cells[f"{outcome}_decided"] = figures.decided(outcome)
        cells[f"{outcome}_overruled"] = figures.overruled(outcome)
    return cells | {
        "median_acknowledge_s": figures.median_acknowledge_s,
        "median_decide_s": figures.median_decide_s,
        "audit_decided": figures.audited,
        "audit_rejected": figures.audit["rejected"],
        "audit_upper_share": figures.most_wrongly_passed and round(figures.most_wrongly_passed, 5),
    }


@routes.add("GET", "/reports.csv", "viewer")
def export_report(visit: Visit) -> Response:
    scope = visit.fields(Scope)
    found = report(visit.console, scope)
    rows = [_cells(found, scope.by, name, figures) for name, figures in [*found.groups.items(), ("(all)", found.total)]]
    return download("report.csv", [BOM + csv_lines([list(rows[0]), *(list(row.values()) for row in rows)])])


@routes.add("GET", "/people/weak", "viewer")
def weak_references(visit: Visit) -> Response:
    site, weak = visit.site(visit.fields(OfSite).site), visit.console.weak_references
    if visit.by_script:  # the page shows at once, and fills in as it refreshes itself
        weak.check_some(site)
    people = weak.listed(site)
    paging = visit.paging(len(people))
    return visit.page(
        "weak.html",
        site=site,
        people=people[paging.offset : paging.end],
        paging=paging,
        unchecked=len(weak.unchecked(site)),
        enough=ENOUGH,
        years=OLD_AFTER_YEARS,
    )
