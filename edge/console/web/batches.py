"""The list of batches, and one batch with its cases."""

from starlette.responses import Response

from edge.console.web.pages import Routes, Visit

routes = Routes()


@routes.add("GET", "/batches", "viewer")
def all_batches(visit: Visit) -> Response:
    batches = visit.console.cases.batches
    paging = visit.paging(batches.count())
    return visit.page("batches.html", batches=batches.newest(paging.size, paging.offset), paging=paging)


@routes.add("GET", "/batches/{n:int}", "viewer")
def show_batch(visit: Visit) -> Response:
    cases = visit.console.cases
    batch = cases.batches.get(visit.number)
    paging = visit.paging(batch.arrived)
    shown = [cases.get(n) for n in cases.batches.cases(batch.id, paging.size, paging.offset)]
    [first] = cases.batches.cases(batch.id, 1, 0)
    open_for = visit.console.attendance.open_cases()
    return visit.page("batch.html", batch=batch, cases=shown, first=cases.get(first), paging=paging, open_for=open_for)
