"""Answers to `request/scan`, `request/claim` and `request/enrol`."""

from collections.abc import Mapping
from concurrent.futures import Future

from edge import names
from edge.capture.device import Device, Order
from edge.capture.scan import Intake
from edge.document.claims import Claim, as_name
from edge.errors import InkgateError
from edge.mqtt.messages import Request
from edge.mqtt.requests import Handler
from edge.verdict import Offered

ORIGIN = "the request"


class Requests:
    """The uplink's `handlers`. Each blocks until it can answer, and raises InkgateError to refuse."""

    def __init__(self, intake: Intake, devices: Mapping[str, Device], sources: list[str]) -> None:
        """`devices` scan on request. `sources` names all the sources for which a claim may be meant."""
        self.handlers: dict[str, Handler] = {"scan": self._scan, "claim": self._claim, "enrol": self._enrol}
        self._intake = intake
        self._devices = devices
        self._sources = sources
        self._awaited_references: Future[Offered] | None = None

    def cancel(self) -> None:
        """End an enrolment that waits for its references, since Python does not exit while a handler waits."""
        if self._awaited_references:
            self._awaited_references.cancel()

    def _scan(self, request: Request) -> None:
        """Returns when the paper has been scanned; the verdict follows."""
        claim = _claim_in(request)
        order = Order(claim if claim.name or claim.kind else None)
        self._device_for(request).request(order)
        order.done.result()

    def _claim(self, request: Request) -> None:
        if request.source and request.source not in self._sources:
            raise InkgateError(f"This desk has no source {request.source!r}, only {', '.join(self._sources)}")
        self._intake.pending.give(_claim_in(request), request.source)
        self._intake.next_customer()

    def _enrol(self, request: Request) -> Offered:
        claim = Claim(ORIGIN, names.checked(request.claim or ""), request.kind or "signature")
        self._awaited_references = Future()
        order = Order(claim, self._awaited_references)
        self._device_for(request).request(order)
        order.done.result()
        return self._awaited_references.result()

    def _device_for(self, request: Request) -> Device:
        first_device = next(iter(self._devices), "")
        device = self._devices.get(request.source or first_device)
        if not device:
            raise InkgateError(f"This desk has no {request.source or 'scanner or camera'} that scans on request")
        return device


def _claim_in(request: Request) -> Claim:
    return Claim(ORIGIN, as_name(request.claim or ""), request.kind)
