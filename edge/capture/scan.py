"""What a source hands to the desk, and what it may ask of it."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from edge.capture.claims import PendingClaims
from edge.document.claims import Claim
from edge.verdict import Kind, Offered


@dataclass
class Scan:
    """One document. Its files stay where they are until its verdict is committed."""

    source: str
    label: str
    files: Sequence[Path]
    kind: Kind
    claims: Sequence[Claim] = ()
    key: str | None = None
    """Names one pass through a scanner. Without it, the content tells whether this is a second delivery."""
    incomplete: str = ""
    """Why pages may be missing. Such a document never matches."""
    may_grow: bool = False
    """If it does not decode, it may still be on its way."""
    turn: int | None = None
    """At the lamp."""
    references: Future[Offered] | None = None
    """Where the references go, if this sheet is for enrolment and not to be judged."""
    unchanged: Callable[[], bool] = lambda: True
    finished: Callable[[bool], None] = lambda _: None
    """Told whether the desk is done with it. If not, the source offers it again later."""


class Intake(Protocol):
    pending: PendingClaims

    def has_room(self) -> bool:
        """False while the disk is full: take in nothing."""

    def next_customer(self) -> None:
        """Put the lamp out."""

    def begin_turn(self) -> int:
        """A new sheet or stack is coming, so the lamp no longer speaks of the last."""

    def end_turn(self, turn: int, failed: bool = False) -> None:
        """Nothing more comes in this turn."""

    def submit(self, scan: Scan) -> None: ...
