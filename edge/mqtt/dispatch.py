"""Check each message that reaches a desk, and hand it to whatever it is meant for."""

import logging

from pydantic import ValidationError

from edge.mqtt.console_line import ConsoleLine
from edge.mqtt.follower import SiteFollower
from edge.mqtt.link import Received
from edge.mqtt.lost_data import LostData
from edge.mqtt.messages import LARGEST_SEALED, Receipt, complaint
from edge.mqtt.outbox import Outbox
from edge.mqtt.reporting import StatusReporter
from edge.mqtt.requests import Responder
from edge.mqtt.sealing import Unproven
from edge.mqtt.topics import Address

log = logging.getLogger(__name__)

REQUEST = "request/"


class Dispatcher:
    """Routes incoming messages by the leaf of their topic."""

    def __init__(
        self,
        address: Address,
        line: ConsoleLine,
        outbox: Outbox,
        reporter: StatusReporter,
        responder: Responder,
        follower: SiteFollower,
        lost_data: LostData,
    ) -> None:
        self._address = address
        self._line = line
        self._outbox = outbox
        self._reporter = reporter
        self._responder = responder
        self._follower = follower
        self._lost_data = lost_data

    def dispatch(self, message: Received) -> None:
        """Act on a message. One that is malformed or not the console's is dropped and, if it is a request, refused."""
        leaf = message.topic.removeprefix(self._address.topic(""))
        if leaf == "status":
            if message.retained:  # the others are this desk's own, coming back
                self._lost_data.take_retained(message.payload)
            return
        # A retained request would claim the next customer's sheet after every reconnection.
        if message.retained or len(message.payload) > LARGEST_SEALED:
            log.warning("Ignored a retained or oversized message on %s", message.topic)
            return
        try:
            payload = self._line.incoming(message)
            if payload is not None:
                self._route(leaf, payload)
        except Unproven:
            self._refuse_if_request(leaf, "Only a console that proves itself may ask for more than `scan` and `claim`")
        except ValidationError as error:
            detail = complaint(error)
            log.warning("Ignored a malformed message on %s (%s)", message.topic, detail)
            self._refuse_if_request(leaf, detail)

    def _route(self, leaf: str, payload: bytes) -> None:
        if leaf == "receipt":
            self._take_receipt(Receipt.model_validate_json(payload))
        elif leaf == "people":
            if self._follower.take_update(payload, self._outbox.delivery.stream):
                self._reporter.announce()
        elif leaf.startswith(REQUEST):
            self._responder.take(leaf.removeprefix(REQUEST), payload)

    def _take_receipt(self, receipt: Receipt) -> None:
        before = self._outbox.delivery
        self._outbox.take_receipt(receipt)
        if self._outbox.delivery != before:
            self._reporter.note_receipt()
        if self._follower.take_receipt(receipt):
            self._reporter.announce()

    def _refuse_if_request(self, leaf: str, reason: str) -> None:
        if leaf.startswith(REQUEST):
            self._responder.refuse(leaf.removeprefix(REQUEST), "", reason)
