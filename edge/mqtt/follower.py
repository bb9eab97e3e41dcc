"""All that a desk takes from its console: people, forms, handed-back writing, and leave to delete scans."""

from edge.mqtt.form_replica import FormReplica
from edge.mqtt.messages import MOST_OVERDUE, Changes, FormsStatus, FormsUpdate, HandBack, Position, Receipt, Typed
from edge.mqtt.replica import Replica
from edge.store.forms import Forms
from edge.store.people import People, Reference
from edge.store.seen import Accepted, HandedBack, Seen


class SiteFollower:
    """Stores what the console sends, and tells the status how far that has come.

    A desk outside a fleet keeps its own people and forms, and ignores the console's.
    """

    def __init__(self, people: People, in_fleet: bool) -> None:
        self.in_fleet = in_fleet
        self._people = Replica(people)
        self._forms = FormReplica(Forms(people.database))
        self._seen = Seen(people)
        self._kept_scans = people.kept_scans

    def people_position(self) -> Position | None:
        """The last change to the site's people that the desk has taken. None outside a fleet."""
        return self._people.position() if self.in_fleet else None

    def unshared_count(self) -> int:
        """How many references the desk holds and its site does not."""
        return self._people.unshared_count() if self.in_fleet else 0

    def unshared(self, count: int) -> list[Reference]:
        """The oldest of the references that the desk holds and its site does not."""
        return self._people.unshared(count)

    def forms_status(self) -> FormsStatus | None:
        """How far the desk has followed the site's forms. None outside a fleet."""
        return self._forms.status() if self.in_fleet else None

    def handed_back_through(self, stream: str) -> int:
        """The `until` of the last hand-back for this stream of the ledger."""
        return self._seen.handed_back_through(stream)

    def overdue_scans(self) -> list[str]:
        """Ids of verdicts whose scans the desk wants to delete."""
        return self._kept_scans.overdue(MOST_OVERDUE)

    def take_receipt(self, receipt: Receipt) -> bool:
        """Take the console's word on overdue scans. Returns whether a new status may name more of them."""
        if receipt.closed or receipt.held:
            self._kept_scans.settle(receipt.closed, receipt.held)
        return bool(receipt.closed)

    def take_update(self, payload: bytes, stream: str) -> bool:
        """Take a message on `people`. Returns whether it has changed the status. Raises ValidationError."""
        message_type = Typed.model_validate_json(payload).type
        if message_type == "hand back":
            return self._take_back(HandBack.model_validate_json(payload), stream)
        if not self.in_fleet:
            return False
        if message_type == "forms":
            return self._forms.receive(FormsUpdate.model_validate_json(payload))
        return self._people.receive(Changes.model_validate_json(payload))

    def _take_back(self, message: HandBack, stream: str) -> bool:
        is_next = message.stream == stream and message.since == self._seen.handed_back_through(stream)
        if not is_next:
            return False
        writings = []
        for signature in message.signatures:
            accepted = Accepted(signature.name, "signature", key=b"", body=signature.image)
            writings.append(HandedBack(signature.verdict_id, accepted))
        for writing in message.writings:
            accepted = Accepted(writing.name, writing.kind, key=b"", body=writing.image)
            writings.append(HandedBack(writing.verdict_id, accepted))
        self._seen.take_back(stream, message.until, writings)
        return True
