"""Scanned pages wait on disk for their verdict, so that a power cut loses none.

Each pass of a scanner has a numbered folder, with a ticket and the pages as 1.tiff, 2.tiff and so on. So has each
batch from the hot folder.
"""

import copy
import itertools
import secrets
import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from edge.capture.batch_plan import PLAN, STOPPED, BatchTicket
from edge.capture.scan import Scan
from edge.document.claims import Claim
from edge.store.files import sync, write_whole
from edge.verdict import Kind

TICKET = "ticket.json"
SCRATCH = ".scratch-"


def _number(page: Path) -> int:
    return int(page.name.partition(".")[0])


class Ticket(BaseModel):
    """What is known of a run before its first page. It is kept in the folder, for a desk that restarts."""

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
    batch: BatchTicket | None = None
    """Set where the pages are to be split into documents when all of them are there."""


class Run:
    """The pages of one pass. The folder goes when the pass has ended and the last page has been moved out."""

    def __init__(self, folder: Path, ticket: Ticket) -> None:
        self.folder = folder
        self.ticket = ticket
        self._ended = False
        self._is_batch = False

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Return the run in an existing folder."""
        try:
            ticket = Ticket.model_validate_json((folder / TICKET).read_bytes())
        except OSError, ValidationError:  # it is written before the first page, so there should be none
            ticket = Ticket(source="spool")
        return cls(folder, ticket)

    @property
    def id(self) -> str:
        """The random part of the folder's name."""
        return self.folder.name.partition("-")[2]

    @property
    def name(self) -> str:
        """What verdicts call the run: its tray's name, or else its source and the end of its id."""
        tray = self.ticket.batch.name if self.ticket.batch else ""
        return tray or f"{self.ticket.source}-{self.id[-6:]}"

    def pages(self) -> list[Path]:
        """Return the pages that are still in the folder, in order."""
        return sorted(self.folder.glob("[0-9]*.*"), key=_number)

    def document_index(self, page: Path) -> int:
        """Return which document of the run a page belongs to, from 0."""
        size = self.ticket.pages_per_document
        return (_number(page) - 1) // size if size else 0

    def document(self, pages: Sequence[Path], incomplete: str = "") -> Scan:
        """Return the scan of these pages. For a batch, they are all the pages of the pass."""
        ticket = self.ticket
        if ticket.batch:
            ended = copy.replace(ticket, batch=copy.replace(ticket.batch, incomplete=incomplete))
            with suppress(OSError):  # on a full disk, the last document is doubted instead
                write_whole(self.folder / TICKET, ended.model_dump_json())
            return self.as_batch()
        index = self.document_index(pages[0])
        return Scan(
            source=ticket.source,
            label=ticket.label or f"{self.name}-{index + 1}",
            files=list(pages),
            kind=ticket.kind,
            claims=ticket.claims if index == 0 else (),
            key=None if ticket.by_content else f"{self.folder.name}/{index}",
            arrival=self.folder.name if ticket.by_content else None,
            may_be_resent=ticket.by_content,
            incomplete=incomplete,
            finished=lambda _: self._tidy(),
        )

    def as_batch(self) -> Scan:
        """Return the whole run as one batch. From now on the folder stays until `remove`."""
        self._is_batch = True
        return Scan(self.ticket.source, self.name, [self.folder], self.ticket.kind, stack=self.folder)

    def remove(self) -> None:
        """Delete the folder with all that it holds."""
        shutil.rmtree(self.folder, ignore_errors=True)

    def end(self) -> None:
        """Note that no more pages come, so that the folder goes with the last of them."""
        self._ended = True
        self._tidy()

    def _tidy(self) -> None:
        if self._ended and not self._is_batch and not self.pages():
            self.remove()


class Spool:
    """The folder of all runs. Any thread may begin one."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        self._folder = folder
        self._lock = threading.Lock()
        for scratch in folder.glob(f"{SCRATCH}*"):
            shutil.rmtree(scratch, ignore_errors=True)
        self._left_over = sorted(folder.glob("[0-9]*-*"))
        self._last_number = int(self._left_over[-1].name.partition("-")[0]) if self._left_over else 0

    def _next_folder(self) -> Path:
        with self._lock:
            self._last_number += 1
            return self._folder / f"{self._last_number:09}-{secrets.token_hex(8)}"

    def begin(self, ticket: Ticket) -> Run:
        """Make an empty run, with its ticket safely on disk."""
        folder = self._next_folder()
        folder.mkdir()
        (folder / TICKET).write_text(ticket.model_dump_json(), encoding="utf-8")
        sync(folder / TICKET, folder, self._folder)
        return Run(folder, ticket)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Yield a folder to gather pages in. Unless it is adopted it is deleted, after a kill at the next start."""
        folder = Path(tempfile.mkdtemp(prefix=SCRATCH, dir=self._folder))
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def adopt(self, scratch: Path, ticket: Ticket) -> Run:
        """Make a run of a folder from `scratch`, in one step."""
        write_whole(scratch / TICKET, ticket.model_dump_json())
        folder = scratch.rename(self._next_folder())
        sync(self._folder)
        return Run(folder, ticket)

    def left_over(self) -> Iterator[Scan]:
        """Yield the documents that were waiting when the desk last stopped, oldest first."""
        for folder in self._left_over:
            run = Run.open(folder)
            ticket = run.ticket
            if ticket.for_enrolment:  # nobody is waiting for the answer any more
                shutil.rmtree(folder)
                continue
            if ticket.batch and (run.pages() or (folder / PLAN).exists()):
                yield run.as_batch()
                continue
            for _, group in itertools.groupby(run.pages(), run.document_index):
                pages = list(group)
                whole = len(pages) == ticket.pages_per_document and pages[-1].suffix != ".part"
                yield run.document(pages, "" if whole else STOPPED)
            run.end()
