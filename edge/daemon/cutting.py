"""Moves a tray's files from the hot folder into the spool, as one file for each page."""

import errno
import re
import shutil
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edge.capture.batch_plan import BatchTicket, SourceFile
from edge.capture.scan import Scan, Tray
from edge.capture.spool import Run, Spool, Ticket
from edge.daemon.history import content_of, verdict_id_for
from edge.daemon.jobs import Answer, Cut, Job, ReadMarks
from edge.errors import DeskFault, DiskFull, Unreadable
from edge.splitting import SplitSigns
from edge.store.batches import BatchStore
from edge.store.files import sync

Consult = Callable[[Job], list[Answer]]
"""Has the examiner do a job. Raises Unreadable if the file is to blame, and DeskFault if the desk is."""


def no_room_for(file: Path) -> DiskFull:
    return DiskFull(f"There is no room for the pages of {file.name}")


@contextmanager
def copying_faults(file: Path) -> Iterator[None]:
    """Turn an OSError into a DeskFault, so that this file waits in the hot folder and others go ahead."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise no_room_for(file) from error
        raise DeskFault(f"Cannot copy {file.name} into the spool: {error.strerror}") from error


class Cutting:
    def __init__(self, spool: Spool, batches: BatchStore, consult: Consult) -> None:
        self._spool = spool
        self._batches = batches
        self._consult = consult

    def copy_in(self, scan: Scan, tray: Tray) -> Generator[None, None, tuple[Run | None, list[Scan]]]:
        """Pauses after each file. Returns the new batch, if there is one, and the files that may now be deleted.

        The batch appears in the spool whole or not at all. Files that an earlier batch has taken are left out.
        """
        taken_before = []
        sources: list[SourceFile] = []
        next_page = 1
        with self._spool.scratch() as folder:
            for file in tray.files:
                key = verdict_id_for(file, content_of(file)[0])
                if self._batches.has_file(key):
                    taken_before.append(file)
                    continue
                source = self._copy_file(file, key, folder, next_page)
                if source is None:
                    return None, taken_before
                sources.append(source)
                next_page += source.pages
                yield
            if not sources or not all(file.unchanged() for file in tray.files):
                return None, taken_before
            batch = BatchTicket(rule=tray.rule, name=scan.label, files=sources, claims=list(scan.claims), incomplete="")
            run = self._spool.adopt(folder, Ticket(source=scan.source, kind=scan.kind, batch=batch))
        return run, list(tray.files)

    def _copy_file(self, file: Scan, key: str, folder: Path, first_page: int) -> SourceFile | None:
        """None if the file has changed, or may still be on its way."""
        [path] = file.files
        problem = ""
        try:
            pages = [page for page in self._consult(Cut(path, folder, first_page)) if isinstance(page, Path)]
        except Unreadable as error:
            problem = str(error)
            pages = []
            for page in folder.iterdir():
                if int(page.stem) >= first_page:
                    page.unlink()
        if not file.unchanged():
            return None
        if not pages:
            suffix = path.suffix if re.fullmatch(r"\.\w{1,8}", path.suffix, re.ASCII) else ".scan"
            with copying_faults(path):
                pages = [shutil.copyfile(path, folder / f"{first_page}{suffix}")]
                sync(*pages)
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
        with suppress(Unreadable):
            [marks] = self._consult(ReadMarks(page, "count"))
            assert isinstance(marks, SplitSigns)
            return marks.unreadable
        return True
