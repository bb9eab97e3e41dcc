"""What lies in a hot folder: scans, uploads that are under way, and things to leave alone."""

import fcntl
import os
import signal
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

UNFINISHED = (".part", ".filepart", ".partial", ".tmp", ".temp", ".crdownload", ".download")
# What operating systems and file servers put into a share, in lower case.
SYSTEM_NAMES = {
    *("thumbs.db", "desktop.ini", "$recycle.bin", "recycler", "system volume information", "dfsrprivate"),
    *("#recycle", "#snapshot", "@eadir", "@tmp", "@sharesnap", "@recycle", "@recently-snapshot", "@transcode"),
    *("__macosx", "network trash folder", "temporary items", "lost+found", "~snapshot"),
}
# What scanners and capture programs write beside their scans.
SIDECARS = (
    *(".xml", ".csv", ".tsv", ".txt", ".json", ".ini", ".log", ".dat", ".idx", ".xst", ".xmp", ".hocr", ".htm"),
    *(".html", ".md5", ".sha1", ".sha256", ".db", ".job", ".lck", ".lock", ".ok", ".done", ".rdy", ".lnk", ".url"),
)
SCAN_HEADERS = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*")


class Stamp(NamedTuple):
    """The part of a file's status that changes whenever the file does. Stamps sort by age."""

    modified_ns: int
    size: int
    inode: int
    changed_ns: int


def stamp_of(path: str) -> Stamp | None:
    """Return the stamp of a file, or None if it is gone or out of reach."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return Stamp(status.st_mtime_ns, status.st_size, status.st_ino, status.st_ctime_ns)


def is_unfinished(path: str) -> bool:
    """Whether the name is one that uploads have until they are complete."""
    return path.lower().endswith(UNFINISHED)


def is_being_written(path: str) -> bool:
    """Tell whether a program has the file open for writing, in which case Linux grants no read lease.

    Only the owner, or a process with CAP_LEASE, may ask. For anybody else the answer is False.
    """
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK)) as file:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # the usual SIGIO would end this process
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _is_sidecar(path: str) -> bool:
    """Tell by name and content whether this accompanies a scan. A scan that was saved as `.dat` is none."""
    if not path.lower().endswith(SIDECARS):
        return False
    try:
        with Path(path).open("rb") as file:
            return not file.read(8).startswith(SCAN_HEADERS)
    except OSError:
        return True


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name.endswith("~") or name.lower() in SYSTEM_NAMES


@dataclass
class FolderListing:
    """What `list_folder` found."""

    files: dict[str, Stamp] = field(default_factory=dict)
    """Scans and unfinished uploads, by path."""
    left_alone: int = 0
    """Other files, and folders that are not entered."""
    closed: list[str] = field(default_factory=list)
    """For each subfolder that cannot be listed, its path and why."""


def list_folder(top: str) -> FolderListing:
    """List everything in a folder, at any depth. Raises OSError if the folder itself cannot be listed."""
    listing = FolderListing()
    folders = [top]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as found:
                entries = list(found)
        except OSError as error:
            if folder == top:
                raise
            if not isinstance(error, FileNotFoundError):
                listing.closed.append(f"{folder}: {error.strerror}")
            continue
        for entry in entries:
            if _is_hidden(entry.name):
                listing.left_alone += 1
            elif entry.is_dir(follow_symlinks=False):
                if not is_unfinished(entry.name):
                    folders.append(entry.path)
            # A link could point at anything that the desk may read.
            elif not entry.is_file(follow_symlinks=False) or _is_sidecar(entry.path):
                listing.left_alone += 1
            elif stamp := stamp_of(entry.path):
                listing.files[entry.path] = stamp
    return listing
