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
    finished: Callable[[bool], None] = lambda _: None
    """Told whether the desk is done with it."""


class Intake(Protocol):
    pending: PendingClaims

    def has_room(self) -> bool:
        """False while the disk is full: take in nothing."""

    def next_customer(self) -> None:
        """Put the lamp out."""

    def begin_turn(self) -> int:
        """A new sheet or stack is coming, so the lamp no longer speaks of the last."""

    def is_current_turn(self, turn: int) -> bool:
        """Whether the lamp still speaks of this turn."""

    def end_turn(self, turn: int, failed: bool = False) -> None:
        """Nothing more comes in this turn."""

    def submit(self, scan: Scan) -> None: ...
