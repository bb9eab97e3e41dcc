"""Scanned pages wait on disk for their verdict, so that a power cut loses none.

Each pass of a scanner has a numbered folder, with a ticket and the pages as 1.tiff, 2.tiff and so on.
"""

import itertools
import secrets
import shutil
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from edge.capture.scan import Scan
from edge.document.claims import Claim
from edge.store.files import sync
from edge.verdict import Kind

TICKET = "ticket.json"


def _number(page: Path) -> int:
    return int(page.name.partition(".")[0])


class Ticket(BaseModel):
    format: int = 1
    source: str
    kind: Kind = "signature"
    claims: list[Claim] = []
    """For the first document only."""
    label: str = ""
    """What its verdicts call the file, where the source has a name for it."""
    pages_per_document: int = 1
    """0 for all."""
    for_enrolment: bool = False
    by_content: bool = False
    """The source may deliver the same file again."""


class Run:
    """The pages of one pass. The folder goes when the pass has ended and the last page has been moved out."""

    def __init__(self, folder: Path, ticket: Ticket) -> None:
        self.folder, self.ticket, self._ended = folder, ticket, False

    def pages(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9]*.*"), key=_number)

    def group(self, page: Path) -> int:
        size = self.ticket.pages_per_document
        return (_number(page) - 1) // size if size else 0

    def document(self, pages: Sequence[Path], incomplete: str = "") -> Scan:
        ticket, group = self.ticket, self.group(pages[0])
        return Scan(
            ticket.source,
            ticket.label or f"{ticket.source}-{self.folder.name[-6:]}-{group + 1}",
            list(pages),
            ticket.kind,
            ticket.claims if group == 0 else (),
            key=None if ticket.by_content else f"{self.folder.name}/{group}",
            arrival=self.folder.name if ticket.by_content else None,
            may_be_resent=ticket.by_content,
            incomplete=incomplete,
            finished=lambda _: self._tidy(),
        )

    def end(self) -> None:
        self._ended = True
        self._tidy()

    def _tidy(self) -> None:
        if self._ended and not self.pages():
            shutil.rmtree(self.folder, ignore_errors=True)


class Spool:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        self._folder, self._lock = folder, threading.Lock()
        self._left = sorted(folder.glob("[0-9]*-*"))
        self._last = int(self._left[-1].name.partition("-")[0]) if self._left else 0

    def begin(self, ticket: Ticket) -> Run:
        with self._lock:
            self._last += 1
            folder = self._folder / f"{self._last:09}-{secrets.token_hex(8)}"
        folder.mkdir()
        (folder / TICKET).write_text(ticket.model_dump_json(), encoding="utf-8")
        sync(folder / TICKET, folder, self._folder)
        return Run(folder, ticket)

    def left_over(self) -> Iterator[Scan]:
        """The documents that were waiting when the desk last stopped, oldest first."""
        for folder in self._left:
            try:
                ticket = Ticket.model_validate_json((folder / TICKET).read_bytes())
            except (OSError, ValidationError):  # it is written before the first page, so there should be none
                ticket = Ticket(source="spool")
            if ticket.for_enrolment:  # nobody is waiting for the answer any more
                shutil.rmtree(folder)
                continue
            run = Run(folder, ticket)
            for _, group in itertools.groupby(run.pages(), run.group):
                pages = list(group)
                whole = len(pages) == ticket.pages_per_document and pages[-1].suffix != ".part"
                yield run.document(pages, "" if whole else "The desk stopped during this scan")
            run.end()
