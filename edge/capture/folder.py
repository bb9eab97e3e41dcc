"""Documents from a hot folder: PATH/[KIND/][CLAIM/]FILE. It polls, since network shares announce nothing reliably."""

import os
import secrets
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from edge.capture.folder_files import Stamp, is_being_written, is_unfinished, list_folder, stamp_of
from edge.capture.folder_lock import FolderLock
from edge.capture.held_open import HeldOpen
from edge.capture.scan import Intake, Scan
from edge.capture.trays import batch_of, in_number_order, tray_name
from edge.config import FolderConfig
from edge.document.claims import Claim, subfolder_claims
from edge.runtime.part import Fault, Part
from edge.store.arrivals import Arrival, Arrivals

CAN_GAIN_PAGES = (".pdf", ".tif", ".tiff")
HELD_OPEN_S = 600  # after this long without a change, an upload is not expected to go on
IDLE_SHARE = 0.004  # of a core, however many subfolders there are
BUSY_SHARE = 0.05  # of a core, while files wait
USUAL_POLL_S = 0.5  # a shorter `poll_s` raises both shares in proportion
LONGEST_PAUSE_S = 10  # between looks at an idle folder


@dataclass(eq=False)
class _Upload:
    """One file, from the moment it appears until it has its verdict. It may grow and be renamed meanwhile."""

    path: str
    stamp: Stamp
    changed_at: float
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    claims: list[Claim] = field(default_factory=list)
    """Those that the clerk had given when it appeared."""
    turn: int | None = None
    """Id of the lamp cycle that it belongs to."""
    not_before: float = 0
    """When to offer it again, after the desk has handed it back."""
    stalled: bool = False
    """It could not be judged in the usual time, so later files do not share its lamp cycle."""
    under_way: bool = False
    """It has been handed to the desk."""
    done: bool = False
    """It has its verdict."""


