"""People, their references, accounts, and the proposals that wait for approval."""

import itertools
import time
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, Field
from starlette.responses import Response

from edge import names
from edge.console.cases.store import Case
from edge.console.enrolment.service import FROM_CASE
from edge.console.web.pages import LARGEST_UPLOAD, Routes, Visit, link
from edge.console.web.review import picture_response
from edge.errors import InkgateError
from edge.mqtt.messages import Change, Request
from edge.mqtt.topics import Label
from edge.store.people import People, Reference
from edge.verdict import Kind

routes = Routes()

ON_FILE_SHOWN = 6


class PersonQuery(BaseModel):
    site: Label
    name: Annotated[str, AfterValidator(names.checked)]
    kind: Kind = "signature"
    reference: str = Field(default="", max_length=64)


class PeopleQuery(BaseModel):
    site: Label | None = None
    q: str = ""


class ScanForm(PersonQuery):
    desk: int = Field(ge=0, lt=2**62)


class Edit(PersonQuery):
    change: Literal["staff", "remove", "remove reference", "account", "remove account"]
    staff: bool = False
    signers: str = ""
    required: int | None = Field(default=None, title="How many must")
    new: bool = False
    """The account is meant to be a new one."""


class WaitingQuery(BaseModel):
    site: Label | None = None
    name: str | None = None


class Approval(BaseModel):
    site: Label
    approve: bool
    ids: list[Annotated[int, Field(ge=0, lt=2**62)]] = []


def _names_like(people: People, table: Literal["people", "accounts"], text: str) -> list[str]:
    listing = f"SELECT name FROM {table} WHERE ?1 = '' OR instr(casefold(name), ?1) ORDER BY name"
    return [name for (name,) in people.database.rows(listing, text.casefold())]


def _stranded_without(people: People, name: str) -> list[str]:
    """The accounts that would have too few signers without this person."""
    accounts = filter(None, map(people.account, people.accounts_of(name)))
    return [account.name for account in accounts if len(account.signers) <= account.required]


@routes.add("GET", "/people", "viewer")
def people(visit: Visit) -> Response:
    given, console = visit.fields(PeopleQuery), visit.console
    if not (sites := console.sites.names()):
        return visit.page("people.html", sites=sites)
    site = visit.site(given.site or sites[0])
    store, text = console.sites.people(site), names.tidy(given.q)
    found = _names_like(store, "people", text)
    accounts = _names_like(store, "accounts", text)
    paging = visit.paging(len(found))
    account_paging = visit.paging(len(accounts), "accounts")
    return visit.page(
        "people.html",
        sites=sites,
        site=site,
        q=given.q,
        people=[person for person in map(store.find, found[paging.offset : paging.end]) if person],
        paging=paging,
        accounts=[store.account(name) for name in accounts[account_paging.offset : account_paging.end]],
        account_paging=account_paging,
        desks=console.desks.all(console.listening_since or time.time(), site),
    )


@routes.add("GET", "/person", "viewer")
def person(visit: Visit) -> Response:
    given, console = visit.fields(PersonQuery), visit.console
    store = console.sites.people(visit.site(given.site))
    return visit.page(
        "person.html",
        site=given.site,
        name=given.name,
        person=store.find(given.name),
        account=store.account(given.name),
        references=store.references(given.name),
        signs_for=store.accounts_of(given.name),
        stranded=_stranded_without(store, given.name),
        desks=console.desks.all(console.listening_since or time.time(), given.site),
    )


@routes.add("GET", "/reference", "viewer")
def reference(visit: Visit) -> Response:
    given = visit.fields(PersonQuery)
    database = visit.console.sites.people(visit.site(given.site)).database
    return picture_response(database.value("SELECT image FROM refs WHERE digest = ?", given.reference))


@routes.add("POST", "/people/upload", "reviewer", LARGEST_UPLOAD)
def upload(visit: Visit) -> Response:
    given = visit.fields(PersonQuery)
    notes = visit.console.enrolment.upload(visit.site(given.site), given.name, given.kind, visit.files(), visit.login)
    return visit.go(link("/approvals", site=given.site, name=given.name), *notes)


def _ask(visit: Visit, desk_id: int, action: Literal["enrol", "unshared"], request: Request) -> Response:
    desk = visit.console.desks.get(desk_id)
    status = visit.console.desks.status(desk)
    if not (status and status.online and visit.console.listening_since):
        raise InkgateError(f"{desk.address} cannot be reached now")
    visit.console.enrolment.ask(desk, action, request, visit.login)
    return visit.go("/approvals")


