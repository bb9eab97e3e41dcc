"""Moves a tray's files from the hot folder into the spool, as one file for each page."""

import re
import shutil
from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple

from edge.capture.batch_plan import BatchTicket, SourceFile
from edge.capture.scan import Scan, Tray
from edge.capture.spool import Run, Spool, Ticket
from edge.daemon.client import ExaminerClient
from edge.daemon.copying import copying_faults
from edge.daemon.history import content_of, verdict_id_for
from edge.daemon.jobs import Cut, ReadMarks
from edge.errors import Unreadable
from edge.store.batches import BatchStore
from edge.store.files import sync

PLAIN_SUFFIX = re.compile(r"\.\w{1,8}", re.ASCII)


class CopiedTray(NamedTuple):
    """What came of copying a tray."""

    run: Run | None
    """The new batch, if there is one."""
    taken: list[Scan]
    """The files that are in the spool, and may be deleted from the hot folder."""


class Cutting:
    """The first stage of a batch from the hot folder."""

    def __init__(self, spool: Spool, batches: BatchStore, examiners: ExaminerClient) -> None:
        self._spool = spool
        self._batches = batches
        self._examiners = examiners

    def copy_in(self, scan: Scan, tray: Tray) -> Generator[None, None, CopiedTray]:
        """Copy a tray into the spool, with a pause after each file.

        The batch appears in the spool whole or not at all. Files that an earlier batch has taken are left out.
        """
        taken_before = []
        sources: list[SourceFile] = []
        next_page = 1
        with self._spool.scratch() as folder:
            for file in tray.files:
                key = verdict_id_for(file, content_of(file).sha256)
                if self._batches.has_file(key):
                    taken_before.append(file)
                    continue
                source = self._copy_file(file, key, folder, next_page)
                if source is None:
                    return CopiedTray(None, taken_before)
                sources.append(source)
                next_page += source.pages
                yield
            if not sources or not all(file.unchanged() for file in tray.files):
                return CopiedTray(None, taken_before)
            batch = BatchTicket(rule=tray.rule, name=scan.label, files=sources, claims=list(scan.claims), incomplete="")
            run = self._spool.adopt(folder, Ticket(source=scan.source, kind=scan.kind, batch=batch))
        return CopiedTray(run, list(tray.files))

    def _copy_file(self, file: Scan, key: str, folder: Path, first_page: int) -> SourceFile | None:
        """Write a file's pages into `folder`. Returns None if the file has changed, or may still be on its way."""
        [path] = file.files
        problem = ""
        try:
            pages = self._examiners.cut(Cut(path, folder, first_page))
        except Unreadable as error:
            problem = str(error)
            pages = []
            _delete_pages(folder, first_page)
        if not file.unchanged():
            return None
        if not pages:
            pages = [_copy_whole(path, folder, first_page)]
        if file.may_grow and (problem or self._is_torn(pages[-1])):
            return None
        return SourceFile(
            label=file.label,
            pages=len(pages),
            key=key,
            claims=list(file.claims),
            can_gain_pages=file.can_gain_pages,
            problem=problem,
        )

    def _is_torn(self, page: Path) -> bool:
        return self._examiners.read_marks(ReadMarks(page, "count")).unreadable


def _delete_pages(folder: Path, first_page: int) -> None:
    for page in folder.iterdir():
        if int(page.stem) >= first_page:
            page.unlink()


def _copy_whole(file: Path, folder: Path, page_number: int) -> Path:
    """Copy a file that has one page, or that cannot be cut. Returns the copy."""
    suffix = file.suffix if PLAIN_SUFFIX.fullmatch(file.suffix) else ".scan"
    page = folder / f"{page_number}{suffix}"
    with copying_faults(file):
        shutil.copyfile(file, page)
        sync(page)
    return page
