"""A document that waits for its verdict."""

from typing import NamedTuple, Self

from edge.capture.scan import Scan
from edge.daemon.jobs import Examine


class QueuedScan(NamedTuple):
    """A scan with the job that examines it. The job is made once, so that it can be begun before its turn."""

    scan: Scan
    job: Examine | None
    """None where there is nothing to examine: a sheet for enrolment, or one that is known to be unreadable."""

    @classmethod
    def of(cls, scan: Scan) -> Self:
        """Make the job for a scan of one document."""
        if scan.references or scan.problem or not scan.files:
            return cls(scan, None)
        return cls(scan, Examine(scan.files, scan.label, scan.kind, scan.claims, scan.incomplete, scan.source))
