"""Notice that a desk's whole data folder is gone. The desk cannot know, but the broker retains its last status."""

from pydantic import ValidationError

from edge.mqtt.messages import Status
from edge.store.people import People

ALARM = "This desk has run before, but started with an empty data folder: mount or restore its data"


class LostData:
    """`alarm` is a sentence or empty. It lasts until somebody is enrolled, which in a fleet the console sees to."""

    def __init__(self, people: People) -> None:
        self._people = people
        self.worth_asking = not people.all()
        """Whether to fetch the retained status at the next connection."""
        self.alarm = ""

    def take_retained(self, payload: bytes) -> None:
        """Raise the alarm if the broker's retained status stems from another ledger than this one."""
        try:
            earlier = Status.model_validate_json(payload)
        except ValidationError:
            return
        had_another_ledger = earlier.last > 0 and earlier.stream != self._people.ledger.delivery().stream
        if had_another_ledger or earlier.alarm == ALARM:  # the second is a restart in the same empty folder
            self.alarm = ALARM

    def note_published(self, alarm: str) -> None:
        """Call it with the alarm of each status that goes out, so that this one is not lifted before it was told."""
        if alarm == ALARM and self._people.all():
            self.alarm = ""
