"""Ask a desk for references, and turn what it offers in reply into proposals."""

import time
from collections import deque
from typing import Literal, NamedTuple

from edge.console.desks import DeskRecord
from edge.console.enrolment.proposals import ProposalStore
from edge.console.imaging import ProposedImage
from edge.console.store import Store
from edge.errors import Refused
from edge.mqtt.messages import Offer, Request, Response

OPEN_FOR_S = 600  # for which a desk may reply to a request, and the request is shown
KEPT_FOR_S = 86_400
MOST_OFFERS = 200  # in reply to one request
LONGEST_DETAIL = 500  # characters of a desk's answer

type RequestAction = Literal["enrol", "unshared"]
"""Scan a sheet for enrolment, or hand over the references that only the desk holds."""


class OutgoingRequest(NamedTuple):
    """A request that has yet to be published."""

    desk: DeskRecord
    action: RequestAction
    request: Request


class RecentRequest(NamedTuple):
    """A request as the page of approvals shows it."""

    site: str
    desk_name: str
    action: RequestAction
    name: str | None
    """Of the person to be enrolled."""
    by: str
    time: float
    answer: str | None
    """None until the desk has answered."""


class DeskRequests:
    """The store of requests. A desk's offer counts only in reply to one."""

    def __init__(self, store: Store, proposals: ProposalStore) -> None:
        self._store = store
        self._proposals = proposals
        self.outgoing: deque[OutgoingRequest] = deque()
        """The hub takes each out as it publishes."""

    def ask(self, desk: DeskRecord, action: RequestAction, request: Request, by: str) -> None:
        """Send a desk a request in the name of the login `by`."""
        insert = "INSERT INTO requests (id, desk, action, name, kind, by, time) VALUES (?, ?, ?, ?, ?, ?, ?)"
        with self._store.transaction():
            self._store.rows(insert, request.id, desk.id, action, request.claim, request.kind, by, time.time())
            self._store.audit(f"request {action}", by, desk=str(desk.address), name=request.claim)
        self.outgoing.append(OutgoingRequest(desk, action, request))
        self._store.wake()

    def take_offer(self, desk: DeskRecord, offer: Offer) -> None:
        """Propose the reference that a desk offers. Raises Refused unless an open request has asked for it."""
        count_offer = """UPDATE requests SET offers = offers + 1
            WHERE id = ? AND desk = ? AND answer IS NULL AND time > ? AND offers < ? RETURNING action, name, kind, by"""
        request = self._store.row(count_offer, offer.request, desk.id, time.time() - OPEN_FOR_S, MOST_OFFERS)
        if not request:
            raise Refused("Nobody asked this desk for a reference")
        site = desk.address.site
        if request["action"] == "enrol":
            scanned = ProposedImage(request["name"], request["kind"], offer.image)
            self._proposals.add(site, scanned, request["by"], f"the scanner of {desk.address}")
        else:
            held = ProposedImage(offer.name, offer.kind, offer.image)
            origin = f"{desk.address}'s own people"
            self._proposals.add(site, held, request["by"], origin, unshared=True, signed=offer.signed)

    def take_response(self, desk: DeskRecord, response: Response) -> None:
        """Keep a desk's answer, which closes the request."""
        detail = response.detail[:LONGEST_DETAIL]
        if not response.ok:
            answer = detail or "Refused"
        elif detail:
            answer = f"Done. {detail}"
        else:
            answer = "Done"
        self._store.rows("UPDATE requests SET answer = ? WHERE id = ? AND desk = ?", answer, response.id, desk.id)

    def recent(self) -> list[RecentRequest]:
        """The requests that are young enough for a reply, answered or not, newest first."""
        select = """SELECT site, desks.name AS desk_name, action, requests.name, by, time, answer
            FROM requests JOIN desks ON desks.id = desk WHERE time > ? ORDER BY time DESC"""
        return [RecentRequest(**row) for row in self._store.rows(select, time.time() - OPEN_FOR_S)]

    def drop_old(self) -> None:
        """Delete the requests that are long over. The audit trail keeps them."""
        self._store.rows("DELETE FROM requests WHERE time < ?", time.time() - KEPT_FOR_S)
