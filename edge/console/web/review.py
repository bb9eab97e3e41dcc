"""One case: its pictures, the decision, and the printed report."""

import io
import time
from typing import Any

from PIL import Image
from pydantic import BaseModel
from starlette.responses import Response

from edge.console.cases import Action, Case
from edge.console.evidence import evidence_of, originals_of, references_on_file
from edge.console.web.board import board_of
from edge.console.web.pages import Routes, Visit
from edge.errors import InkgateError

routes = Routes()

RELATED_SHOWN = 8
QUEUE_SHOWN = 200


class Ruling(BaseModel):
    action: Action
    note: str = ""
    seen: int = 0
    """How many decisions the page showed."""
    reference: bool = False


def picture_response(image: bytes | None) -> Response:
    """The type comes from the bytes, and is only ever that of a plain picture."""
    try:
        with Image.open(io.BytesIO(image or b""), formats=["PNG", "JPEG", "WEBP"]) as opened:
            return Response(image, media_type=opened.get_format_mimetype())
    except (OSError, Image.DecompressionBombError):
        return Response("There is no such picture", 404, media_type="text/plain")


def _facts(visit: Visit, case: Case) -> dict[str, Any]:
    console, subject = visit.console, case.subject or ""
    people = console.sites.people(case.site)
    related = "SELECT n FROM involved WHERE name = ? AND n != ? AND said != '' ORDER BY at DESC LIMIT ?"
    return {
        "case": case,
        "v": case.message,
        "pictures": console.cases.pictures(case.n),
        "evidence": evidence_of(console, case),
        "originals": originals_of(console, case),
        "on_file": references_on_file(console, case),
        "enrolled": people.find(subject) is not None,
        "decisions": console.cases.decisions(case.n),
        "related": [console.cases.get(n) for (n,) in console.store.rows(related, subject, case.n, RELATED_SHOWN)],
    }


def _next_case(visit: Visit, after: int = 0) -> str:
    """Suspects, then reviews, then audits. With `after`, the one behind that case, going round."""
    waiting = [case.n for queue in ("suspect", "review", "audit") for case in board_of(visit).queue(queue, 50)]
    if after in waiting:
        waiting = waiting[waiting.index(after) + 1 :] + waiting[: waiting.index(after)]
    return f"/cases/{waiting[0]}" if waiting else "/"


@routes.add("GET", "/queue", "viewer")
def queue(visit: Visit) -> Response:
    board = board_of(visit)
    queues = {name: board.queue(name, QUEUE_SHOWN) for name in ("suspect", "review", "audit")}
    return visit.page("queue.html", queues=queues, counts=board.counts())


@routes.add("GET", "/cases/{n:int}/next", "viewer")
def next_case(visit: Visit) -> Response:
    return visit.go(_next_case(visit, visit.number))


@routes.add("GET", "/cases/{n:int}", "viewer")
def show_case(visit: Visit) -> Response:
    return visit.page("case.html", **_facts(visit, visit.console.cases.get(visit.number)))


@routes.add("GET", "/cases/{n:int}/report", "viewer")
def report(visit: Visit) -> Response:
    facts = _facts(visit, visit.console.cases.get(visit.number))
    visit.console.store.audit("report", visit.login.name, case=visit.number)
    return visit.page("report.html", printed=time.time(), **facts)


@routes.add("GET", "/pictures/{n:int}", "viewer")
def picture(visit: Visit) -> Response:
    return picture_response(visit.console.store.value("SELECT image FROM pictures WHERE id = ?", visit.number))


@routes.add("POST", "/cases/{n:int}/decide", "reviewer")
def decide(visit: Visit) -> Response:
    given, console, n = visit.fields(Ruling), visit.console, visit.number
    with console.store.transaction():
        earlier = console.cases.decisions(n)
        if len(earlier) != given.seen:
            raise InkgateError(f"{earlier[-1][0].by if earlier else 'Someone'} has decided this case meanwhile")
        if earlier and not console.cases.get(n).queue and not visit.login.may("admin"):
            raise InkgateError("Only an admin can change a decision")
        console.cases.decide(n, given.action, given.note, visit.login.name)
    case = console.cases.get(n)
    notes = [f"Case {n} is {case.decided}."]
    if given.reference:
        try:
            console.enrolment.propose_sample(case, visit.login)
            notes.append("Its sample is proposed as a reference. Another login must approve.")
        except InkgateError as error:
            notes.append(f"{error}.")
    return visit.go(_next_case(visit), *notes)


@routes.add("POST", "/cases/{n:int}/reference", "reviewer")
def propose(visit: Visit) -> Response:
    visit.console.enrolment.propose_sample(visit.console.cases.get(visit.number), visit.login)
    return visit.go(f"/cases/{visit.number}", "The sample is proposed as a reference. Another login must approve.")
