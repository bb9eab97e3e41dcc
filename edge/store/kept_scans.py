"""The files of judged documents: kept in the data folder within limits of size, and erased with the people on them."""

import errno
import json
import os
import shutil
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from edge.store.database import Database, Migration
from edge.store.documents import Document, people_shown_in
from edge.store.files import sync
from edge.store.ledger import Ledger
from edge.store.shown import ANYBODY, Shown

DELETED_AT_ONCE = 500
"""Scans that one call of `tidy` deletes, so that it does not hold up the next verdict."""
_NO_LIMIT = -1  # to SQLite's LIMIT
_DOUBTFUL = "outcome IN ('suspect', 'review')"


class Limits(NamedTuple):
    """How much room the kept scans may take. Unreadable ones have an allowance of their own."""

    judged_bytes: int
    unreadable_bytes: int


def _folder(data: Path, verdict_id: str, outcome: str) -> Path:
    shelf = "unreadable" if outcome == "unreadable" else "judged"
    return data / "scans" / shelf / verdict_id


def _size_of(folder: Path) -> int:
    return sum(file.lstat().st_size for file in folder.glob("*"))


def _take_over_format_1(database: Database) -> None:
    """Release 0.1.0 listed kept files in `scans`. It did not measure unreadable ones, and in time forgot them."""
    if not database.value("SELECT 1 FROM sqlite_master WHERE name = 'scan_people'"):
        return
    noted = defaultdict[str, set[str]](set)
    for verdict_id, name in database.rows("SELECT verdict_id, name FROM scan_people JOIN scans ON id = scan"):
        noted[verdict_id].add(name)
    listed = database.rows(
        "SELECT verdict_id, outcome, bytes, expired FROM scans WHERE bytes OR outcome = 'unreadable' ORDER BY id"
    )
    listed_ids = {verdict_id for verdict_id, *_ in listed}
    unreadable_ids = [folder.name for folder in database.folder.glob("scans/unreadable/*/")]
    forgotten = [(verdict_id, "unreadable", 0, False) for verdict_id in unreadable_ids if verdict_id not in listed_ids]
    for verdict_id, outcome, size, expired in [*forgotten, *listed]:
        body = database.value("SELECT body FROM ledger WHERE id = ?", verdict_id)
        names = noted[verdict_id] | people_shown_in(body or "")
        size = size or _size_of(_folder(database.folder, verdict_id, outcome))
        may_stay = not expired and Shown(database).note(verdict_id, names)
        database.rows(
            "INSERT OR IGNORE INTO kept_scans (verdict_id, outcome, bytes, state) VALUES (?, ?, ?, ?)",
            *(verdict_id, outcome, size, "kept" if may_stay else "condemned"),
        )


MIGRATIONS: list[Migration] = [
    [
        # A scan is `kept`, then `overdue` when it lies beyond its limit, then `condemned` until its files are gone.
        # `held` says that the console has answered that its case is open.
        """CREATE TABLE kept_scans (
            id INTEGER PRIMARY KEY, verdict_id TEXT NOT NULL UNIQUE, outcome TEXT NOT NULL, bytes INT NOT NULL,
            state TEXT NOT NULL, held INT NOT NULL DEFAULT 0)""",
        "CREATE INDEX kept_scans_by_state ON kept_scans (state)",
        """CREATE TRIGGER erase_scans AFTER DELETE ON may_show BEGIN
            UPDATE kept_scans SET state = 'condemned' WHERE verdict_id = old.verdict; END""",
        _take_over_format_1,
    ]
]


