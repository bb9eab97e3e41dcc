"""The list of batches, and one batch with its cases."""

from fastapi import Response

from edge.console.web.guard import Routes
from edge.console.web.parameters import IdInPath, PageNumber
from edge.console.web.visit import ThisVisit

routes = Routes()


@routes.get("/batches", "viewer")
def list_batches(visit: ThisVisit, page: PageNumber = 1) -> Response:
    """All batches, newest first."""
    batches = visit.console.batches
    paging = visit.paging(batches.count(), page)
    return visit.page("batches.html", batches=batches.newest(paging.size, paging.offset), paging=paging)


@routes.get("/batches/{batch_id}", "viewer")
def show_batch(visit: ThisVisit, batch_id: IdInPath, page: PageNumber = 1) -> Response:
    """A batch's totals and its cases, the most urgent first."""
    console = visit.console
    batch = console.batches.get(batch_id)
    paging = visit.paging(batch.arrived, page)
    case_numbers = console.batches.cases(batch_id, paging.size, paging.offset)
    [most_urgent] = console.batches.cases(batch_id, count=1, offset=0)
    return visit.page(
        "batch.html",
        batch=batch,
        cases=[console.cases.get(case_number) for case_number in case_numbers],
        most_urgent=console.cases.get(most_urgent),
        paging=paging,
        open_for=console.attendance.open_cases(),
    )
