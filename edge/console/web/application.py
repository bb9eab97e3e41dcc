"""The web application: all routes, the static files, and the state that requests share."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from edge.console.core import Console
from edge.console.web import access, approvals, batches, dashboard, editor, forms, people, records, reports, review
from edge.console.web.board import Board
from edge.console.web.guard import no_such_page
from edge.console.web.repeats import Repeats

_MODULES_WITH_ROUTES = (access, dashboard, review, batches, records, people, approvals, forms, editor, reports)
ROUTES = [route for module in _MODULES_WITH_ROUTES for route in module.routes]


def application(console: Console) -> FastAPI:
    """The application that serves this console's pages."""
    app = FastAPI(
        openapi_url=None,  # and with it FastAPI's own pages, which would need no login
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.routes.extend(ROUTES)
    app.mount("/static", StaticFiles(packages=[("edge.console.web", "static")]))
    app.add_exception_handler(404, no_such_page)
    app.state.console = console
    app.state.board = Board(console)
    app.state.notes = {}
    app.state.repeats = Repeats()
    return app