class KeptScans:
    """The files below `scans/` in the data folder, with a row for each verdict.

    Only the daemon's judging thread moves files in and drops rows, so no file arrives after its row has gone.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._database = ledger.database
        self._database.require("kept scans", MIGRATIONS)

    def note(self, verdict_id: str, document: Document, size: int) -> None:
        """Record that a document's files of `size` bytes are to be kept, unless they may show a removed person.

        Call it in the transaction that records the verdict.
        """
        shown = document.people_shown()
        if document.batch and document.verdict == "unreadable":  # it may be a neighbour's page, or the whole batch
            shown.add(ANYBODY)
        if self._ledger.shown.note(verdict_id, shown):
            self._database.rows(
                "INSERT INTO kept_scans (verdict_id, outcome, bytes, state) VALUES (?, ?, ?, 'kept')",
                *(verdict_id, document.verdict, size),
            )

    def keep(self, verdict_id: str, files: Sequence[Path]) -> None:
        """Move a verdict's files in, or delete them if its scans are not kept. Cut short, it can be done again."""
        rows = self._database.rows("SELECT outcome, bytes FROM kept_scans WHERE verdict_id = ?", verdict_id)
        if not rows:
            for file in files:
                file.unlink()
            return
        outcome, noted_size = rows[0]
        folder = _folder(self._database.folder, verdict_id, outcome)
        folder.mkdir(parents=True, exist_ok=True)
        for file in files:
            _move(file, folder)
        size = _size_of(folder)
        if size != noted_size:  # the same document has come again under another name
            self._database.rows("UPDATE kept_scans SET bytes = ? WHERE verdict_id = ?", size, verdict_id)

    def expire(self, limits: Limits, *, has_console: bool, short_of_room: bool = False) -> None:
        """Mark the oldest scans beyond the limits.

        With a console they wait until it says that their cases are closed. If the disk runs short meanwhile, only
        those with a doubtful verdict go on waiting. Without a console, doubtful ones have an allowance of their own.
        """
        with self._database.transaction():
            # `total` is the size of a scan together with all newer ones that share its allowance.
            self._database.rows(
                f"""WITH shelved AS (
                        SELECT id, outcome = 'unreadable' AS unreadable, sum(bytes) OVER (
                            PARTITION BY outcome = 'unreadable', {_DOUBTFUL} AND NOT ?1 ORDER BY id DESC) AS total
                        FROM kept_scans WHERE state != 'condemned')
                    UPDATE kept_scans SET state = iif(total > iif(unreadable, ?2, ?3), 'overdue', 'kept') FROM shelved
                    WHERE shelved.id = kept_scans.id AND (total > iif(unreadable, ?2, ?3)) != (state = 'overdue')""",
                *(has_console, limits.unreadable_bytes, limits.judged_bytes),
            )
            condemn = "UPDATE kept_scans SET state = 'condemned' WHERE state = 'overdue'"
            if not has_console:
                self._database.rows(condemn)
            elif short_of_room:
                self._database.rows(f"{condemn} AND NOT {_DOUBTFUL} AND NOT held")
            self._forget_people_on_nothing()

    def drop_pictures_without_scans(self) -> None:
        """Delete the ledger's pictures of the verdicts whose scans are no longer kept."""
        self._database.rows(
            """DELETE FROM evidence WHERE NOT EXISTS (
               SELECT 1 FROM ledger JOIN kept_scans ON verdict_id = ledger.id WHERE ledger.seq = evidence.seq)"""
        )

    def _forget_people_on_nothing(self) -> None:
        """Drop the record of whom a verdict shows once it has neither scans nor pictures."""
        # The plus strips the column's affinity, without which SQLite would not use the indexes on the ids.
        self._database.rows(
            """DELETE FROM may_show WHERE NOT EXISTS (SELECT 1 FROM kept_scans WHERE verdict_id = +verdict)
               AND NOT EXISTS (SELECT 1 FROM ledger JOIN evidence USING (seq) WHERE id = +verdict)"""
        )

    def overdue(self, count: int) -> list[str]:
        """Ids of delivered verdicts whose scans wait for the console's word. Those that it has held back come last."""
        return self._database.column(
            """SELECT verdict_id FROM kept_scans LEFT JOIN ledger ON ledger.id = verdict_id
               WHERE state = 'overdue' AND coalesce(seq, 0) <= (SELECT receipted FROM delivery)
               ORDER BY held, random() LIMIT ?""",
            count,
        )

    def settle(self, closed: Sequence[str], held: Sequence[str]) -> None:
        """Take the console's word on overdue scans, by verdict id: `closed` ones may go, `held` ones must stay."""
        overdue = "state = 'overdue' AND verdict_id IN (SELECT value FROM json_each(?))"
        with self._database.transaction():
            self._database.rows(f"UPDATE kept_scans SET state = 'condemned' WHERE {overdue}", json.dumps(closed))
            self._database.rows(f"UPDATE kept_scans SET held = 1 WHERE NOT held AND {overdue}", json.dumps(held))

    def delete_condemned(self) -> None:
        """Delete the files of all condemned scans. Any process may call it. Raises OSError if one cannot be deleted."""
        self._delete_files(_NO_LIMIT)

    def tidy(self) -> None:
        """Delete some condemned scans, and their rows. Where there are none, this writes nothing."""
        if deleted := self._delete_files(DELETED_AT_ONCE):
            self._database.rows(
                "DELETE FROM kept_scans WHERE verdict_id IN (SELECT value FROM json_each(?))", json.dumps(deleted)
            )

    def _delete_files(self, count: int) -> list[str]:
        """Delete the files of up to `count` condemned scans, and return their verdicts' ids."""
        rows = self._database.rows(
            "SELECT verdict_id, outcome FROM kept_scans WHERE state = 'condemned' LIMIT ?", count
        )
        shelves = set()
        for verdict_id, outcome in rows:
            folder = _folder(self._database.folder, verdict_id, outcome)
            with suppress(FileNotFoundError):
                shutil.rmtree(folder)
                shelves.add(folder.parent)
        sync(*shelves)
        return [verdict_id for verdict_id, _ in rows]


def _move(file: Path, folder: Path) -> None:
    """Move a file into a folder, also from another file system."""
    target = folder / file.name
    try:
        file.rename(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        # Whoever fills the hot folder must not get another file copied by a link.
        with os.fdopen(os.open(file, os.O_RDONLY | os.O_NOFOLLOW), "rb") as original:
            with target.open("wb") as copy:
                shutil.copyfileobj(original, copy)
            sync(target, folder, folder.parent)
            if os.fstat(original.fileno()).st_size == original.tell():  # else it has grown meanwhile
                file.unlink()
