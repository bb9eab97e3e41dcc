"""The record of one case."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from edge.console.desks import DeskRecord
from edge.mqtt.messages import VerdictMessage
from edge.mqtt.topics import Address

Action = Literal["confirm", "overrule"]
"""What a person does to the verdict."""
Ruling = Literal["accepted", "rejected"]
"""What that means for the sheet."""

ACCEPTED_IF_CONFIRMED = ("match", "review")
COPY_FLAG = "The signature is a copy"
"""How the flag on a copy starts."""


@dataclass(frozen=True)
class Case:
    """A verdict with what has become of it at the console. All times are in Unix time."""

    n: int
    """The case's number."""
    desk_id: int
    site: str
    desk_name: str
    outcome: str
    """The desk's verdict, or `review` for a match that the console has flagged."""
    at: int
    """When the sheet was handed in or, if the desk's clock was not trusted, when its verdict arrived."""
    decided: str | None
    """The `Ruling` of its last decision."""
    received: float
    pictures_due: bool
    flag: str
    """Sentences on what only the console could see; empty if there is nothing."""
    body: str
    """The desk's message, in JSON."""
    queue: str | None
    """The queue in which it waits for a person, if it does."""
    opened: float | None
    escalated: bool | None
    """Whether an alert says that nobody has acknowledged it."""
    acknowledged_by: str | None
    acknowledged_at: float | None
    batch: int | None

    @cached_property
    def message(self) -> VerdictMessage:
        """The desk's message."""
        return VerdictMessage.model_validate_json(self.body)

    @property
    def desk(self) -> DeskRecord:
        """The desk that judged it."""
        return DeskRecord(self.desk_id, Address(self.site, self.desk_name))

    @property
    def subject(self) -> str | None:
        """The name that was claimed, or else the one that the desk's search found."""
        return subject_of(self.message)

    @property
    def is_accepted(self) -> bool:
        """Whether a person has accepted it, and it was not sent back to review since."""
        return self.decided == "accepted" and not self.queue

    @property
    def is_copy(self) -> bool:
        """Whether it repeats an earlier sheet. The flag outlasts the link to an original that is past its retention."""
        return bool(self.message.repeat_of) or COPY_FLAG in self.flag

    def ruling_of(self, action: Action) -> Ruling:
        """What an action means here. To confirm a match or a review accepts the sheet, and anything else rejects it."""
        if self.outcome in ACCEPTED_IF_CONFIRMED:
            return "accepted" if action == "confirm" else "rejected"
        return "rejected" if action == "confirm" else "accepted"

    def action_for(self, ruling: Ruling) -> Action:
        """The action that leads to this ruling."""
        return "confirm" if self.ruling_of("confirm") == ruling else "overrule"


def subject_of(message: VerdictMessage) -> str | None:
    """The name that a verdict is about: the claim, or else the best candidate, unless nobody fits."""
    if message.claim:
        return message.claim
    return None if message.verdict == "unknown" else message.best
