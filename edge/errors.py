"""Errors whose message is meant for the user, and the command line's exit codes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ALL_MATCH = 0
"""The command ran, and everything that it judged, enrolled or checked passed."""
NOT_ALL_MATCH = 1
"""The command ran, and something did not pass."""
COULD_NOT_RUN = 2


class InkgateError(Exception):
    """The command could not run."""

    exit_code = COULD_NOT_RUN


class Unreadable(InkgateError):
    """A file or a scan is broken, or past a limit."""


class TooLarge(Unreadable):
    """A file needs more memory than a worker may have. Trying again would not help."""


class DeskFault(InkgateError):
    """The desk's own models or data are damaged. It says nothing about the scan."""


class DiskFull(DeskFault):
    """The data folder's disk has no room for the work."""


class Refused(InkgateError):
    """A page, a name or a form cannot be taken as it is."""


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turn an OSError in the block into an InkgateError that names the file being written."""
    try:
        yield
    except OSError as error:
        raise InkgateError(f"Cannot write {path}: {error.strerror}") from error
