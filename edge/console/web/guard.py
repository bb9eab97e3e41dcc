"""What every request passes before its handler: the login, its role, the size limit, the CSRF check and the repeats.

These are in a route class and not in dependencies, because FastAPI reads a form before it runs those: a stranger could
have an upload stored.
"""

import hmac
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.datastructures import FormData
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from edge.console.logins import Role
from edge.console.web.complaints import in_words
from edge.console.web.limits import LARGEST_FORM, MOST_FILES
from edge.console.web.rendering import link
from edge.console.web.repeats import Repeats
from edge.console.web.visit import LOGIN_COOKIE, NOBODY, OutOfDate, Visit
from edge.errors import InkgateError

SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",  # a removed person's signature must not live on in a browser's cache
}
NO_SUCH_PAGE = "There is no such page"

type Handler = Callable[..., Response]
type BoundHandler = Callable[[Request], Awaitable[Response]]
"""A handler together with FastAPI's binding of its parameters."""


class GuardedRoute(APIRoute):
    """A route that needs a login with at least `role`. None is for the login page alone."""

    def __init__(self, method: str, path: str, handler: Handler, role: Role | None, largest_body: int) -> None:
        self.role = role
        super().__init__(path, handler, methods=[method], max_body_size=largest_body)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        """Put the guard before FastAPI's own handling."""
        bound_handler = super().get_route_handler()

        async def guarded_handler(request: Request) -> Response:
            return await _guarded(request, self.role, bound_handler)

        return guarded_handler


class Routes(list[GuardedRoute]):
    """The routes of one module. Unlike FastAPI's router, it has no way to add one without saying who may use it."""

    def get(self, path: str, role: Role | None) -> Callable[[Handler], Handler]:
        """Decorate the handler of a page."""
        return self._adder("GET", path, role, LARGEST_FORM)

    def post(self, path: str, role: Role | None, largest_body: int = LARGEST_FORM) -> Callable[[Handler], Handler]:
        """Decorate the handler of a form, which may have up to `largest_body` bytes."""
        return self._adder("POST", path, role, largest_body)

    def _adder(self, method: str, path: str, role: Role | None, largest_body: int) -> Callable[[Handler], Handler]:
        def add(handler: Handler) -> Handler:
            self.append(GuardedRoute(method, path, handler, role, largest_body))
            return handler

        return add


async def no_such_page(request: Request, _: Exception) -> Response:
    """Answer for a path that has no route. A stranger is sent to the login page, as for any other."""
    visit = Visit(request, NOBODY)
    response = await _identify(visit, "viewer") or visit.refuse(404, NO_SUCH_PAGE)
    response.headers.update(SECURITY_HEADERS)
    return response


async def _guarded(request: Request, role: Role | None, handler: BoundHandler) -> Response:
    visit = Visit(request, NOBODY)
    request.state.visit = visit
    refusal = await _identify(visit, role)
    if refusal:
        response = refusal
    elif request.method == "POST":
        response = await _take_form(visit, handler)
    else:
        response = await _run(visit, handler)
    response.headers.update(SECURITY_HEADERS)
    return response


async def _identify(visit: Visit, role: Role | None) -> Response | None:
    """Set the visit's login. Returns the refusal if there is none, or its role is too low."""
    if role is None:
        visit.login = NOBODY._replace(csrf=visit.request.cookies.get(LOGIN_COOKIE, ""))
        return None
    login = await run_in_threadpool(visit.console.logins.session, visit.session_token)
    if not login and visit.by_script:
        return visit.refuse(401, "You are logged out. Log in in another tab, and try again here.")
    if not login:
        return visit.go(link("/login", next=visit.here))
    visit.login = login
    if not login.may(role):
        return visit.refuse(403, f"This needs the role {role}")
    return None


async def _take_form(visit: Visit, handler: BoundHandler) -> Response:
    request = visit.request
    try:
        form = await request.form(max_files=MOST_FILES)  # the request keeps it for FastAPI's binding
    except HTTPException as error:
        if error.status_code != 400:  # such as that the body is too large
            raise
        return visit.refuse(400, f"The form cannot be read. It may hold up to {MOST_FILES} files")
    try:
        if not _is_from_own_page(visit, form):
            return visit.refuse(403, "This form is out of date, or came from another site. Reload the page")
        repeats: Repeats = request.app.state.repeats
        return await repeats.once(f"{visit.login.name} {request.url.path}", form, lambda: _run(visit, handler))
    finally:
        await form.close()


def _is_from_own_page(visit: Visit, form: FormData) -> bool:
    headers = visit.request.headers
    origin = headers.get("origin")
    if origin and urlsplit(origin).netloc != headers.get("host"):
        return False
    sent_token = str(form.get("csrf", ""))
    return bool(visit.login.csrf) and hmac.compare_digest(sent_token.encode(), visit.login.csrf.encode())


async def _run(visit: Visit, handler: BoundHandler) -> Response:
    """Run the handler, and turn what is wrong with the request into an answer in plain words."""
    try:
        return await handler(visit.request)
    except RequestValidationError as error:
        fault = error.errors()[0]
        if fault["loc"][0] == "path":
            return visit.refuse(404, NO_SUCH_PAGE)
        return visit.refuse(400, in_words(fault))
    except OutOfDate as error:
        return visit.refuse(409, str(error))
    except InkgateError as error:
        return visit.refuse(400, str(error))
