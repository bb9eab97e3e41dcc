"""What every page goes through: the login, its role, the CSRF check, and the templates."""

import hmac
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import urlencode, urlsplit

import jinja2
from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response, StreamingResponse
from starlette.routing import Route

from edge.console.core import Console
from edge.console.logins import Login, Role
from edge.console.web.complaints import in_words
from edge.console.web.paging import Paging
from edge.console.web.repeats import Repeats
from edge.errors import InkgateError
from edge.odds import strength_in_words
from edge.verdict import KINDS

SESSION_COOKIE = "inkgate_session"
LARGEST_FORM = 64_000
LARGEST_UPLOAD = 100_000_000
MOST_FILES = 50
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",  # a removed person's signature must not live on in a browser's cache
}
NOBODY = Login("", "viewer")


class OutOfDate(InkgateError):
    """The page no longer shows what the action is about. The browser loads it again, and keeps what was typed."""


def link(path: str, **query: object) -> str:
    given = {key: value for key, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def download(file_name: str, csv: Iterable[str]) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{file_name}"'}
    return StreamingResponse(csv, media_type="text/csv", headers=headers)


def _local(moment: float | str, pattern: str = "%Y-%m-%d %H:%M:%S") -> str:
    try:
        parsed = datetime.fromisoformat(moment) if isinstance(moment, str) else datetime.fromtimestamp(moment)
        return parsed.astimezone().strftime(pattern)
    except ValueError, OverflowError:
        return str(moment)


def _odds(log10_lr: float) -> str:
    return f"{float(f'{10 ** min(abs(log10_lr), 12):.2g}'):,.{1 if abs(log10_lr) < 1 else 0}f}"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True, auto_reload=False
)
templates.filters |= {"local": _local, "odds": _odds, "strength": strength_in_words}
templates.filters |= {"duration": _duration, "thousands": "{:,}".format}
templates.globals |= {"link": link, "KINDS": KINDS, "LARGEST_UPLOAD": LARGEST_UPLOAD, "MOST_FILES": MOST_FILES}


@dataclass
class Visit:
    request: Request
    login: Login
    form: FormData

    @property
    def console(self) -> Console:
        console: Console = self.request.app.state.console
        return console

    @property
    def address(self) -> str:
        return self.request.client.host if self.request.client else ""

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
    def number(self) -> int:
        """The number in the path."""
        return min(int(self.request.path_params["n"]), 2**62)

    def fields[Fields: BaseModel](self, model: type[Fields]) -> Fields:
        """The form or the query, checked. An empty field counts as not given."""
        given = self.form if self.request.method == "POST" else self.request.query_params
        lists = {name for name, field in model.model_fields.items() if field.default == []}
        try:
            return model.model_validate({k: given.getlist(k) if k in lists else v for k, v in given.items() if v != ""})
        except ValidationError as error:
            raise InkgateError(in_words(error, model)) from None

    def files(self) -> list[tuple[str, bytes]]:
        """The name and content of each uploaded file."""
        uploads = [file for file in self.form.getlist("files") if isinstance(file, UploadFile)]
        return [(file.filename, file.file.read()) for file in uploads if file.filename]

    def site(self, name: str) -> str:
        """The name, if there is such a site."""
        if name not in self.console.sites.names():
            raise InkgateError(f"There is no site {name}")
        return name

    def paging(self, total: int, key: str = "page") -> Paging:
        """The page that the query asks for, of a list with this many rows."""
        return Paging(self.request.url, key, total)

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        notes = () if self.by_script else self.request.app.state.notes.pop(self.login.csrf, ())
        text = templates.get_template(template).render(
            login=self.login, notes=notes, path=self.request.url.path, here=self.here, **values
        )
        return HTMLResponse(text, status)

    def go(self, path: str, *notes: str) -> Response:
        """`notes` are shown on the next page."""
        if notes:
            self.request.app.state.notes[self.login.csrf] = notes
        return JSONResponse({"go": path}) if self.by_script else RedirectResponse(path, 303)

    def refuse(self, status: int, message: str) -> Response:
        if self.by_script:
            return JSONResponse({"message": message}, status)
        return self.page("error.html", status, message=message)


Handler = Callable[[Visit], Response]


def _forged(request: Request, form: FormData, token: str) -> bool:
    origin = request.headers.get("origin")
    if origin and urlsplit(origin).netloc != request.headers.get("host"):
        return True
    return not token or not hmac.compare_digest(str(form.get("csrf", "")).encode(), token.encode())


async def _answer(request: Request, handler: Handler, role: Role | None) -> Response:
    visit = Visit(request, NOBODY, FormData())

    async def act() -> Response:
        try:
            return await run_in_threadpool(handler, visit)
        except InkgateError as error:
            return visit.refuse(409 if isinstance(error, OutOfDate) else 400, str(error))

    if role:
        login = await run_in_threadpool(visit.console.logins.session, request.cookies.get(SESSION_COOKIE, ""))
        if not login and visit.by_script:
            return visit.refuse(401, "You are logged out. Log in in another tab, and try again here.")
        if not login:
            return visit.go(link("/login", next=visit.here))
        visit.login = login
        if not login.may(role):
            return visit.refuse(403, f"This needs the role {role}")
    else:
        visit.login = NOBODY._replace(csrf=request.cookies.get("inkgate_login", ""))
    try:
        visit.form = await request.form(max_files=MOST_FILES)
    except HTTPException as error:
        if error.status_code != 400:
            raise
        return visit.refuse(400, f"The form cannot be read. It may hold up to {MOST_FILES} files")
    try:
        if request.method == "POST" and _forged(request, visit.form, visit.login.csrf):
            return visit.refuse(403, "This form is out of date, or came from another site. Reload the page")
        repeats: Repeats = request.app.state.repeats
        return await repeats.once(f"{visit.login.name} {request.url.path}", visit.form, act)
    finally:
        await visit.form.close()


def _guarded(handler: Handler, role: Role | None) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        response = await _answer(request, handler, role)
        response.headers.update(HEADERS)
        return response

    return endpoint


def _no_such_page(visit: Visit) -> Response:
    return visit.refuse(404, "There is no such page")


async def not_found(request: Request, _: Exception) -> Response:
    return await _guarded(_no_such_page, "viewer")(request)


class Routes(list[Route]):
    def add(
        self, method: str, path: str, role: Role | None, largest: int = LARGEST_FORM
    ) -> Callable[[Handler], Handler]:
        """`role` is the least that may use the route; None is for the login page alone."""

        def register(handler: Handler) -> Handler:
            self.append(Route(path, _guarded(handler, role), methods=[method], max_body_size=largest))
            return handler

        return register
