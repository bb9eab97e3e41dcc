"""The paths of the API. Their docstrings are its description."""

import sqlite3
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Header, Path, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from edge import __version__
from edge.errors import InkgateError
from edge.http.refusals import Refusal, described
from edge.http.schemas import (
    KEY_PATTERN,
    DocumentForm,
    Enrolled,
    EnrolmentForm,
    HealthReport,
    Patience,
    PictureLink,
    PictureList,
    RecordedVerdict,
    Waiting,
)
from edge.http.source import HttpSource, Progress
from edge.http.uploads import Uploads
from edge.store.ledger import LedgerEntry

BINARY = {"schema": {"type": "string", "format": "binary"}}
FILE_BODY = {
    "requestBody": {
        "required": True,
        "description": "The file itself: PDF, PNG, JPEG, TIFF or any other that Inkgate reads.",
        "content": {"application/octet-stream": BINARY},
    }
}
WAITING: dict[int | str, dict[str, Any]] = {202: {"model": Waiting, "description": "There is no verdict yet."}}
IMAGE_TYPES = {b"\x89PNG": "image/png", b"\xff\xd8": "image/jpeg", b"RIFF": "image/webp"}
IMAGE: dict[int | str, dict[str, Any]] = {200: {"content": dict.fromkeys(IMAGE_TYPES.values(), BINARY)}}


async def _source(request: Request) -> HttpSource:
    return request.app.state.source


async def _uploads(request: Request) -> Uploads:
    return request.app.state.uploads


async def _each_parameter_once(request: Request) -> None:
    """Refuse a repeated parameter. Of two claims, FastAPI would silently take the last."""
    for name in request.query_params:
        if len(request.query_params.getlist(name)) > 1:
            raise Refusal("invalid", f"The parameter {name!r} is given twice")


TheSource = Annotated[HttpSource, Depends(_source)]
TheUploads = Annotated[Uploads, Depends(_uploads)]
VerdictId = Annotated[str, Path(description="A verdict's `id`, from any of the desk's sources.")]

# `Guard` checks the token. The scheme is named here so that the description has it.
router = APIRouter(prefix="/v1", dependencies=[Depends(HTTPBearer(auto_error=False)), Depends(_each_parameter_once)])


def _entry(source: HttpSource, verdict_id: str) -> LedgerEntry:
    entry = source.people.ledger.find(verdict_id)
    if not entry or entry.type != "verdict":
        raise Refusal("not_found", "The desk holds no verdict with this id")
    return entry


async def _seq_once_pictured(verdict_id: VerdictId, source: TheSource, uploads: TheUploads) -> int:
    """A verdict's number in the ledger, as soon as it has all its pictures."""
    entry = await run_in_threadpool(_entry, source, verdict_id)
    await uploads.wait_for_pictures(entry.seq)
    return entry.seq


PicturedSeq = Annotated[int, Depends(_seq_once_pictured)]


def _recorded(entry: LedgerEntry) -> RecordedVerdict:
    if "damaged" in entry.body:
        raise Refusal("desk_fault", "This verdict is damaged in the ledger: run `inkgate ledger verify`")
    return RecordedVerdict.model_validate(entry.body | {"seq": entry.seq, "time": entry.time})


async def _answer(
    source: HttpSource, uploads: Uploads, key: str, progress: Progress, wait_s: float
) -> RecordedVerdict | Response:
    """The document's verdict, or status 202 if it has none after `wait_s`."""
    verdict_id = await uploads.verdict_id(key, progress, wait_s)
    if not verdict_id:
        waiting = Waiting(state="waiting", key=key)
        return JSONResponse(waiting.model_dump(), status_code=202, headers={"Location": f"/v1/documents/{key}"})
    entry = await run_in_threadpool(source.people.ledger.find, verdict_id)
    if not entry:
        raise Refusal("gone", f"Verdict {verdict_id} was delivered, and the desk no longer holds it")
    return _recorded(entry)


@router.post(
    "/documents",
    response_model=RecordedVerdict,
    responses=WAITING | described("too_slow", "key_reused", "gone", "not_a_file", "busy"),
    openapi_extra=FILE_BODY,
)
async def submit_document(
    key: Annotated[
        str,
        Header(alias="Idempotency-Key", pattern=KEY_PATTERN, description="Your own id for this handing in."),
    ],
    submission: Annotated[DocumentForm, Query()],
    request: Request,
    source: TheSource,
    uploads: TheUploads,
) -> RecordedVerdict | Response:
    """Hand in one document, and get its verdict, which is recorded and published.

    Send it again under the same key as often as you like: it has one verdict. A broken file is no error, but the
    verdict `unreadable`.
    """
    progress = await uploads.submit(key, submission, request)
    return await _answer(source, uploads, key, progress, submission.wait_s)


