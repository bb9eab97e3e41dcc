"""A site's people and accounts, and what an admin can change about them."""

from typing import Annotated, Literal

from fastapi import Form, Query, Response
from pydantic import Field

from edge import names
from edge.console.web.downloads import picture_response
from edge.console.web.guard import Routes
from edge.console.web.parameters import NameAtSite, PageNumber, SiteChoice
from edge.console.web.rendering import link
from edge.console.web.visit import ThisVisit
from edge.errors import InkgateError
from edge.mqtt.messages import Change

routes = Routes()

DIGEST_CHARACTERS = 64


class PeopleQuery(SiteChoice):
    """The people and accounts whose names hold `q`."""

    q: str = ""


class ReferenceQuery(NameAtSite):
    """One of a person's references, by its digest."""

    reference: str = Field(default="", max_length=DIGEST_CHARACTERS)


class PersonChange(ReferenceQuery):
    """A change to a person or an account. Each kind of change reads only its own fields."""

    change: Literal["staff", "remove", "remove reference", "account", "remove account"]
    staff: bool = False
    signers: str = ""
    """One name on each line."""
    required: int | None = None
    new: bool = False
    """Whether the account is meant to be a new one."""

    def as_change(self, by: str) -> Change:
        """The entry for the site's log. Raises InkgateError if a field is missing that it needs."""
        match self.change:
            case "staff":
                return Change(change=self.change, name=self.name, by=by, staff=self.staff)
            case "remove reference":
                if not self.reference:
                    raise InkgateError("Say which reference to remove")
                return Change(change=self.change, name=self.name, by=by, reference=self.reference)
            case "account":
                if self.required is None:
                    raise InkgateError("Say how many must sign")
                signers = [names.checked(line) for line in self.signers.splitlines() if line.strip()]
                return Change(change=self.change, name=self.name, by=by, signers=signers, required=self.required)
        return Change(change=self.change, name=self.name, by=by)


@routes.get("/people", "viewer")
def list_people(
    visit: ThisVisit, given: Annotated[PeopleQuery, Query()], page: PageNumber = 1, accounts: PageNumber = 1
) -> Response:
    """A site's people and its accounts, each list with its own page number."""
    console = visit.console
    sites = console.sites.names()
    if not sites:
        return visit.page("people.html", sites=sites)
    site = visit.known_site(given.site or sites[0])
    directory = console.sites.people(site)
    text = names.tidy(given.q)
    person_names = directory.names_with(text, among="people")
    account_names = directory.names_with(text, among="accounts")
    paging = visit.paging(len(person_names), page)
    account_paging = visit.paging(len(account_names), accounts, key="accounts")
    # One may be removed between the two look-ups.
    shown_people = [directory.find(name) for name in paging.of(person_names)]
    shown_accounts = [directory.account(name) for name in account_paging.of(account_names)]
    return visit.page(
        "people.html",
        sites=sites,
        site=site,
        q=given.q,
        people=[person for person in shown_people if person],
        paging=paging,
        accounts=[account for account in shown_accounts if account],
        account_paging=account_paging,
        desks=console.desk_views(site),
    )


@routes.get("/person", "viewer")
def show_person(visit: ThisVisit, given: Annotated[NameAtSite, Query()]) -> Response:
    """A person or an account. A name that is neither has a page too, from which its pictures can be erased."""
    site = visit.known_site(given.site)
    directory = visit.console.sites.people(site)
    return visit.page(
        "person.html",
        site=site,
        name=given.name,
        person=directory.find(given.name),
        account=directory.account(given.name),
        references=directory.references(given.name),
        signs_for=directory.accounts_of(given.name),
        needed_by=directory.accounts_that_need(given.name),
        desks=visit.console.desk_views(site),
    )


@routes.get("/reference", "viewer")
def show_reference(visit: ThisVisit, given: Annotated[ReferenceQuery, Query()]) -> Response:
    """The image of a reference."""
    directory = visit.console.sites.people(visit.known_site(given.site))
    return picture_response(directory.reference_image(given.reference))


@routes.post("/people/change", "admin")
def change_person(visit: ThisVisit, given: Annotated[PersonChange, Form()]) -> Response:
    """Change or remove a person, a reference or an account, here and on the site's desks."""
    change = given.as_change(by=visit.login.name)
    site = visit.known_site(given.site)
    directory = visit.console.sites.people(site)
    if given.new and directory.account(given.name):
        raise InkgateError(f"There is an account {given.name} already. Open it under Accounts to change it")
    left_short = directory.accounts_that_need(given.name) if given.change == "remove" else []
    visit.console.sites.change(site, [change])
    if given.change not in ("remove", "remove account"):
        return visit.go(link("/person", site=site, name=given.name), "Saved.")
    warnings = [f"The account {account} now has too few signers: no sheet of it can match." for account in left_short]
    return visit.go(link("/people", site=site), f"{given.name} is removed.", *warnings)
