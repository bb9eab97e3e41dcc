"""How a scan relates to those before it: it may have its verdict already, or be the rest of an earlier one."""

import hashlib
import secrets
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from edge.capture.scan import Scan
from edge.document.claims import agree
from edge.store.batches import Settled
from edge.store.documents import Document
from edge.store.people import People
from edge.store.scans import Known, Scans

ID_DIGITS = 24  # hexadecimal
LONGEST_PAUSE = timedelta(hours=1)  # between two parts of one file that have only their name in common


class ScanContent(NamedTuple):
    """The SHA-256 of all of a scan's files together, and their size in bytes."""

    sha256: str
    size: int


def content_of(scan: Scan) -> ScanContent:
    """Read a scan's files, and leave out any that cannot be opened."""
    digest = hashlib.sha256()
    size = 0
    for path in scan.files:
        with suppress(OSError), path.open("rb") as file:  # the decoder says what is wrong with it
            hashlib.file_digest(file, lambda: digest)
            size += file.tell()
    return ScanContent(digest.hexdigest(), size)


def verdict_id_for(scan: Scan, sha256: str) -> str:
    """One arrival of one file always gives the same id, so a kill after the commit cannot double its verdict."""
    seed = f"{scan.arrival} {sha256}".encode() if scan.arrival else secrets.token_bytes()
    return hashlib.sha256(seed).hexdigest()[:ID_DIGITS]


class History:
    """Remembers the scans that had a verdict, and compares new ones with them."""

    def __init__(self, people: People) -> None:
        self._scans = Scans(people)
        self._ledger = people.ledger

    def note(self, scan: Scan, verdict_id: str, document: Document) -> None:
        """Remember that the scan has this verdict. Call it in the transaction that records the verdict."""
        self._scans.note(scan.key or document.sha256, verdict_id, document)
        if scan.place:
            self._scans.batches.settle(scan.place.id, _settled(scan.place.number, verdict_id, document))

    def note_duplicate(self, scan: Scan, document: Document, known: Known) -> None:
        """Note in its batch that the scan gets no verdict, since `same_answer` found this one."""
        if scan.place:
            reason = f"Delivered before, and its verdict ({known.outcome}) stands"
            settled = _settled(scan.place.number, known.verdict_id, document)
            self._scans.batches.settle(scan.place.id, settled._replace(verdict="duplicate", reason=reason))

    def verdict_of(self, scan: Scan, sha256: str) -> str | None:
        """The id of the verdict that this very delivery had before a kill, a failed move or a lost acknowledgement."""
        if scan.place:
            return self._scans.batches.verdict_id(scan.place.id, scan.place.number)
        if scan.key or (scan.may_be_resent and not scan.claims):
            newest_first = self._scans.with_key(scan.key or sha256)
            return newest_first[0].verdict_id if newest_first else None
        known = self._scans.find(sha256, verdict_id_for(scan, sha256))
        return known.verdict_id if known else None

    def same_answer(self, scan: Scan, document: Document) -> Known | None:
        """An earlier verdict on the same bytes, claim and kind, to which this one would add nothing.

        A file that failed counts each time it is handed in, since repeated tries are a warning in themselves.
        """
        if scan.key or agree(scan.claims, scan.kind).dispute:
            return None
        for known in self._scans.with_key(document.sha256):
            if known.claim != document.claim or known.kind != document.kind:
                continue
            if scan.place and self._scans.batches.holds(scan.place.id, known.verdict_id):
                continue  # twice in one batch are two documents
            unchanged = known.outcome == document.verdict and known.outcome in ("match", "missing", "unknown")
            repeats_itself = document.verdict == "review" and document.repeat_of == known.verdict_id
            if unchanged or repeats_itself:
                return known
        return None

    def earlier_part(self, scan: Scan, document: Document) -> str | None:
        """The id of the verdict on a file of the same name, if this may be that file with more pages, or its rest.

        Many scanners give every scan the same name, so the name alone is not enough.
        """
        if not scan.can_gain_pages:
            return None
        batch = scan.place.id if scan.place else None
        known = self._scans.last_named(scan.label, batch)
        if not known or known.key == document.sha256:
            return None
        if document.repeat_of == known.verdict_id:
            return known.verdict_id
        entry = self._ledger.find(known.verdict_id)
        is_recent = entry and abs(datetime.now(UTC) - datetime.fromisoformat(entry.time)) <= LONGEST_PAUSE
        begins_file = not scan.place or scan.place.first_page == 1
        may_be_same_person = document.claim == known.claim or (begins_file and not document.claim)
        if is_recent and known.claim and may_be_same_person:
            return known.verdict_id
        return None


def _settled(number: int, verdict_id: str, document: Document) -> Settled:
    return Settled(
        number=number,
        verdict_id=verdict_id,
        verdict=document.verdict,
        claim=document.claim,
        best=document.best,
        log10_lr=document.log10_lr,
        form=document.form,
        reason=document.reason,
    )
