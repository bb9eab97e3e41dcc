"""Proposing references by upload or from a desk, and approving or rejecting them."""

import itertools
from operator import attrgetter
from typing import Annotated, NamedTuple

from fastapi import Form, Query, Response

from edge.console.cases.case import Case
from edge.console.enrolment.proposals import Proposal
from edge.console.enrolment.requests import RequestAction
from edge.console.fields import PageFields, RowId
from edge.console.web.downloads import picture_response
from edge.console.web.guard import Routes
from edge.console.web.limits import LARGEST_UPLOAD
from edge.console.web.parameters import IdInPath, NameAtSite, PageNumber, SiteChoice, WithFiles
from edge.console.web.rendering import link
from edge.console.web.visit import ThisVisit, Visit
from edge.errors import InkgateError
from edge.mqtt.messages import Request
from edge.mqtt.topics import Label
from edge.store.people import Reference
from edge.verdict import Kind

routes = Routes()

ON_FILE_SHOWN = 6  # of a person's newest references, beside what is proposed


class ReferenceUpload(NameAtSite, WithFiles):
    """Scans from which a person's references are to be lifted."""

    kind: Kind = "signature"


class DeskScanForm(NameAtSite):
    """Which desk is to scan a sheet of a person."""

    kind: Kind = "signature"
    desk: RowId


class WaitingQuery(SiteChoice):
    """The person whose proposals are wanted. Without a site, everybody's are."""

    name: str | None = None


class ApprovalForm(PageFields):
    """The proposals that were ticked, and whether they are approved or rejected."""

    site: Label
    approve: bool
    ids: list[RowId] = []  # noqa: RUF012


class ShownProposals(NamedTuple):
    """Proposals that came together, with what their approver must see."""

    proposals: list[Proposal]
    site: str
    case: Case | None
    on_file: list[Reference]
    obstacle: str
    """Why this login cannot approve them; empty if it can."""


@routes.post("/people/upload", "reviewer", LARGEST_UPLOAD)
def upload_references(visit: ThisVisit, given: Annotated[ReferenceUpload, Form()]) -> Response:
    """Propose the writing in uploaded files, and show what was lifted."""
    site = visit.known_site(given.site)
    notes = visit.console.enrolment.upload(site, given.name, given.kind, given.read_files(), visit.login.name)
    return visit.go(link("/approvals", site=site, name=given.name), *notes)


@routes.post("/people/scan", "reviewer")
def scan_references(visit: ThisVisit, given: Annotated[DeskScanForm, Form()]) -> Response:
    """Have a desk scan a sheet, whose writing then comes back as proposals."""
    return _ask_desk(visit, given.desk, "enrol", Request(claim=given.name, kind=given.kind))


@routes.post("/desks/{desk_id}/unshared", "admin")
def fetch_unshared(visit: ThisVisit, desk_id: IdInPath) -> Response:
    """Have a desk hand over the references that only it holds, as proposals."""
    return _ask_desk(visit, desk_id, "unshared", Request())


def _ask_desk(visit: Visit, desk_id: int, action: RequestAction, request: Request) -> Response:
    console = visit.console
    desk = console.desks.get(desk_id)
    status = console.desks.status(desk)
    if not (status and status.online and console.listening_since):
        raise InkgateError(f"{desk.address} cannot be reached now")
    console.requests.ask(desk, action, request, visit.login.name)
    return visit.go("/approvals")


@routes.get("/approvals", "reviewer")
def list_proposals(visit: ThisVisit, given: Annotated[WaitingQuery, Query()], page: PageNumber = 1) -> Response:
    """What waits for approval, and the requests that desks are working on."""
    console = visit.console
    paging = visit.paging(console.proposals.count(given.site, given.name), page)
    proposals = console.proposals.listed(
        given.site, given.name, viewer=visit.login.name, count=paging.size, offset=paging.offset
    )
    from_cases = [proposal for proposal in proposals if proposal.case_number is not None]
    others = [proposal for proposal in proposals if proposal.case_number is None]
    groups = itertools.groupby(others, attrgetter("site", "name", "kind", "by", "origin"))
    return visit.page(
        "approvals.html",
        groups=[_shown(visit, list(group)) for _, group in groups],
        from_cases=[_shown(visit, [proposal]) for proposal in from_cases],
        requests=console.requests.recent(),
        paging=paging,
    )


def _shown(visit: Visit, proposals: list[Proposal]) -> ShownProposals:
    console = visit.console
    first = proposals[0]
    references = console.sites.people(first.site).references(first.name, first.kind)
    return ShownProposals(
        proposals=proposals,
        site=first.site,
        case=console.approvals.case_of(first),
        on_file=references[-ON_FILE_SHOWN:],
        obstacle=console.approvals.obstacle(first, visit.login),
    )


@routes.get("/proposals/{proposal_id}", "reviewer")
def show_proposal(visit: ThisVisit, proposal_id: IdInPath) -> Response:
    """The image of a proposal."""
    return picture_response(visit.console.proposals.image(proposal_id))


@routes.post("/approvals", "reviewer")
def settle_proposals(visit: ThisVisit, given: Annotated[ApprovalForm, Form()]) -> Response:
    """Approve or reject the proposals that were ticked."""
    site = visit.known_site(given.site)
    approvals = visit.console.approvals
    if given.approve:
        notes = approvals.approve(site, given.ids, visit.login)
        return visit.go("/approvals", *notes)
    approvals.reject(site, given.ids, visit.login)
    return visit.go("/approvals", "Rejected and erased.")
