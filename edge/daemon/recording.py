"""Commits a verdict with all that follows from it, and later adds the pictures that were still being drawn."""

from collections.abc import Sequence
from typing import NamedTuple

from edge.capture.scan import Scan
from edge.daemon.history import History
from edge.daemon.jobs import Examined
from edge.daemon.results import ResultsFolder
from edge.store.documents import Document, Picture
from edge.store.people import People
from edge.store.seen import Seen


class _AwaitingPictures(NamedTuple):
    seq: int
    document: Document


class VerdictRecorder:
    """Writes a desk's verdicts into its stores. Use it from one thread."""

    def __init__(self, people: People, history: History, results: ResultsFolder | None) -> None:
        self._ledger = people.ledger
        self._kept_scans = people.kept_scans
        self._seen = Seen(people)
        self._history = history
        self._results = results
        self._awaiting: _AwaitingPictures | None = None

    def commit(self, scan: Scan, verdict_id: str, document: Document, examined: Examined, scan_bytes: int) -> None:
        """Record a verdict in one transaction, so that a kill neither forgets a signature nor makes a sheet repeat."""
        self._ledger.database.require_in_place()
        with self._ledger.database.transaction():
            seq = self._ledger.record(verdict_id, document, examined.pictures, examined.late_picture_count)
            self._seen.add(verdict_id, examined.accepted)
            self._kept_scans.note(verdict_id, document, scan_bytes)
            self._history.note(scan, verdict_id, document)
            if self._results:
                entry = self._ledger.find(verdict_id)
                assert entry
                self._results.add_verdict(entry)
        self._awaiting = _AwaitingPictures(seq, document)

    def complete_pictures(self, late_pictures: Sequence[Picture]) -> bool:
        """Add these to the verdict just committed. Returns whether any verdict was waiting for pictures.

        Any other verdict that waits has lost its late pictures, to a kill or a full disk. It goes on with those that
        were committed with it, so that nobody waits for ever.
        """
        just_committed = self._awaiting
        self._awaiting = None
        waiting = self._ledger.awaiting_pictures()
        for seq in waiting:
            if just_committed and seq == just_committed.seq:
                self._ledger.complete_pictures(seq, just_committed.document.chosen(late_pictures))
            else:
                self._ledger.complete_pictures(seq)
        return bool(waiting)
