"""One request by one login: what its handler needs to know, and the ways in which it can answer."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse

from edge.console.core import Console
from edge.console.logins import Login
from edge.console.web.board import Board
from edge.console.web.paging import Paging
from edge.console.web.rendering import templates
from edge.errors import InkgateError

SESSION_COOKIE = "inkgate_session"
LOGIN_COOKIE = "inkgate_login"
"""Holds the CSRF token of the login form, which has no session yet."""
NOBODY = Login("", "viewer")


class OutOfDate(InkgateError):
    """The page no longer shows what the action is about. The browser loads it again, and keeps what was typed."""


@dataclass
class Visit:
    """A request that has passed the guard. A handler gets it through a parameter of the type `ThisVisit`."""

    request: Request
    login: Login

    @property
    def console(self) -> Console:
        """The console whose pages these are."""
        console: Console = self.request.app.state.console
        return console

    @property
    def board(self) -> Board:
        """The dashboard's state, which all visits share."""
        board: Board = self.request.app.state.board
        return board

    @property
    def address(self) -> str:
        """The browser's network address."""
        return self.request.client.host if self.request.client else ""

    @property
    def session_token(self) -> str:
        """The token in the session's cookie; empty if there is none."""
        return self.request.cookies.get(SESSION_COOKIE, "")

    @property
    def here(self) -> str | None:
        """The path and query by which to come back to this page; None for a form that was sent."""
        url = self.request.url
        return f"{url.path}?{url.query}".removesuffix("?") if self.request.method == "GET" else None

    @property
    def by_script(self) -> bool:
        """Whether a page's script asks, which stays on its page when it is refused."""
        return "x-inkgate-script" in self.request.headers

    @property
    def _notes_by_session(self) -> dict[str, tuple[str, ...]]:
        notes: dict[str, tuple[str, ...]] = self.request.app.state.notes
        return notes

    def known_site(self, name: str) -> str:
        """Return the name if there is such a site, and raise InkgateError if not: to open a site creates it."""
        if name not in self.console.sites.names():
            raise InkgateError(f"There is no site {name}")
        return name

    def paging(self, total: int, asked: int, key: str = "page") -> Paging:
        """The page of a list of `total` rows that the query parameter `key` has asked for."""
        return Paging(self.request.url, key, asked, total)

    def page(self, template: str, http_status: int = 200, **values: object) -> Response:
        """Answer with a template. It shows the notes that `go` has left for this session."""
        notes = () if self.by_script else self._notes_by_session.pop(self.login.csrf, ())
        html = templates.get_template(template).render(
            login=self.login, notes=notes, path=self.request.url.path, here=self.here, **values
        )
        return HTMLResponse(html, http_status)

    def go(self, path: str, *notes: str) -> Response:
        """Send the browser to another page, on which `notes` are shown."""
        if notes:
            self._notes_by_session[self.login.csrf] = notes
        return JSONResponse({"go": path}) if self.by_script else RedirectResponse(path, 303)

    def refuse(self, http_status: int, message: str) -> Response:
        """Say why nothing was done: on an error page or, to a script, in JSON."""
        if self.by_script:
            return JSONResponse({"message": message}, http_status)
        return self.page("error.html", http_status, message=message)


async def _visit_of(request: Request) -> Visit:
    visit: Visit = request.state.visit  # only the guard sets it
    return visit


ThisVisit = Annotated[Visit, Depends(_visit_of)]
