"""The dashboard and the alerts, the stream of events that keeps every page live, and acknowledging."""

import asyncio
import copy
import json
import time
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Form, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BeforeValidator

from edge.console.fields import PageFields, RowId
from edge.console.web.board import BoardState
from edge.console.web.guard import Routes
from edge.console.web.parameters import PageNumber
from edge.console.web.visit import ThisVisit, Visit

routes = Routes()

LOOK_EVERY_S = 0.2  # for a change that the stream should send
HEARTBEAT_S = 2.0  # after which it sends even without one


class OpenCase(PageFields):
    """The case that a page shows, if any."""

    case: RowId | None = None
    seen: str = ""
    """The version of the case that it shows."""


def _split_at_spaces(sent: list[object]) -> list[str]:
    return [word for text in sent for word in str(text).split()]


class Acknowledgement(PageFields):
    """The suspects and alerts that were on the screen: no other is acknowledged. Spaces separate their numbers."""

    cases: Annotated[list[RowId], BeforeValidator(_split_at_spaces)] = []  # noqa: RUF012
    alerts: Annotated[list[RowId], BeforeValidator(_split_at_spaces)] = []  # noqa: RUF012


@routes.get("/", "viewer")
def show_dashboard(visit: ThisVisit) -> Response:
    """The screen for the duty station."""
    return visit.page("board.html", parts=visit.board.state().parts)


@routes.get("/alerts", "viewer")
def list_alerts(visit: ThisVisit, page: PageNumber = 1) -> Response:
    """All open alerts, newest first."""
    alerts = visit.console.alerts
    paging = visit.paging(alerts.count_open(), page)
    return visit.page("alerts.html", alerts=alerts.newest_open(paging.size, paging.offset), paging=paging)


@routes.post("/acknowledge", "reviewer")
def acknowledge(visit: ThisVisit, given: Annotated[Acknowledgement, Form()]) -> Response:
    """Silence suspects, and close alerts."""
    for case_number in given.cases:
        visit.console.queues.acknowledge(case_number, visit.login.name)
    for alert_id in given.alerts:
        visit.console.alerts.acknowledge(alert_id, visit.login.name)
    return JSONResponse({})


@routes.get("/pulse", "viewer")
def pulse(visit: ThisVisit, given: Annotated[OpenCase, Query()]) -> Response:
    """What differs from page to page, and the state of the dashboard for a page that the stream does not reach."""
    return JSONResponse(
        {
            "login": visit.login.name,
            "csrf": visit.login.csrf,
            "login_left_s": visit.login.ends - time.time(),
            "case_news": _attend_case(visit, given.case, given.seen) if given.case else "",
            "state": _for_script(visit.board.state()),
        }
    )


def _attend_case(visit: Visit, case_number: int, seen_version: str) -> str:
    """Note that this login has the case open. Returns what its reviewer should know, if anything."""
    console = visit.console
    case = console.cases.get(case_number)
    if case.queue and visit.login.may("reviewer"):
        console.attendance.note_open(case_number, visit.login.name)
    if console.decisions.version_of(case) != seen_version:
        return "This case has been flagged or decided since you opened it. Reload the page: your note is kept."
    others = console.attendance.open_cases(besides=visit.login.name).get(case_number)
    return f"This case is also open for {', '.join(others)}." if others else ""


@routes.get("/events", "viewer")
def stream_events(visit: ThisVisit) -> Response:
    """Server-sent events with the dashboard's state. Each holds only the parts that have changed."""
    return StreamingResponse(_events(visit), media_type="text/event-stream")


async def _events(visit: Visit) -> AsyncIterator[str]:
    sent = BoardState()
    heartbeat_due_at = 0.0
    while not visit.board.closing:
        state = await run_in_threadpool(_state_while_logged_in, visit)
        if not state:
            return
        if state != sent or time.monotonic() > heartbeat_due_at:
            changed_parts = {name: html for name, html in state.parts.items() if html != sent.parts.get(name)}
            change = _for_script(copy.replace(state, parts=changed_parts))
            yield f"data: {json.dumps(change)}\n\n"
            sent = state
            heartbeat_due_at = time.monotonic() + HEARTBEAT_S
        await asyncio.sleep(LOOK_EVERY_S)


def _state_while_logged_in(visit: Visit) -> BoardState | None:
    return visit.board.state() if visit.console.logins.session(visit.session_token) else None


def _for_script(state: BoardState) -> dict[str, object]:
    """With the console's time, by which a browser with a wrong clock still shows the right ages."""
    return vars(state) | {"now": time.time()}
