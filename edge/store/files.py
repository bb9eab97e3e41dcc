"""Files that must survive a power cut, and a data folder that only one daemon may use."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.errors import InkgateError


def sync(*paths: Path) -> None:
    """Write files, and the entries of folders, through to the disk."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_whole(path: Path, text: str) -> None:
    """Write a text file so that, after a power cut, it holds the new text or is as it was."""
    partial = path.with_name(f".{path.name}")
    partial.write_text(text, encoding="utf-8")
    sync(partial)
    partial.rename(path)
    sync(path.parent)


@contextmanager
def sole_use(folder: Path, user: str = "desk") -> Iterator[None]:
    """Lock a data folder, creating it if need be. The lock ends with the block or the process, however that ends.

    Raises InkgateError, which speaks of another `user`, if the folder is locked already.
    """
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise InkgateError(f"Cannot open the data folder {folder}: {error.strerror}") from error
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InkgateError(f"Another {user} is running on the data folder {folder}: stop it first") from None
        yield
    finally:
        os.close(lock)