class HotFolder(Part):
    """Follows the files in a hot folder, binds claims to them, and hands each to the desk once it is complete."""

    name = "folder"

    def __init__(
        self,
        config: FolderConfig,
        intake: Intake,
        arrivals: Arrivals,
        is_id: Callable[[str], bool],
        at_desk: bool,
        files_at_once: int = 2,
    ) -> None:
        """`is_id` tells whether the name of a subfolder could be a person's or an account's.

        No more than `files_at_once` are handed to the desk, so that a backlog here keeps no customer waiting.
        """
        super().__init__()
        self.config = config
        self.left_alone = 0
        self._intake = intake
        self._arrivals = arrivals
        self._is_id = is_id
        self._at_desk = at_desk
        self._files_at_once = files_at_once
        self._folder_lock = FolderLock(config.path)
        self._held_open = HeldOpen()
        self._lock = threading.Lock()
        self._saved = arrivals.all()
        self._from_last_run = dict(self._saved)
        self._uploads: dict[str, _Upload] = {}
        self._ready: list[_Upload] = []
        self._turn: int | None = None
        self._look_at = 0.0
        self._looked_at = 0.0
        self._split_rule = config.split_rule(sides=2 if config.duplex else 1)
        intake.pending.before_new_claim = self._look_now
        with suppress(OSError):  # the first look reports it
            config.path.mkdir(parents=True, exist_ok=True)

    def waiting(self) -> int:
        """Return how many files have not been handed to the desk yet."""
        uploads = list(self._uploads.values())
        return sum(not (upload.under_way or upload.done or is_unfinished(upload.path)) for upload in uploads)

    def step(self) -> None:
        """Look at the folder if that is due, hand over what is ready, and rest until the next look."""
        with self._lock:
            if time.monotonic() >= self._look_at:
                started = time.thread_time()
                self._look()
                spent_s = time.thread_time() - started
                pause_s = spent_s / BUSY_SHARE if self.waiting() else min(spent_s / IDLE_SHARE, LONGEST_PAUSE_S)
                pause_s *= min(self.config.poll_s / USUAL_POLL_S, 1)
                self._look_at = time.monotonic() + max(self.config.poll_s, pause_s)
            self._save()
            self._offer_ready()
            if self._turn and not self._awaited():
                self._intake.end_turn(self._turn)
                self._turn = None
        self.rest(self._look_at - time.monotonic())

    def close(self) -> None:
        """Release the folder, and write down the files that still wait."""
        with self._lock:
            self._folder_lock.release()
            self._held_open.close()
            with suppress(sqlite3.DatabaseError):
                self._save()

    def _look_now(self) -> None:
        """Look before a new claim is given, on its thread, so that what is already here does not take it."""
        with self._lock, suppress(sqlite3.DatabaseError):  # the next step reports it
            if not self.stopping:
                self._look()
                self._save()

    def _look(self) -> None:
        """List the folder, follow the changes, and note which files are ready and what is wrong."""
        self._ready = []
        self._looked_at = time.monotonic()
        try:
            if not self._folder_lock.hold():
                self.report(Fault("folder in use", f"Another desk takes the files from {self.config.path}"))
                return
            self._held_open.bring_back_grown({upload.id for upload in self._uploads.values() if not upload.done})
            listing = list_folder(str(self.config.path))
        except OSError as error:
            self.report(Fault("folder missing", f"Cannot use {self.config.path}: {error.strerror}"))
            return
        self.left_alone = listing.left_alone
        self._follow(listing.files)
        self._from_last_run = {}
        problems = listing.closed
        for upload in filter(self._is_ready, self._uploads.values()):
            if os.access(upload.path, os.R_OK):
                self._ready.append(upload)
            elif stamp_of(upload.path):  # the rights are at fault, not the scan
                upload.stalled = True
                problems.append(f"{upload.path}: Permission denied")
        self._ready.sort(key=lambda upload: (upload.stamp, upload.path), reverse=True)
        self.report(Fault("folder denied", f"Cannot read {_text(problems[0])}") if problems else None)

    def _follow(self, files: dict[str, Stamp]) -> None:
        """Bring the uploads in line with the files that are there now."""
        uploads: dict[str, _Upload] = {}
        vanished: list[_Upload] = []
        for path, upload in self._uploads.items():
            if upload.under_way:  # the desk may be moving it just now
                uploads[path] = upload
            elif upload.done:
                if files.get(path) == upload.stamp and stamp_of(path) != upload.stamp:
                    del files[path]  # it was moved out while the folder was being listed
            elif path in files and not self._is_overwritten(upload, files[path]):
                uploads[path] = upload
                self._note_change(upload, path, files[path])
            elif path not in files:
                vanished.append(upload)

        new_paths = {path: files[path] for path in files.keys() - uploads.keys()}
        by_inode = {stamp.inode: path for path, stamp in new_paths.items()}
        for upload in vanished:
            if renamed := by_inode.pop(upload.stamp.inode, None):
                uploads[renamed] = upload
                self._note_change(upload, renamed, new_paths.pop(renamed))
            else:  # some scanners write a file and delete it, to see whether they may
                self._intake.pending.give_back(upload.claims)

        self._uploads = uploads
        newcomers = [_Upload(path, stamp, time.monotonic()) for path, stamp in new_paths.items()]
        if newcomers:
            self._bind_newcomers(sorted(newcomers, key=lambda upload: (upload.stamp, upload.path)))

    def _is_overwritten(self, upload: _Upload, stamp: Stamp) -> bool:
        """Whether another document has taken the name of an upload that broke off."""
        broke_off = upload.stalled or _quiet_s(upload) >= self.config.give_up_s
        return broke_off and (stamp.inode != upload.stamp.inode or stamp.size < upload.stamp.size)

    def _note_change(self, upload: _Upload, path: str, stamp: Stamp) -> None:
        if is_unfinished(upload.path) and _quiet_s(upload) >= HELD_OPEN_S:
            upload.claims = []  # it was abandoned, and its name may be used for another customer
        if (upload.path, upload.stamp) != (path, stamp):
            upload.path = path
            upload.stamp = stamp
            upload.changed_at = time.monotonic()
            upload.not_before = 0

    def _bind_newcomers(self, newcomers: list[_Upload]) -> None:
        """Give files that have just appeared, oldest first, their claims and their lamp cycle."""
        claims = self._intake.pending.waiting(self.name, self._at_desk)
        turn = self._turn_for_newcomers(new_customer=bool(claims))
        renamed = {saved.inode: saved for saved in self._from_last_run.values() if saved.claims}
        unclaimed = []
        for upload in newcomers:
            upload.turn = turn
            saved = self._from_last_run.get(upload.path) or renamed.pop(upload.stamp.inode, None)
            if saved and saved.inode == upload.stamp.inode:
                upload.id = saved.id
                upload.claims = [Claim(*claim) for claim in saved.claims]
            else:
                unclaimed.append(upload)
            self._uploads[upload.path] = upload
        if unclaimed:
            unclaimed[0].claims = claims
            try:
                self._save()  # first, so that a kill cannot lose the claim
            finally:
                self._intake.pending.use(claims)

    def _turn_for_newcomers(self, new_customer: bool) -> int | None:
        """Return the lamp cycle for new files. Those that come while others are on their way share theirs."""
        if not self._at_desk:
            return None
        still_lit = self._turn and self._intake.is_current_turn(self._turn)
        if new_customer or not still_lit or all(upload.stalled for upload in self._awaited()):
            self._turn = self._intake.begin_turn()
        return self._turn

    def _awaited(self) -> list[_Upload]:
        """The uploads whose verdicts the lamp waits for."""
        in_this_turn = [upload for upload in self._uploads.values() if upload.turn == self._turn]
        return [upload for upload in in_this_turn if not upload.done and not self._is_abandoned(upload)]

    def _is_abandoned(self, upload: _Upload) -> bool:
        return is_unfinished(upload.path) and _quiet_s(upload) >= self.config.give_up_s

    def _save(self) -> None:
        """Write down which files wait, with their claims. Where nothing has changed, this writes nothing."""
        present = self._from_last_run | {
            path: Arrival(upload.id, upload.stamp.inode, [list(claim) for claim in upload.claims])
            for path, upload in self._uploads.items()
            if not upload.done
        }
        if present != self._saved:
            changed = {path: arrival for path, arrival in present.items() if self._saved.get(path) != arrival}
            self._arrivals.update(changed, gone=self._saved.keys() - present.keys())
            self._saved = present

    def _is_ready(self, upload: _Upload) -> bool:
        if upload.under_way or upload.done or is_unfinished(upload.path) or time.monotonic() < upload.not_before:
            return False
        wait_s = self.config.append_s if _can_gain_pages(upload) else self.config.settle_s
        return _quiet_s(upload) >= wait_s

    def _offer_ready(self) -> None:
        under_way = sum(upload.under_way for upload in self._uploads.values())
        while self._ready and under_way < self._files_at_once and self._intake.has_room():
            uploads = self._take_ready()
            held_open = [upload for upload in uploads if is_being_written(upload.path)]
            for upload in held_open:
                upload.stalled = True
            if not uploads or any(_quiet_s(upload) < HELD_OPEN_S for upload in held_open):
                continue
            for upload in held_open:
                self._held_open.watch(upload.id, upload.path)
            for upload in uploads:
                upload.under_way = True
            self._intake.submit(self._scan_or_batch(uploads))
            under_way += len(uploads)

    def _take_ready(self) -> list[_Upload]:
        """Take the oldest ready file. In a tray it comes with all the others, and none comes while more arrive."""
        oldest = self._ready.pop()
        folder = _folder_of(oldest)
        if not self._split_rule or not tray_name(self._label(oldest)):
            return [oldest]
        self._ready = [upload for upload in self._ready if _folder_of(upload) != folder]
        waiting = [upload for upload in self._uploads.values() if not upload.under_way and not upload.done]
        tray = [upload for upload in waiting if _folder_of(upload) == folder]
        if any(map(self._may_have_followers, tray)):
            return []
        usable = [upload for upload in tray if not is_unfinished(upload.path) and os.access(upload.path, os.R_OK)]
        return sorted(usable, key=lambda upload: in_number_order(upload.path))

    def _may_have_followers(self, upload: _Upload) -> bool:
        """Whether it changed so lately that its tray may not be complete."""
        wait_s = self.config.give_up_s if is_unfinished(upload.path) else self.config.append_s
        return self._looked_at - upload.changed_at < wait_s

    def _label(self, upload: _Upload) -> Path:
        return Path(_text(upload.path)).relative_to(_text(str(self.config.path)))

    def _scan_or_batch(self, uploads: list[_Upload]) -> Scan:
        label = self._label(uploads[0])
        if self._split_rule:
            files = [self._scan(upload, upload.claims) for upload in uploads]
            return batch_of(label, files, self._split_rule)
        return self._scan(uploads[0], [*subfolder_claims(label.parent.parts, self._is_id), *uploads[0].claims])

    def _scan(self, upload: _Upload, claims: list[Claim]) -> Scan:
        return Scan(
            source=self.name,
            label=str(self._label(upload)),
            files=[Path(upload.path)],
            kind=self.config.kind,
            claims=claims,
            arrival=upload.id,
            offered_again=True,
            may_grow=_quiet_s(upload) < self.config.give_up_s,
            can_gain_pages=_can_gain_pages(upload),
            turn=upload.turn,
            unchanged=lambda: stamp_of(upload.path) == upload.stamp,
            finished=partial(self._finished, upload),
        )

    def _finished(self, upload: _Upload, done: bool) -> None:
        """Note whether the desk is done with a file or has handed it back. Runs on the desk's thread."""
        upload.done = done
        if not done:
            upload.stalled = True
            give_up_at = upload.changed_at + self.config.give_up_s
            now = time.monotonic()
            upload.not_before = give_up_at if now < give_up_at else now + self.config.give_up_s
        upload.under_way = False
        self.wake()


def _quiet_s(upload: _Upload) -> float:
    return time.monotonic() - upload.changed_at


def _folder_of(upload: _Upload) -> str:
    return upload.path.rpartition(os.sep)[0]


def _can_gain_pages(upload: _Upload) -> bool:
    return upload.path.lower().endswith(CAN_GAIN_PAGES)


def _text(path: str) -> str:
    """Return a path as valid text. A file's name may hold any bytes, and a verdict may not."""
    return os.fsencode(path).decode(errors="replace")