@routes.add("POST", "/people/scan", "reviewer")
def scan(visit: Visit) -> Response:
    given = visit.fields(ScanForm)
    return _ask(visit, given.desk, "enrol", Request(claim=given.name, kind=given.kind))


@routes.add("POST", "/desks/{n:int}/unshared", "admin")
def fetch_unshared(visit: Visit) -> Response:
    return _ask(visit, visit.number, "unshared", Request())


@routes.add("POST", "/people/change", "admin")
def change(visit: Visit) -> Response:
    given = visit.fields(Edit)
    details: dict[str, object] = {}
    if given.change == "staff":
        details = {"staff": given.staff}
    elif given.change == "remove reference":
        if not given.reference:
            raise InkgateError("Say which reference to remove")
        details = {"reference": given.reference}
    elif given.change == "account":
        if given.required is None:
            raise InkgateError("Say how many must sign")
        signers = [names.checked(line) for line in given.signers.splitlines() if line.strip()]
        details = {"signers": signers, "required": given.required}
    wanted = Change.model_validate({"change": given.change, "name": given.name, "by": visit.login.name, **details})
    people = visit.console.sites.people(visit.site(given.site))
    if given.new and people.account(given.name):
        raise InkgateError(f"There is an account {given.name} already. Open it under Accounts to change it")
    stranded = _stranded_without(people, given.name) if given.change == "remove" else []
    visit.console.sites.change(given.site, [wanted])
    if given.change in ("remove", "remove account"):
        warnings = [f"The account {account} now has too few signers: no sheet of it can match." for account in stranded]
        return visit.go(link("/people", site=given.site), f"{given.name} is removed.", *warnings)
    return visit.go(link("/person", site=given.site, name=given.name), "Saved.")


class _Proposed(NamedTuple):
    """A row of `proposals`, with what its approver must see."""

    row: Any
    case: Case | None
    on_file: list[Reference]
    obstacle: str


def _with_context(visit: Visit, row: Any) -> _Proposed:
    console = visit.console
    on_file = console.sites.people(row["site"]).references(row["name"], row["kind"])[-ON_FILE_SHOWN:]
    return _Proposed(row, console.enrolment.case_of(row), on_file, console.enrolment.obstacle(row, visit.login))


@routes.add("GET", "/approvals", "reviewer")
def approvals(visit: Visit) -> Response:
    given, console = visit.fields(WaitingQuery), visit.console
    waiting = "FROM proposals WHERE ?1 IS NULL OR (site = ?1 AND name = ?2)"
    paging = visit.paging(console.store.value(f"SELECT count(*) {waiting}", given.site, given.name))
    # Those from one's own decisions come last, for another login must approve them.
    rows = console.store.rows(
        f"""SELECT site, name, kind, by, origin, id, time, origin LIKE '{FROM_CASE}%' AS from_case {waiting}
            ORDER BY from_case, from_case AND by = ?5, 1, 2, 3, 4, 5, 6 LIMIT ?3 OFFSET ?4""",
        *(given.site, given.name, paging.size, paging.offset, visit.login.name),
    )
    groups = []
    for _, group in itertools.groupby((row for row in rows if not row["from_case"]), lambda row: row[:5]):
        proposals = list(group)
        groups.append((proposals, _with_context(visit, proposals[0])))
    from_cases = [_with_context(visit, row) for row in rows if row["from_case"]]
    requests = console.store.rows(
        """SELECT requests.*, site, desks.name AS desk_name FROM requests JOIN desks ON desks.id = desk
           WHERE time > ? ORDER BY time DESC""",
        time.time() - 600,
    )
    return visit.page("approvals.html", groups=groups, from_cases=from_cases, requests=requests, paging=paging)


@routes.add("GET", "/proposals/{n:int}", "reviewer")
def proposal(visit: Visit) -> Response:
    return picture_response(visit.console.store.value("SELECT image FROM proposals WHERE id = ?", visit.number))


@routes.add("POST", "/approvals", "reviewer")
def settle(visit: Visit) -> Response:
    given, enrolment = visit.fields(Approval), visit.console.enrolment
    site = visit.site(given.site)
    if given.approve:
        return visit.go("/approvals", *enrolment.approve(site, given.ids, visit.login))
    enrolment.reject(site, given.ids, visit.login)
    return visit.go("/approvals", "Rejected and erased.")
