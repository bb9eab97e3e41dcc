"""The faults of copying a batch into the spool, which the daemon and the examiner both raise."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.errors import DeskFault, DiskFull


def no_room_for(file: Path) -> DiskFull:
    """The error for a file whose pages do not fit on the disk."""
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
