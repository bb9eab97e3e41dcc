"""Logging in and out, and managing logins."""

import re
import secrets
from typing import Literal

from pydantic import BaseModel
from starlette.responses import Response

from edge.console.logins import LONGEST_SESSION_S, ROLES, Role, TooManyAttempts, new_password
from edge.console.web.pages import SESSION_COOKIE, Routes, Visit
from edge.errors import InkgateError

routes = Routes()


class LoginForm(BaseModel):
    name: str = ""
    password: str = ""
    new: str = ""
    again: str = ""
    next: str = "/"
    """The page that was asked for before the login."""


class LoginChange(BaseModel):
    action: Literal["add", "role", "reset", "remove"]
    name: str
    role: Role = "viewer"


def _with_cookie(visit: Visit, response: Response, name: str, value: str) -> Response:
    secure = visit.request.url.scheme == "https"
    response.set_cookie(name, value, LONGEST_SESSION_S, httponly=True, samesite="strict", secure=secure)
    return response


def _enter(visit: Visit, name: str, path: str, *notes: str) -> Response:
    if not re.fullmatch(r"/(\w[!-~]*)?", path):  # anything else may lead to another host
        path = "/"
    token = visit.console.logins.start_session(name, visit.address)
    visit.login = visit.console.logins.session(token) or visit.login
    return _with_cookie(visit, visit.go(path, *notes), SESSION_COOKIE, token)


@routes.add("GET", "/login", None)
def login_form(visit: Visit) -> Response:
    visit.login = visit.login._replace(csrf=visit.login.csrf or secrets.token_urlsafe(24))
    page = visit.page("login.html", nobody=not visit.console.logins.all(), next=visit.fields(LoginForm).next)
    return _with_cookie(visit, page, "inkgate_login", visit.login.csrf)


@routes.add("POST", "/login", None)
def log_in(visit: Visit) -> Response:
    given = visit.fields(LoginForm)
    try:
        return _enter(visit, visit.console.logins.verify(given.name, given.password, visit.address), given.next)
    except InkgateError as error:
        status = 429 if isinstance(error, TooManyAttempts) else 401
        return visit.page("login.html", status, message=str(error), name=given.name, next=given.next)


@routes.add("POST", "/logout", "viewer")
def log_out(visit: Visit) -> Response:
    visit.console.logins.end_session(visit.request.cookies[SESSION_COOKIE])
    return visit.go("/login")


@routes.add("GET", "/logins", "viewer")
def logins(visit: Visit) -> Response:
    return visit.page("logins.html", logins=visit.console.logins.all() if visit.login.may("admin") else [], roles=ROLES)


@routes.add("POST", "/password", "viewer")
def change_password(visit: Visit) -> Response:
    given, store = visit.fields(LoginForm), visit.console.logins
    name = store.verify(visit.login.name, given.password, visit.address)
    if given.new != given.again:
        raise InkgateError("The two new passwords differ")
    store.set_password(name, given.new, name)
    return _enter(visit, name, "/", "Your password is changed.")


@routes.add("POST", "/logins", "admin")
def change_login(visit: Visit) -> Response:
    given, store, by, password = visit.fields(LoginChange), visit.console.logins, visit.login.name, new_password()
    name = given.name.strip()
    match given.action:
        case "add":
            store.add(name, given.role, password, by)
        case "reset" if name.lower() == by.lower():
            raise InkgateError("Use the form for your own password")
        case "reset":
            store.set_password(name, password, by)
        case "role":
            store.set_role(name, given.role, by)
        case "remove":
            store.remove(name, by)
    told = f"The password of {name}, shown this once: {password}" if given.action in ("add", "reset") else "Saved."
    return visit.go("/logins", told)
