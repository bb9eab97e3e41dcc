"""One case: its pictures, the decision, and the printed report."""

import io
import time
from typing import Any

from PIL import Image
from pydantic import BaseModel
from starlette.responses import Response

from edge.console.cases.evidence import evidence_of, originals_of, references_on_file
from edge.console.cases.store import QUEUES, Case, Ruling
from edge.console.web.board import board_of
from edge.console.web.pages import OutOfDate, Routes, Visit
from edge.errors import InkgateError

routes = Routes()

RELATED_SHOWN = 8


class DecisionForm(BaseModel):
    outcome: Ruling
    note: str = ""
    seen: str = "0.0"
    """The version of the case that the page showed."""
    reference: bool = False


def picture_response(image: bytes | None) -> Response:
    """The type comes from the bytes, and is only ever that of a plain picture."""
    try:
        with Image.open(io.BytesIO(image or b""), formats=["PNG", "JPEG", "WEBP"]) as opened:
            return Response(image, media_type=opened.get_format_mimetype())
    except OSError, Image.DecompressionBombError:
        return Response("There is no such picture", 404, media_type="text/plain")


def _facts(visit: Visit, case: Case) -> dict[str, Any]:
    console, subject = visit.console, case.subject or ""
    related = "SELECT n FROM involved WHERE name = ? AND n != ? AND said != '' ORDER BY at DESC LIMIT ?"
    return {
        "case": case,
        "v": case.message,
        "evidence": evidence_of(console, case),
        "originals": originals_of(console, case),
        "on_file": references_on_file(console, case),
        "reference_choices": console.enrolment.samples.choices(case),
        "decisions": console.cases.decisions(case.n),
        "related": [console.cases.get(n) for (n,) in console.store.rows(related, subject, case.n, RELATED_SHOWN)],
    }


def _go_to_next_case(visit: Visit, *notes: str) -> Response:
    login = visit.login
    if n := visit.console.attendance.next_case(login.name, reserve=login.may("reviewer")):
        return visit.go(f"/cases/{n}", *notes)
    counts = board_of(visit).counts()
    if any(counts[name] for name in QUEUES):
        return visit.go("/queue", *notes, "The cases that are left are those you skipped, or that others have open.")
    return visit.go("/", *notes)


@routes.add("GET", "/queue", "viewer")
def queue(visit: Visit) -> Response:
    board = board_of(visit)
    pagings = {name: visit.paging(visit.console.cases.batches.count_items(name), name) for name in QUEUES}
    queues = {name: board.queue(name, paging.size, paging.offset) for name, paging in pagings.items()}
    open_for = visit.console.attendance.open_cases()
    return visit.page("queue.html", queues=queues, pagings=pagings, totals=board.counts(), open_for=open_for)


@routes.add("GET", "/queue/start", "viewer")
def start_reviewing(visit: Visit) -> Response:
    """Skipped cases come round again once there is no other."""
    attendance = visit.console.attendance
    if not attendance.next_case(visit.login.name, reserve=False):
        attendance.forget_skipped(visit.login.name)
    return _go_to_next_case(visit)


@routes.add("GET", "/cases/{n:int}/next", "viewer")
def skip_case(visit: Visit) -> Response:
    is_waiting = bool(visit.console.cases.get(visit.number).queue)
    visit.console.attendance.note_closed(visit.number, visit.login.name, skipped=is_waiting)
    return _go_to_next_case(visit)


@routes.add("GET", "/cases/{n:int}", "viewer")
def show_case(visit: Visit) -> Response:
    with visit.console.store.transaction():
        case = visit.console.cases.get(visit.number)
        version = visit.console.cases.version(case)
    proposed = visit.console.enrolment.is_proposed(case)
    return visit.page("case.html", version=version, proposed=proposed, **_facts(visit, case))


@routes.add("GET", "/cases/{n:int}/report", "viewer")
def report(visit: Visit) -> Response:
    facts = _facts(visit, visit.console.cases.get(visit.number))
    visit.console.store.audit("report", visit.login.name, case=visit.number)
    return visit.page("report.html", printed=time.time(), **facts)


@routes.add("GET", "/pictures/{n:int}", "viewer")
def picture(visit: Visit) -> Response:
    return picture_response(visit.console.store.value("SELECT image FROM pictures WHERE id = ?", visit.number))


def _what_changed(visit: Visit, case: Case, note: str) -> str:
    decisions = visit.console.cases.decisions(case.n)
    if case.queue or not decisions:
        return f"Not saved: this case was flagged while you had it open. {case.flag} Look again, and then decide."
    lost = f" Your note was: {note}" if note else ""
    return f"Not saved: {decisions[-1][0].by} has decided this case meanwhile.{lost}"


@routes.add("POST", "/cases/{n:int}/decide", "reviewer")
def decide(visit: Visit) -> Response:
    given, console, n = visit.fields(DecisionForm), visit.console, visit.number
    with console.store.transaction():
        case = console.cases.get(n)
        if console.cases.version(case) != given.seen:
            raise OutOfDate(_what_changed(visit, case, given.note))
        if case.decided and not case.queue and not visit.login.may("admin"):
            raise InkgateError("Only an admin can change a decision")
        console.cases.decide(n, case.action_for(given.outcome), given.note, visit.login.name)
    console.attendance.note_closed(n, visit.login.name)
    case = console.cases.get(n)
    notes = [f"Case {n} is {case.decided}."]
    if case.decided == "rejected":
        withdrawn = console.enrolment.withdraw(case, visit.login)
        notes += [f"The reference that {name} had from it is removed." for name in withdrawn]
    elif given.reference:
        try:
            notes.append(_propose(visit, case))
        except InkgateError as error:
            notes.append(f"No reference is proposed. {error}.")
    return _go_to_next_case(visit, *notes)


def _propose(visit: Visit, case: Case) -> str:
    """Returns what to tell the user."""
    people = visit.console.enrolment.propose_sample(case, visit.login)
    return f"A reference is proposed for {' and '.join(people)}. Another login must approve."


@routes.add("POST", "/cases/{n:int}/reference", "reviewer")
def propose(visit: Visit) -> Response:
    return visit.go(f"/cases/{visit.number}", _propose(visit, visit.console.cases.get(visit.number)))
