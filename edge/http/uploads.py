"""From a request's body to its verdict, or to stored references. Nothing here holds a body in memory."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import NamedTuple

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from edge.capture.spool import Run, Ticket
from edge.config import HttpConfig
from edge.document.claims import Claim
from edge.errors import Refused, Unreadable
from edge.http.guard import too_large
from edge.http.refusals import Refusal
from edge.http.schemas import DocumentForm, Enrolled, EnrolmentForm
from edge.http.source import ARRIVING, SOURCE, HttpSource, Progress, fingerprint_of
from edge.http.waits import RequestWaits
from edge.verdict import Offered

ORIGIN = "the request"
UPLOAD_S = 120  # for a whole body
PICTURES_S = 30  # how long a request waits for pictures that are still being drawn
WRAPPED_TYPES = ("multipart/", "application/json")


class _Spooled(NamedTuple):
    """A body that has been written into the spool."""

    run: Run
    sha256: str


class Uploads:
    """Takes in the bodies of requests, and waits for what the desk makes of them. Use it from the event loop alone."""

    def __init__(self, source: HttpSource, config: HttpConfig) -> None:
        self.waits = RequestWaits()
        self._source = source
        self._config = config
        self._arriving = 0
        """How many bodies are being read."""
        self._enrolling = asyncio.Lock()

    async def submit(self, key: str, submission: DocumentForm, request: Request) -> Progress:
        """Take in a document, or find that it was taken in before."""
        _require_bare_file(request)
        claims = []
        if submission.claim or submission.kind:
            claims.append(Claim(ORIGIN, submission.claim, submission.kind))
        ticket = Ticket(source=SOURCE, kind=self._config.kind, claims=claims, label=submission.file or key)
        progress = await run_in_threadpool(self._source.progress, key)
        if progress:  # it needs no place in the queue, so it is answered by a busy desk too
            fingerprint = fingerprint_of(ticket, await self._read(request))
        else:
            async with self._spooled(ticket, request) as spooled:
                fingerprint = fingerprint_of(ticket, spooled.sha256)
                progress = await run_in_threadpool(self._source.accept, key, spooled.run, fingerprint)
        if fingerprint != progress.fingerprint:
            raise Refusal("key_reused")
        return progress

    async def verdict_id(self, key: str, progress: Progress, wait_s: float) -> str | None:
        """Wait for a document's verdict, and return its id. None if there is no verdict after `wait_s`."""
        if progress.verdict_id:
            return progress.verdict_id
        await self.waits.until(lambda: not progress.spooled.exists(), wait_s)
        latest = await run_in_threadpool(self._source.progress, key)
        return latest.verdict_id if latest else None

    async def wait_for_pictures(self, seq: int) -> None:
        """Return when the verdict with this number in the ledger has all its pictures."""
        ledger = self._source.people.ledger
        await self.waits.until(lambda: seq not in ledger.awaiting_pictures(), PICTURES_S)

    async def enrol(self, enrolling: EnrolmentForm, request: Request) -> Enrolled:
        """Store the references in a request's body. Raises Refusal if there are none, or if it is not allowed."""
        if not self._config.may_enrol:
            raise Refusal("forbidden", "This desk's config says http.may_enrol = false")
        try:
            await run_in_threadpool(self._source.people.require_local_changes)
        except Refused as refusal:
            raise Refusal("forbidden", str(refusal)) from None
        _require_bare_file(request)
        claim = Claim(ORIGIN, enrolling.name, enrolling.kind)
        ticket = Ticket(source=SOURCE, claims=[claim], for_enrolment=True)
        # One at a time, so that each file is checked for duplicates against all that came before it.
        async with self._spooled(ticket, request) as spooled, self._enrolling:
            lifting = await run_in_threadpool(self._source.lift_references, spooled.run)
            await self.waits.until(lifting.done, seconds=None)
            if not lifting.done():
                raise Refusal("desk_fault", "The desk is stopping, and has stored nothing")
            try:
                offered = lifting.result()
                await run_in_threadpool(self._store, enrolling, offered)
            except (Refused, Unreadable) as refusal:
                raise Refusal("refused", str(refusal)) from None
        return Enrolled(name=enrolling.name, kind=enrolling.kind, added=len(offered.images), advice=offered.advice)

    def _store(self, enrolling: EnrolmentForm, offered: Offered) -> None:
        people = self._source.people
        with people.database.transaction():
            for image in offered.images:
                people.add(enrolling.name, enrolling.kind, image)

    @asynccontextmanager
    async def _spooled(self, ticket: Ticket, request: Request) -> AsyncIterator[_Spooled]:
        """Write the body into the spool. After the block it is deleted, unless the desk takes it."""
        if self._arriving + self._source.host.queued() >= self._config.most_waiting:
            raise Refusal("busy")
        self._arriving += 1
        try:
            run = await run_in_threadpool(self._source.begin, ticket)
            try:
                with (run.folder / ARRIVING).open("wb") as file:
                    sha256 = await self._read(request, file.write)
                yield _Spooled(run, sha256)
            finally:
                run.end()
        finally:
            self._arriving -= 1

    async def _read(self, request: Request, write: Callable[[bytes], object] | None = None) -> str:
        """Pass the body to `write` piece by piece, and return its SHA-256."""
        digest = hashlib.sha256()
        size = 0
        try:
            async with asyncio.timeout(UPLOAD_S):
                async for piece in request.stream():
                    size += len(piece)
                    if size > self._config.largest_bytes:  # a chunked body does not announce its size
                        raise too_large(self._config)
                    digest.update(piece)
                    if write and piece:
                        await run_in_threadpool(write, piece)
        except TimeoutError:
            raise Refusal("too_slow", f"The body did not arrive within {UPLOAD_S} s") from None
        if not size:
            raise Refusal("invalid", "The body is empty: send the file itself, as with curl --data-binary @FILE")
        return digest.hexdigest()


def _require_bare_file(request: Request) -> None:
    """Refuse a form, JSON or a compressed body, which would be recorded as `unreadable` against the customer."""
    is_wrapped = request.headers.get("content-type", "").lower().startswith(WRAPPED_TYPES)
    if is_wrapped or request.headers.get("content-encoding", "identity").lower() != "identity":
        raise Refusal("not_a_file", "Send the file itself as the body, as with curl --data-binary @FILE")
