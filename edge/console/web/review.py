"""The queue, and one case: its pictures, the decision, and the printed report."""

import time
from typing import Annotated, Any

from fastapi import Form, Response

from edge.console.cases.case import Case, Ruling
from edge.console.cases.evidence import evidence_of, originals_of, references_on_file
from edge.console.core import Console
from edge.console.fields import PageFields
from edge.console.web.downloads import picture_response
from edge.console.web.guard import Routes
from edge.console.web.parameters import IdInPath, PageNumber
from edge.console.web.visit import OutOfDate, ThisVisit, Visit
from edge.errors import InkgateError

routes = Routes()

RELATED_SHOWN = 8  # other cases under the same name


class DecisionForm(PageFields):
    """What a reviewer makes of a case."""

    outcome: Ruling
    note: str = ""
    seen: str = "0.0"
    """The version of the case that the page showed; by default that of one without a decision or a flag."""
    reference: bool = False
    """Whether its writing is to be proposed as a reference."""


@routes.get("/queue", "viewer")
def show_queues(visit: ThisVisit, suspect: PageNumber = 1, review: PageNumber = 1, audit: PageNumber = 1) -> Response:
    """The three queues, each with its own page number."""
    console = visit.console
    pagings = {}
    queues = {}
    for name, page in {"suspect": suspect, "review": review, "audit": audit}.items():
        paging = visit.paging(console.batches.count_items(name), page, key=name)
        pagings[name] = paging
        queues[name] = visit.board.queue(name, paging.size, paging.offset)
    open_for = console.attendance.open_cases()
    return visit.page("queue.html", queues=queues, pagings=pagings, totals=console.queues.counts(), open_for=open_for)


@routes.get("/queue/start", "viewer")
def start_reviewing(visit: ThisVisit) -> Response:
    """Go to the most urgent case. Skipped cases come round again once there is no other."""
    attendance = visit.console.attendance
    if not attendance.next_case(visit.login.name, reserve=False):
        attendance.forget_skipped(visit.login.name)
    return _go_to_next_case(visit)


@routes.get("/cases/{case_number}/next", "viewer")
def skip_case(visit: ThisVisit, case_number: IdInPath) -> Response:
    """Leave a case as it is, and go to the next."""
    is_waiting = bool(visit.console.cases.get(case_number).queue)
    visit.console.attendance.note_closed(case_number, visit.login.name, skipped=is_waiting)
    return _go_to_next_case(visit)


def _go_to_next_case(visit: Visit, *notes: str) -> Response:
    case_number = visit.console.attendance.next_case(visit.login.name, reserve=visit.login.may("reviewer"))
    if case_number:
        return visit.go(f"/cases/{case_number}", *notes)
    if any(visit.console.queues.counts().values()):
        return visit.go("/queue", *notes, "The cases that are left are those you skipped, or that others have open.")
    return visit.go("/", *notes)


@routes.get("/cases/{case_number}", "viewer")
def show_case(visit: ThisVisit, case_number: IdInPath) -> Response:
    """A case with its evidence, and the form for the decision."""
    console = visit.console
    with console.store.transaction():  # the version must be that of what is shown
        case = console.cases.get(case_number)
        version = console.decisions.version_of(case)
    return visit.page(
        "case.html",
        version=version,
        proposed=console.enrolment.is_proposed(case),
        reference_choices=console.case_samples.choices(case),
        related=console.cases.related(case, RELATED_SHOWN),
        **_case_values(console, case),
    )


@routes.get("/cases/{case_number}/report", "viewer")
def show_case_report(visit: ThisVisit, case_number: IdInPath) -> Response:
    """A case for printing. The audit trail notes who has asked for it."""
    values = _case_values(visit.console, visit.console.cases.get(case_number))
    visit.console.store.audit("report", visit.login.name, case=case_number)
    return visit.page("report.html", printed=time.time(), **values)


def _case_values(console: Console, case: Case) -> dict[str, Any]:
    """What a case's page and its report both show."""
    return {
        "case": case,
        "evidence": evidence_of(console, case),
        "originals": originals_of(console, case),
        "on_file": references_on_file(console, case),
        "decisions": console.decisions.of_case(case.n),
    }


@routes.get("/pictures/{picture_id}", "viewer")
def show_picture(visit: ThisVisit, picture_id: IdInPath) -> Response:
    """One of a case's pictures."""
    return picture_response(visit.console.pictures.image(picture_id))


@routes.post("/cases/{case_number}/decide", "reviewer")
def decide(visit: ThisVisit, case_number: IdInPath, given: Annotated[DecisionForm, Form()]) -> Response:
    """Save a decision, unless the case has changed since its page was loaded, and go to the next case."""
    console = visit.console
    by = visit.login.name
    with console.store.transaction():
        case = console.cases.get(case_number)
        if console.decisions.version_of(case) != given.seen:
            raise OutOfDate(_what_changed(console, case, given.note))
        if case.decided and not case.queue and not visit.login.may("admin"):
            raise InkgateError("Only an admin can change a decision")
        console.decisions.decide(case_number, case.action_for(given.outcome), given.note, by)
    console.attendance.note_closed(case_number, by)
    case = console.cases.get(case_number)
    notes = [f"Case {case_number} is {case.decided}."]
    if case.decided == "rejected":
        for name in console.enrolment.withdraw(case, by):
            notes.append(f"The reference that {name} had from it is removed.")
    elif given.reference:
        try:
            notes.append(_propose_sample(visit, case))
        except InkgateError as error:
            notes.append(f"No reference is proposed. {error}.")
    return _go_to_next_case(visit, *notes)


def _what_changed(console: Console, case: Case, note: str) -> str:
    decisions = console.decisions.of_case(case.n)
    if case.queue or not decisions:
        return f"Not saved: this case was flagged while you had it open. {case.flag} Look again, and then decide."
    lost_note = f" Your note was: {note}" if note else ""
    return f"Not saved: {decisions[-1].decision.by} has decided this case meanwhile.{lost_note}"


@routes.post("/cases/{case_number}/reference", "reviewer")
def propose_reference(visit: ThisVisit, case_number: IdInPath) -> Response:
    """Propose the writing on a case that was accepted earlier."""
    case = visit.console.cases.get(case_number)
    return visit.go(f"/cases/{case_number}", _propose_sample(visit, case))


def _propose_sample(visit: Visit, case: Case) -> str:
    """Returns what to tell the user."""
    people = visit.console.enrolment.propose_sample(case, visit.login.name)
    return f"A reference is proposed for {' and '.join(people)}. Another login must approve."
