"""The API as a source of sheets: uploads go through the spool to the desk, as a scanner's pages do."""

import hashlib
import json
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import NamedTuple, Protocol

from edge.capture.scan import Intake, Scan
from edge.capture.spool import Run, Spool, Ticket
from edge.http.refusals import Refusal
from edge.runtime.part import Fault
from edge.store.files import sync
from edge.store.http_keys import HttpKeys, KeyedRequest
from edge.store.people import People
from edge.store.scans import Scans
from edge.verdict import Offered

SOURCE = "http"
ARRIVING = "arriving"  # the spool takes no file of this name for a page, so half an upload is never judged
PAGE = "1.upload"


class Host(Intake, Protocol):
    """What the API needs of the desk."""

    def queued(self) -> int:
        """How many documents have been handed in and not yet judged."""

    def state(self) -> Fault:
        """`ready`, or what is wrong."""

    def health(self) -> dict[str, object]:
        """The desk's measurements."""


class Progress(NamedTuple):
    """How far the document under a key has come."""

    fingerprint: str
    spooled: Path
    """It lies there until it has its verdict."""
    verdict_id: str | None


def fingerprint_of(ticket: Ticket, sha256: str) -> str:
    """Equal for two requests that hand in the same bytes and say the same about them."""
    said = [(claim.name, claim.kind) for claim in ticket.claims]
    return hashlib.sha256(json.dumps([sha256, ticket.label, said]).encode()).hexdigest()


class HttpSource:
    """Puts uploads into the spool, once for each key. Its methods wait for the disk: keep them off the event loop."""

    def __init__(self, host: Host, spool: Spool, people: People, at_desk: bool) -> None:
        self.host = host
        self.people = people
        self._spool = spool
        self._at_desk = at_desk
        self._data = people.database.folder
        self._keys = HttpKeys(people.database)
        self._scans = Scans(people)
        self._accepting = threading.Lock()

    def progress(self, key: str) -> Progress | None:
        """Look up a key. None if the desk has neither a document nor a verdict under it."""
        request = self._keys.find(key)
        if not request:
            return None
        spooled = self._data / request.spooled
        is_waiting = spooled.exists()  # asked first, since the verdict is committed before the file is moved
        known = self._scans.with_key(request.scan_key)
        if not known and not is_waiting:  # the desk was killed just before it took the document
            return None
        verdict_id = known[0].verdict_id if known else None
        return Progress(request.fingerprint, spooled, verdict_id)

    def begin(self, ticket: Ticket) -> Run:
        """Make a place in the spool. Write the upload to ARRIVING in its folder, and `end` it whatever happens."""
        if not self.host.has_room():
            raise Refusal("desk_fault", "The desk's disk is full")
        return self._spool.begin(ticket)

    def accept(self, key: str, run: Run, fingerprint: str) -> Progress:
        """Hand the upload to the desk, unless another has been accepted under its key meanwhile."""
        sync(run.folder / ARRIVING)
        page = run.folder / PAGE
        with self._accepting:
            earlier = self.progress(key)
            if earlier:
                return earlier
            scan = run.document([page])
            assert scan.key
            # The key comes first. A kill after it leaves a key without a document, which counts as unused;
            # a document without its key would be judged again when the caller retries.
            self._keys.note(key, KeyedRequest(fingerprint, scan.key, str(page.relative_to(self._data))))
            (run.folder / ARRIVING).rename(page)
            self._submit(scan)
            sync(run.folder)
        return Progress(fingerprint, page, verdict_id=None)

    def lift_references(self, run: Run) -> Future[Offered]:
        """Have the desk take the references from an upload. It stores none, and deletes the file."""
        page = (run.folder / ARRIVING).rename(run.folder / PAGE)
        scan = run.document([page])
        scan.references = Future()
        self.host.submit(scan)
        return scan.references

    def _submit(self, scan: Scan) -> None:
        """Hand a scan to the desk, in a lamp cycle of its own if uploads light the lamp."""
        if not self._at_desk:
            self.host.submit(scan)
            return
        scan.turn = self.host.begin_turn()
        self.host.submit(scan)
        self.host.end_turn(scan.turn)
