"""Logging in and out, and managing logins."""

import re
from typing import Annotated, Literal

from fastapi import Form, Response

from edge.console.fields import PageFields
from edge.console.logins import LONGEST_SESSION_S, ROLES, Role, TooManyAttempts, new_csrf_token, new_password
from edge.console.web.guard import Routes
from edge.console.web.visit import LOGIN_COOKIE, SESSION_COOKIE, ThisVisit, Visit
from edge.errors import InkgateError

routes = Routes()

OWN_PATH = re.compile(r"/(\w[!-~]*)?")  # anything else may lead to another host


class LoginForm(PageFields):
    """What the login page sends."""

    name: str = ""
    password: str = ""
    next: str = "/"
    """The page that was asked for before the login."""


class PasswordChange(PageFields):
    """A login's current password, and its new one twice."""

    password: str = ""
    new: str = ""
    again: str = ""


class LoginChange(PageFields):
    """What an admin does to a login."""

    action: Literal["add", "role", "reset", "remove"]
    name: str
    role: Role = "viewer"


@routes.get("/login", role=None)
def show_login(visit: ThisVisit, next: str = "/") -> Response:
    """The login form. Its CSRF token goes into a cookie of its own."""
    if not visit.login.csrf:
        visit.login = visit.login._replace(csrf=new_csrf_token())
    page = visit.page("login.html", nobody=not visit.console.logins.all(), next=next)
    return _with_cookie(visit, page, LOGIN_COOKIE, visit.login.csrf)


@routes.post("/login", role=None)
def log_in(visit: ThisVisit, given: Annotated[LoginForm, Form()]) -> Response:
    """Start a session, or show the form again with the reason."""
    try:
        name = visit.console.logins.verify(given.name, given.password, visit.address)
    except InkgateError as error:
        http_status = 429 if isinstance(error, TooManyAttempts) else 401
        return visit.page("login.html", http_status, message=str(error), name=given.name, next=given.next)
    return _start_session(visit, name, given.next if OWN_PATH.fullmatch(given.next) else "/")


@routes.post("/logout", "viewer")
def log_out(visit: ThisVisit) -> Response:
    """End this session."""
    visit.console.logins.end_session(visit.session_token)
    return visit.go("/login")


@routes.get("/logins", "viewer")
def list_logins(visit: ThisVisit) -> Response:
    """The form for one's own password and, for an admin, all logins."""
    logins = visit.console.logins.all() if visit.login.may("admin") else []
    return visit.page("logins.html", logins=logins, roles=ROLES)


@routes.post("/password", "viewer")
def change_password(visit: ThisVisit, given: Annotated[PasswordChange, Form()]) -> Response:
    """Change one's own password. That ends all one's sessions, so this browser gets a new one."""
    logins = visit.console.logins
    name = logins.verify(visit.login.name, given.password, visit.address)
    if given.new != given.again:
        raise InkgateError("The two new passwords differ")
    logins.set_password(name, given.new, by=name)
    return _start_session(visit, name, "/", "Your password is changed.")


@routes.post("/logins", "admin")
def change_login(visit: ThisVisit, given: Annotated[LoginChange, Form()]) -> Response:
    """Add or remove a login, or give it another role or a new password."""
    logins = visit.console.logins
    name = given.name.strip()
    by = visit.login.name
    if given.action == "role":
        logins.set_role(name, given.role, by)
        return visit.go("/logins", "Saved.")
    if given.action == "remove":
        logins.remove(name, by)
        return visit.go("/logins", "Saved.")
    password = new_password()
    if given.action == "add":
        logins.add(name, given.role, password, by)
    elif name.lower() == by.lower():
        raise InkgateError("Use the form for your own password")
    else:
        logins.set_password(name, password, by)
    return visit.go("/logins", f"The password of {name}, shown this once: {password}")


def _start_session(visit: Visit, name: str, path: str, *notes: str) -> Response:
    token = visit.console.logins.start_session(name, visit.address)
    visit.login = visit.console.logins.session(token) or visit.login  # the notes are for the new session
    return _with_cookie(visit, visit.go(path, *notes), SESSION_COOKIE, token)


def _with_cookie(visit: Visit, response: Response, name: str, value: str) -> Response:
    is_https = visit.request.url.scheme == "https"
    response.set_cookie(name, value, LONGEST_SESSION_S, httponly=True, samesite="strict", secure=is_https)
    return response