@router.get("/documents/{key}", response_model=RecordedVerdict, responses=WAITING | described("not_found", "gone"))
async def get_document(
    key: Annotated[str, Path(pattern=KEY_PATTERN)],
    patience: Annotated[Patience, Query()],
    source: TheSource,
    uploads: TheUploads,
) -> RecordedVerdict | Response:
    """The verdict on the document that was handed in under this key."""
    progress = await run_in_threadpool(source.progress, key)
    if not progress:
        raise Refusal("not_found", "The desk has taken no document under this key")
    return await _answer(source, uploads, key, progress, patience.wait_s)


@router.get("/verdicts/{verdict_id}", responses=described("not_found"))
def get_verdict(verdict_id: VerdictId, source: TheSource) -> RecordedVerdict:
    """A recorded verdict."""
    return _recorded(_entry(source, verdict_id))


@router.get("/verdicts/{verdict_id}/evidence", responses=described("not_found"))
def get_evidence(verdict_id: VerdictId, seq: PicturedSeq, source: TheSource) -> PictureList:
    """The pictures behind a verdict. Just after the verdict, this waits until they are drawn."""
    links = []
    for number, picture in enumerate(source.people.ledger.pictures(seq), 1):
        path = f"/v1/verdicts/{verdict_id}/evidence/{number}"
        links.append(PictureLink(role=picture.role, page=picture.page, finding=picture.finding, path=path))
    return PictureList(pictures=links)


@router.get(
    "/verdicts/{verdict_id}/evidence/{number}", response_class=Response, responses=IMAGE | described("not_found")
)
def get_picture(seq: PicturedSeq, number: Annotated[int, Path(ge=1)], source: TheSource) -> Response:
    """One of the pictures behind a verdict, counted from 1."""
    ledger = source.people.ledger
    count = len(ledger.picture_sizes(seq))
    pictures = ledger.pictures(seq, number - 1, 1) if number <= count else []
    if not pictures:
        raise Refusal("not_found", f"This verdict has {count} pictures")
    image = pictures[0].image
    media_type = next((name for start, name in IMAGE_TYPES.items() if image.startswith(start)), None)
    return Response(image, media_type=media_type)


@router.post(
    "/references",
    status_code=201,
    responses=described("forbidden", "too_slow", "not_a_file", "refused", "busy"),
    openapi_extra=FILE_BODY,
)
async def enrol(enrolling: Annotated[EnrolmentForm, Query()], request: Request, uploads: TheUploads) -> Enrolled:
    """Add what a file holds to a person's references. A file that is sent again is refused as a duplicate."""
    return await uploads.enrol(enrolling, request)


@router.get("/health", responses=described())
def get_health(source: TheSource) -> HealthReport:
    """The desk's state and measurements. The status is 200 whatever the state."""
    current = source.host.state()
    status = {"state": current.state, "detail": current.detail, "version": __version__}
    return HealthReport.model_validate(source.host.health() | status)


async def _refuse(_: Request, error: Exception) -> Response:
    """Answer any error with a `Problem`."""
    match error:
        case Refusal():
            refusal = error
        case RequestValidationError():
            faults = [f"{fault['loc'][-1]}: {fault['msg'].removeprefix('Value error, ')}" for fault in error.errors()]
            refusal = Refusal("invalid", "; ".join(faults))
        case HTTPException(status_code=405):
            refusal = Refusal("method_not_allowed", headers=dict(error.headers or {}))
        case HTTPException():
            refusal = Refusal("not_found", "There is no such path: see /openapi.json")
        case ClientDisconnect():
            refusal = Refusal("too_slow")  # nobody reads it
        case _:
            refusal = Refusal("desk_fault", str(error))
    return refusal.response()


def application(source: HttpSource, uploads: Uploads) -> FastAPI:
    """The API as an ASGI application. It checks no token: wrap it in a `Guard`."""
    app = FastAPI(
        title="Inkgate desk",
        version=__version__,
        docs_url=None,  # these pages load their scripts from another host
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.source = source
    app.state.uploads = uploads
    app.include_router(router)
    expected = Refusal, RequestValidationError, HTTPException, ClientDisconnect, InkgateError, OSError, sqlite3.Error
    for error_type in expected:
        app.add_exception_handler(error_type, _refuse)
    return app
