"""Documents from a hot folder: PATH/[KIND/][CLAIM/]FILE. It polls, since network shares announce nothing reliably."""

import fcntl
import os
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from edge.capture.scan import Intake, Scan
from edge.config import FolderConfig
from edge.document.claims import Claim, as_kind, as_name
from edge.runtime.part import Fault, Part

UNFINISHED = (".part", ".filepart", ".partial", ".tmp", ".temp", ".crdownload", ".download", "~")
NOT_SCANS = ("thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "lost+found")
CAN_GAIN_PAGES = (".pdf", ".tif", ".tiff")
DEEPEST = 8
AT_ONCE = 2  # a backlog here must not keep a customer at the scanner waiting
HELD_OPEN_S = 600
IDLE_SHARE = 0.004  # of a core, however many subfolders there are

Stamp = tuple[int, int, int, int]


def _stamp(path: str) -> Stamp | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino, status.st_ctime_ns


def _being_written(path: str) -> bool:
    """Linux grants no read lease while a file is open for writing. Only its owner, or CAP_LEASE, may ask."""
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK)) as file:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # the usual SIGIO would end this process
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _files(folder: str, depth: int = 0) -> Iterator[str]:
    with os.scandir(folder) as listing:
        entries = list(listing)
    for entry in entries:
        name = entry.name.lower()
        if name.startswith((".", "~$")) or name.endswith(UNFINISHED) or name in NOT_SCANS:
            continue
        if entry.is_file(follow_symlinks=False):  # a link could point at anything that the desk may read
            yield entry.path
        elif entry.is_dir(follow_symlinks=False) and depth < DEEPEST:
            with suppress(FileNotFoundError):
                try:
                    yield from _files(entry.path, depth + 1)
                except PermissionError:
                    yield entry.path + os.sep


def _claims(folders: tuple[str, ...]) -> list[Claim]:
    kind = as_kind(folders[0]) if folders else None
    name = next(map(as_name, folders[1:] if kind else folders), None)
    return [Claim("the subfolder", name, kind)] if name or kind else []


@dataclass
class _Upload:
    stamp: Stamp
    arrived: float
    changed: float
    wait_s: float
    offered: bool = False
    claims: list[Claim] = field(default_factory=list)
    """From the clerk."""


class HotFolder(Part):
    name = "folder"

    def __init__(self, config: FolderConfig, intake: Intake, at_desk: bool) -> None:
        super().__init__()
        self.config, self._intake, self._at_desk = config, intake, at_desk
        self._uploads: dict[str, _Upload] = {}
        self._under_way: set[str] = set()
        self._ready: list[str] = []
        self._turn: int | None = None
        self._look_at = 0.0
        with suppress(OSError):  # the first look reports it
            config.path.mkdir(parents=True, exist_ok=True)

    def waiting(self) -> int:
        return sum(not upload.offered for upload in list(self._uploads.values()))

    def step(self) -> None:
        if time.monotonic() >= self._look_at:
            spent = time.thread_time()
            self._look()
            spent = time.thread_time() - spent
            pause = spent * 20 if self.waiting() else min(spent / IDLE_SHARE, 10)
            self._look_at = time.monotonic() + max(self.config.poll_s, pause)
        while self._ready and len(self._under_way) < AT_ONCE and self._intake.has_room():
            self._offer(self._ready.pop())
        if self._turn and not self._under_way and not self.waiting():
            self._intake.end_turn(self._turn)
            self._turn = None
        self.rest(self._look_at - time.monotonic())

    def _look(self) -> None:
        try:
            paths = list(_files(str(self.config.path)))
        except OSError as error:
            self.report(Fault("folder missing", f"Cannot list {self.config.path}: {error.strerror}"))
            return
        now, known, closed = time.monotonic(), self._uploads, [path for path in paths if path.endswith(os.sep)]
        self._uploads = {}
        for path in paths:
            if path.endswith(os.sep) or not (stamp := _stamp(path)):
                continue
            upload = known.get(path)
            if not upload or upload.stamp != stamp:
                wait_s = self.config.append_s if path.lower().endswith(CAN_GAIN_PAGES) else self.config.settle_s
                earlier = upload if upload and not upload.offered else None
                upload = _Upload(stamp, earlier.arrived if earlier else now, now, wait_s)
                upload.claims = earlier.claims if earlier else []
                self._turn = self._turn or (self._intake.begin_turn() if self._at_desk else None)
            self._uploads[path] = upload
        ready = [(u.stamp, p) for p, u in self._uploads.items() if not u.offered and now - u.changed >= u.wait_s]
        self._ready = [path for _, path in sorted(ready, reverse=True)]
        self.report(Fault("folder denied", f"This user may not read {_text(closed[0])}") if closed else None)

    def _offer(self, path: str) -> None:
        upload = self._uploads[path]
        quiet_s = time.monotonic() - upload.changed
        if path in self._under_way or (quiet_s < HELD_OPEN_S and _being_written(path)):
            return
        upload.claims = upload.claims or self._intake.pending.waiting(self.name, self._at_desk, upload.arrived)
        self._intake.pending.use(upload.claims)
        upload.offered = True
        self._under_way.add(path)
        label = Path(_text(path)).relative_to(_text(str(self.config.path)))
        self._intake.submit(
            Scan(
                self.name,
                str(label),
                [Path(path)],
                self.config.kind,
                [*_claims(label.parent.parts), *upload.claims],
                may_grow=quiet_s < self.config.give_up_s,
                turn=self._turn,
                unchanged=lambda: _stamp(path) == upload.stamp,
                finished=partial(self._finished, path, upload),
            )
        )

    def _finished(self, path: str, upload: _Upload, done: bool) -> None:
        if not done:
            quiet_s, give_up_s = time.monotonic() - upload.changed, self.config.give_up_s
            upload.wait_s, upload.offered = give_up_s if quiet_s < give_up_s else 2 * quiet_s, False
        self._under_way.discard(path)
        self.wake()


def _text(path: str) -> str:
    """A file's name may hold any bytes, and a verdict only text."""
    return os.fsencode(path).decode(errors="replace")
