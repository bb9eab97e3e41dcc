"""Answer what is asked of a desk on `request/X`. X is called the action."""

import logging
import queue
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from edge.errors import InkgateError
from edge.mqtt.follower import SiteFollower
from edge.mqtt.messages import Decision, Offer, Request, Response
from edge.store.ledger import Ledger
from edge.verdict import Offered

log = logging.getLogger(__name__)

Handler = Callable[[Request], Offered | None]
"""Carries out one action, and raises InkgateError to refuse. Handlers run one at a time, and may block.

That of `enrol` returns the references on the sheet that it has scanned; the others return None.
"""

MOST_WAITING_REQUESTS = 8
REMEMBERED_REQUEST_IDS = 100
"""A request with one of the newest ids is a repeat, and is ignored."""
OFFERS_PER_REQUEST = 200
FLEET_ACTIONS = ("enrol", "unshared")


class ActionResponse(NamedTuple):
    """A response, with the action on whose topic it goes out."""

    action: str
    response: Response


class Responder:
    """Takes requests on the uplink's thread, and runs the handlers on one of its own.

    `wake` is called when there is something to collect from `answers`.
    """

    def __init__(
        self, handlers: Mapping[str, Handler], ledger: Ledger, follower: SiteFollower, wake: Callable[[], None]
    ) -> None:
        self._handlers = dict(handlers)
        self._ledger = ledger
        self._follower = follower
        self._wake = wake
        self._executor = ThreadPoolExecutor(max_workers=1, thread_name_prefix="request")
        self._free_places = threading.Semaphore(MOST_WAITING_REQUESTS)
        self._answers: queue.SimpleQueue[ActionResponse | Offer] = queue.SimpleQueue()
        self._recent_ids: deque[str] = deque(maxlen=REMEMBERED_REQUEST_IDS)

    def take(self, action: str, payload: bytes) -> None:
        """Answer a request, or queue it for its handler. Raises ValidationError if the payload is malformed."""
        if action == "decision":
            self._record_decision(Decision.model_validate_json(payload))
            return
        request = Request.model_validate_json(payload.strip() or b"{}")
        if request.id in self._recent_ids:
            return
        self._recent_ids.append(request.id)
        if action in FLEET_ACTIONS and not self._follower.in_fleet:
            self.refuse(action, request.id, "This desk keeps its own people: it is not in a fleet")
        elif action == "unshared":
            self._offer_unshared(request)
        elif action not in self._handlers:
            self.refuse(action, request.id, f"This desk does not answer {action!r}")
        elif self._free_places.acquire(blocking=False):
            self._executor.submit(self._run_handler, action, request)
        else:
            self.refuse(action, request.id, "Too many requests are waiting")

    def refuse(self, action: str, request_id: str, reason: str) -> None:
        """Queue a response that says no."""
        self._respond(action, Response(id=request_id, ok=False, detail=reason))

    def answers(self) -> Iterator[ActionResponse | Offer]:
        """Hand out, once, what is to be published. A request's offers come before its response."""
        while not self._answers.empty():
            yield self._answers.get()

    def stop(self) -> None:
        """Drop the requests that wait. A handler that is running is left to finish."""
        self._executor.shutdown(wait=False, cancel_futures=True)

    def _respond(self, action: str, response: Response) -> None:
        self._answers.put(ActionResponse(action, response))
        self._wake()

    def _record_decision(self, decision: Decision) -> None:
        self._ledger.append("decision", decision.model_dump(), entry_id=f"decision {decision.id}")
        self._respond("decision", Response(id=decision.id, ok=True))

    def _offer_unshared(self, request: Request) -> None:
        for reference in self._follower.unshared(OFFERS_PER_REQUEST):
            offer = Offer(
                request=request.id,
                name=reference.name,
                kind=reference.kind,
                image=reference.image,
                signed=reference.signed,
            )
            self._answers.put(offer)
        self._respond("unshared", Response(id=request.id, ok=True))

    def _run_handler(self, action: str, request: Request) -> None:
        try:
            offered = self._handlers[action](request) or Offered(images=[], advice="")
            kind = request.kind or "signature"
            for image in offered.images:
                self._answers.put(Offer(request=request.id, name=request.claim or "", kind=kind, image=image))
            self._respond(action, Response(id=request.id, ok=True, detail=offered.advice))
        except InkgateError as refusal:
            self.refuse(action, request.id, str(refusal))
        except Exception as error:
            log.exception("The request %s failed", action)
            self.refuse(action, request.id, str(error))
        finally:
            self._free_places.release()
