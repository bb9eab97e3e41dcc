"""How a scan relates to those before it: it may have its verdict already, or be the rest of an earlier one."""

import hashlib
import secrets
from datetime import UTC, datetime, timedelta

from edge.capture.scan import Scan
from edge.document.claims import agree
from edge.store.documents import Document
from edge.store.ledger import Ledger
from edge.store.scans import Known, Scans

ID_DIGITS = 24
LONGEST_PAUSE = timedelta(hours=1)  # between two parts of one file that have only their name in common


def verdict_id_for(scan: Scan, sha256: str) -> str:
    """One arrival of one file always gives the same id, so a kill after the commit cannot double its verdict."""
    seed = f"{scan.arrival} {sha256}".encode() if scan.arrival else secrets.token_bytes()
    return hashlib.sha256(seed).hexdigest()[:ID_DIGITS]


class History:
    def __init__(self, scans: Scans, ledger: Ledger) -> None:
        self._scans = scans
        self._ledger = ledger

    def note(self, scan: Scan, verdict_id: str, document: Document) -> None:
        """Call it in the transaction that records the verdict."""
        self._scans.note(scan.key or document.sha256, verdict_id, document)

    def verdict_of(self, scan: Scan, sha256: str) -> Known | None:
        """The verdict that this very delivery has had: before a kill, a failed move or a lost acknowledgement."""
        if scan.key or (scan.may_be_resent and not scan.claims):
            return next(iter(self._scans.with_key(scan.key or sha256)), None)
        return self._scans.find(sha256, verdict_id_for(scan, sha256))

    def same_answer(self, scan: Scan, document: Document) -> Known | None:
        """An earlier verdict on the same bytes, claim and kind, to which this one would add nothing.

        A file that failed counts each time it is handed in, since repeated tries are a warning in themselves.
        """
        if scan.key or agree(scan.claims, scan.kind).dispute:
            return None
        for known in self._scans.with_key(document.sha256):
            if (known.claim, known.kind) != (document.claim, document.kind):
                continue
            unchanged = known.outcome == document.verdict and known.outcome in ("match", "missing", "unknown")
            repeats_itself = document.verdict == "review" and document.repeat_of == known.verdict_id
            if unchanged or repeats_itself:
                return known
        return None

    def earlier_part(self, scan: Scan, document: Document) -> str | None:
        """The id of the verdict on a file of the same name, if this may be that file with more pages, or its rest.

        Many scanners give every scan the same name, so the name alone is not enough.
        """
        known = self._scans.last_named(scan.label) if scan.can_gain_pages else None
        if not known or known.key == document.sha256:
            return None
        if document.repeat_of == known.verdict_id:
            return known.verdict_id
        entry = self._ledger.find(known.verdict_id)
        is_recent = entry and abs(datetime.now(UTC) - datetime.fromisoformat(entry.time)) <= LONGEST_PAUSE
        same_person = known.claim and document.claim in (None, known.claim)
        return known.verdict_id if is_recent and same_person else None
