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
    def __init__(self, intake: Intake, devices: Mapping[str, Device], sources: list[str]) -> None:
        self._intake, self._devices, self._sources = intake, devices, sources
        self._awaited: Future[Offered] | None = None
        self.handlers: dict[str, Handler] = {"scan": self._scan, "claim": self._claim, "enrol": self._enrol}

    def _device(self, request: Request) -> Device:
        if device := self._devices.get(request.source or next(iter(self._devices), "")):
            return device
        raise InkgateError(f"This desk has no {request.source or 'scanner or camera'} that scans on request")

    def _scan(self, request: Request) -> None:
        """Returns when the paper has been scanned; the verdict follows."""
        claim = Claim(ORIGIN, as_name(request.claim or ""), request.kind)
        order = Order(claim if claim.name or claim.kind else None)
        self._device(request).request(order)
        order.done.result()

    def _claim(self, request: Request) -> None:
        if request.source and request.source not in self._sources:
            raise InkgateError(f"This desk has no source {request.source!r}, only {', '.join(self._sources)}")
        self._intake.pending.give(Claim(ORIGIN, as_name(request.claim or ""), request.kind), request.source)
        self._intake.next_customer()

    def _enrol(self, request: Request) -> Offered:
        self._awaited = Future()
        order = Order(Claim(ORIGIN, names.checked(request.claim or ""), request.kind or "signature"), self._awaited)
        self._device(request).request(order)
        order.done.result()
        return self._awaited.result()

    def cancel(self) -> None:
        """Python does not exit while a handler waits."""
        if self._awaited:
            self._awaited.cancel()
