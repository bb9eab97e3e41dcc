"""The duty-station dashboard, and the stream of events that keeps it live."""

import asyncio
import json
import threading
import time
from collections.abc import AsyncIterator
from typing import Any, NamedTuple

from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.responses import JSONResponse, Response, StreamingResponse

from edge.console.cases.batches import Batch
from edge.console.cases.store import Case
from edge.console.core import Console
from edge.console.web.pages import SESSION_COOKIE, Routes, Visit, templates

routes = Routes()

FRAME_S, HEARTBEAT_S = 0.2, 2.0
SUSPECTS_SHOWN = 4
ALERTS_SHOWN = 3
CASES_SHOWN = 7
DESKS_SHOWN = 30  # beyond this, only the troubled ones
DESKS_FRESH_S = 0.9


class Item(NamedTuple):
    """One line of a list: a case, or the whole batch to which it belongs."""

    case: Case
    batch: Batch | None


class Board:
    """Rendered once for all who watch, and only when something has changed."""

    def __init__(self, console: Console) -> None:
        self.console, self.closing = console, False
        self._lock, self._drawn_for, self._state = threading.Lock(), object(), dict[str, Any]()
        self._desks_due = 0.0
        self._desks_html = ""
        self._troubled: list[int] = []

    def _items(self, numbers: list[int]) -> list[Item]:
        cases = self.console.cases
        return [Item(case, cases.batches.get(case.batch) if case.batch else None) for case in map(cases.get, numbers)]

    def queue(self, name: str, count: int, offset: int = 0) -> list[Item]:
        return self._items(self.console.cases.batches.oldest_items(name, count, offset))

    def counts(self) -> dict[str, int]:
        store = self.console.store
        queues = dict(map(tuple, store.rows("SELECT queue, count(*) FROM open_cases GROUP BY queue")))
        alerts = self.console.alerts.count_open()
        proposals = store.value("SELECT count(*) FROM proposals")
        return {"suspect": 0, "review": 0, "audit": 0, **queues, "alerts": alerts, "proposals": proposals}

    def state(self) -> dict[str, Any]:
        console = self.console
        with self._lock:
            moment = console.store.revision, console.problem, int(time.monotonic())
            if moment != self._drawn_for:
                self._drawn_for, self._state = moment, self._draw()
            return self._state

    def _draw_desks(self, draw: Any) -> None:
        desks = self.console.desks.all(self.console.listening_since or time.time())
        troubled = [view for view in desks if view.troubled]
        shown = sorted(desks, key=lambda view: not view.troubled) if len(desks) <= DESKS_SHOWN else troubled
        self._desks_due = time.monotonic() + DESKS_FRESH_S
        self._desks_html = draw.desks(shown, len(desks), len(troubled))
        self._troubled = [view.desk.id for view in troubled]

    def _draw(self) -> dict[str, Any]:
        console = self.console
        draw: Any = templates.get_template("board_parts.html").module
        if time.monotonic() > self._desks_due:
            self._draw_desks(draw)
        latest = self._items(console.cases.batches.latest_items(CASES_SHOWN))
        counts = self.counts() | {"troubled": len(self._troubled)}
        return {
            "problem": console.problem,
            "counts": counts,
            "troubled": self._troubled,
            "newest": latest[0].case.n if latest else 0,
            "parts": {
                "counts": draw.totals(counts),
                "suspects": draw.suspects(self.queue("suspect", SUSPECTS_SHOWN), counts, bool(console.problem)),
                "alerts": draw.alerts(console.alerts.newest_open(ALERTS_SHOWN), counts),
                "queue": draw.queue(self.queue("review", CASES_SHOWN), counts),
                "latest": draw.latest(latest),
                "desks": self._desks_html,
            },
        }


def board_of(visit: Visit) -> Board:
    board: Board = visit.request.app.state.board
    return board


@routes.add("GET", "/", "viewer")
def dashboard(visit: Visit) -> Response:
    return visit.page("board.html", parts=board_of(visit).state()["parts"])


@routes.add("GET", "/alerts", "viewer")
def all_alerts(visit: Visit) -> Response:
    paging = visit.paging(visit.console.alerts.count_open())
    return visit.page("alerts.html", alerts=visit.console.alerts.newest_open(paging.size, paging.offset), paging=paging)


class OpenCase(BaseModel):
    case: int | None = Field(default=None, ge=0, lt=2**62)
    seen: str = ""
    """The version of the case that the page shows."""


def _case_news(visit: Visit, n: int, seen: str) -> str:
    """Notes that this login has the case open. Returns what its reviewer should know."""
    console, login = visit.console, visit.login
    case = console.cases.get(n)
    if case.queue and login.may("reviewer"):
        console.attendance.note_open(n, login.name)
    if console.cases.version(case) != seen:
        return "This case has been flagged or decided since you opened it. Reload the page: your note is kept."
    others = console.attendance.open_cases(besides=login.name).get(n)
    return f"This case is also open for {', '.join(others)}." if others else ""


@routes.add("GET", "/pulse", "viewer")
def pulse(visit: Visit) -> Response:
    """What differs from page to page, and the state of the dashboard for a page that the stream does not reach."""
    given = visit.fields(OpenCase)
    return JSONResponse(
        {
            "login": visit.login.name,
            "csrf": visit.login.csrf,
            "login_left_s": visit.login.ends - time.time(),
            "case_news": _case_news(visit, given.case, given.seen) if given.case else "",
            "state": board_of(visit).state() | {"now": time.time()},
        }
    )


@routes.add("GET", "/events", "viewer")
def events(visit: Visit) -> Response:
    board, token = board_of(visit), visit.request.cookies[SESSION_COOKIE]

    def look() -> dict[str, Any] | None:
        return board.state() if visit.console.logins.session(token) else None

    async def stream() -> AsyncIterator[str]:
        sent, due = dict[str, Any](parts={}), 0.0
        while not board.closing and (state := await run_in_threadpool(look)):
            if state != sent or time.monotonic() > due:
                changed = {name: html for name, html in state["parts"].items() if html != sent["parts"].get(name)}
                yield f"data: {json.dumps(state | {'parts': changed, 'now': time.time()})}\n\n"
                sent, due = state, time.monotonic() + HEARTBEAT_S
            await asyncio.sleep(FRAME_S)

    return StreamingResponse(stream(), media_type="text/event-stream")


class Acknowledgement(BaseModel):
    """Only what was on the screen can be acknowledged."""

    cases: str = ""
    alerts: str = ""


@routes.add("POST", "/acknowledge", "reviewer")
def acknowledge(visit: Visit) -> Response:
    given, console = visit.fields(Acknowledgement), visit.console
    for numbers, silence in ((given.cases, console.cases.acknowledge), (given.alerts, console.alerts.acknowledge)):
        for number in numbers.split():
            if number.isdecimal() and len(number) < 18:
                silence(int(number), visit.login.name)
    return JSONResponse({})
