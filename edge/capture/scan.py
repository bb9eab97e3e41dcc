"""What a source hands to the desk, and what it may ask of it."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from edge.capture.claims import PendingClaims
from edge.document.claims import Claim
from edge.splitting import SplitRule
from edge.store.documents import BatchPlace
from edge.verdict import Kind, Offered


class Tray(NamedTuple):
    """Files in a hot folder that make up one batch, in order."""

    files: Sequence[Scan]
    rule: SplitRule


@dataclass
class Scan:
    """One document, or a batch of them. Its files stay where they are until its verdict is committed."""

    source: str
    label: str
    files: Sequence[Path]
    kind: Kind
    claims: Sequence[Claim] = ()
    key: str | None = None
    """Names one document of a pass through a scanner."""
    arrival: str | None = None
    """Names one arrival of a file, whose bytes may have come before. A scan has this or a key."""
    offered_again: bool = False
    """Its source offers it again later if the desk is not done with it."""
    may_be_resent: bool = False
    """Its sender repeats it, without its claim, when an acknowledgement is lost."""
    incomplete: str = ""
    """Why pages may be missing. Such a document never matches."""
    problem: str = ""
    """Why it is unreadable, where that is known beforehand."""
    may_grow: bool = False
    """If it does not decode, it may still be on its way."""
    can_gain_pages: bool = False
    """It is a kind of file to which scanners append, so it may be the rest of an earlier one."""
    turn: int | None = None
    """Id of the lamp cycle that this scan belongs to."""
    references: Future[Offered] | None = None
    """Where the references go, if this sheet is for enrolment and not to be judged."""
    tray: Tray | None = None
    """For a batch that still lies in the hot folder. `label` is then its name, and `claims` are for all of it."""
    stack: Path | None = None
    """For a batch in the spool, its folder."""
    place: BatchPlace | None = None
    """For a document of a batch."""
    unchanged: Callable[[], bool] = lambda: True
    """Tells whether its files are still as they were when it was submitted."""
    finished: Callable[[bool], None] = lambda _: None
    """Called with True when it has its verdict, and with False when it is handed back."""


class Intake(Protocol):
    """The desk, as a source sees it. A turn is one cycle of the lamp: busy, then the worst verdict of a stack."""

    pending: PendingClaims

    def has_room(self) -> bool:
        """Tell whether sheets may be taken in, which they may not while the disk is full."""

    def next_customer(self) -> None:
        """Put the lamp out."""

    def begin_turn(self) -> int:
        """Start a lamp cycle for a new sheet or stack, and return its id."""

    def is_current_turn(self, turn: int) -> bool:
        """Tell whether the lamp still belongs to this cycle."""

    def end_turn(self, turn: int, failed: bool = False) -> None:
        """Note that no more scans come in this cycle. With `failed`, it cannot end in green."""

    def submit(self, scan: Scan) -> None:
        """Queue a scan to be judged."""
