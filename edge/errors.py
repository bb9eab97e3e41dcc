"""Errors whose message is meant for the user."""

ALL_MATCH, NOT_ALL_MATCH, COULD_NOT_RUN = 0, 1, 2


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
    """A page or a name cannot be enrolled."""
