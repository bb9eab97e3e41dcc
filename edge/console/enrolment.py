"""How a reference gets to a site: proposed by one login and, for a known person, approved by another."""

import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from edge import names
from edge.console import imaging
from edge.console.cases import Case, Cases
from edge.console.desks import Desk
from edge.console.logins import Login, Logins
from edge.console.sites import LARGEST_REFERENCE, Sites
from edge.console.store import Store
from edge.errors import InkgateError, Refused
from edge.mqtt.messages import Change, Offer, Request, Response
from edge.mqtt.replica import owner_of
from edge.store.database import DESK_FILE, Database
from edge.store.people import People, digest_of
from edge.verdict import Kind

REQUEST_LIFE_S = 600
MOST_OFFERS = 200


class Enrolment:
    def __init__(self, store: Store, sites: Sites, cases: Cases, logins: Logins) -> None:
        self.store = store
        self.sites = sites
        self.imaging = imaging.Imaging()
        self._cases = cases
        self._logins = logins
        self.outgoing = deque[tuple[Desk, str, Request]]()

    def is_new(self, site: str, name: str) -> bool:
        """A name that was removed is not new: removing and enrolling again must not get round the approval."""
        removed = self.store.value("SELECT 1 FROM removed WHERE site = ? AND name = ?", site, name)
        return not removed and not self.sites.people(site).find(name)

    def upload(self, site: str, name: str, kind: Kind, files: Sequence[tuple[str, bytes]], by: Login) -> list[str]:
        """Propose what the files hold, so that it can be looked at before it counts. Returns what to tell the user."""
        name = names.checked(name)
        if self.sites.people(site).account(name):
            raise Refused(f"{name} is the name of an account")
        images, notes = self.imaging.call(imaging.references_in, self.sites.folder(site), kind, name, list(files))
        if not images:
            raise Refused("Nothing was enrolled. " + (" ".join(f"{note}." for note in notes) or "Choose a file."))
        with self.sites.editing(site):
            for image in images:
                self._propose(site, name, kind, image, by.name, "an upload")
        return [f"Lifted for {name}: {len(images)}. Look at each: none counts until it is approved.", *notes]

    def sample_of(self, case: Case) -> int | None:
        """The picture that could become a reference: of an accepted case that is about one enrolled person."""
        if not case.is_accepted or not case.subject or not self.sites.people(case.site).find(case.subject):
            return None
        own = "SELECT id FROM pictures WHERE n = ? AND role = 'sample' AND page = ?"
        picture: int | None = self.store.value(own, case.n, case.message.page)
        return picture

    def propose_sample(self, case: Case, by: Login) -> None:
        image = self.store.value("SELECT image FROM pictures WHERE id = ?", self.sample_of(case))
        if not image or not case.subject:
            raise Refused("Only the sample of an accepted case of an enrolled person can become a reference")
        if owner := owner_of(self.sites.people(case.site), digest_of(case.message.kind, image)):
            raise Refused(f"This sample is already a reference of {owner}")
        self._propose(case.site, case.subject, case.message.kind, image, by.name, f"case {case.n}")

    def _propose(
        self, site: str, name: str, kind: Kind, image: bytes, by: str, origin: str, unshared: bool = False
    ) -> None:
        if len(image) > LARGEST_REFERENCE:
            raise Refused(f"A reference may take up to {LARGEST_REFERENCE // 1000} kB")
        digest = digest_of(kind, image)
        with self.store.transaction():
            if self.store.rows(
                "INSERT OR IGNORE INTO proposals VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
                *(site, names.checked(name), kind, digest, by, origin, unshared, time.time(), image),
            ):
                self.store.audit("propose", by, site=site, name=name, kind=kind, reference=digest, origin=origin)

    def _proposals(self, site: str, ids: Sequence[int]) -> list[Any]:
        rows = [self.store.row("SELECT * FROM proposals WHERE id = ? AND site = ?", id_, site) for id_ in ids]
        if not rows:
            raise InkgateError("Tick at least one of the proposed references")
        if not all(rows):
            raise InkgateError("Someone has dealt with this proposal already")
        return rows

    def obstacle(self, proposal: Any, login: Login) -> str:
        """Why this login cannot approve a row of `proposals`, if so."""
        site, name, proposer = proposal["site"], proposal["name"], proposal["by"]
        if proposal["origin"].startswith("case ") and not self._is_of_accepted_case(proposal["origin"]):
            return "Its case is no longer accepted"
        if proposer.casefold() == login.name.casefold() and not (login.may("admin") and self.is_new(site, name)):
            second = "A second login" if login.may("admin") or self.sites.people(site).find(name) else "An admin"
            return f"{second} must approve this"
        if not (self.sites.people(site).find(name) or login.may("admin") or self._logins.is_admin(proposer)):
            return "An admin must approve a new name"
        return ""

    def _is_of_accepted_case(self, origin: str) -> bool:
        try:
            return self._cases.get(int(origin.removeprefix("case "))).is_accepted
        except InkgateError:  # it is past its retention
            return False

    def approve(self, site: str, ids: Sequence[int], by: Login) -> None:
        for row in self._proposals(site, ids):
            self.imaging.call(imaging.check_reference, self.sites.folder(site), row["kind"], row["image"])
        with self.sites.editing(site):
            changes = []
            for row in self._proposals(site, ids):
                if obstacle := self.obstacle(row, by):
                    raise Refused(obstacle)
                both = by.name if row["by"] == by.name else f"{row['by']}, approved by {by.name}"
                changes.append(Change(change="enrol", name=row["name"], kind=row["kind"], image=row["image"], by=both))
                self.store.rows("DELETE FROM proposals WHERE id = ?", row["id"])
            self.sites.change(site, changes)

    def reject(self, site: str, ids: Sequence[int], by: Login) -> None:
        """A reference that a desk brought into the fleet is erased there too."""
        with self.sites.editing(site) as people:
            for row in self._proposals(site, ids):
                self.store.rows("DELETE FROM proposals WHERE id = ?", row["id"])
                name, digest = row["name"], row["digest"]
                self.store.audit("reject", by.name, site=site, name=name, reference=digest)
                if row["unshared"] and owner_of(people, digest) != name:
                    self.sites.change(
                        site, [Change(change="remove reference", name=name, reference=digest, by=by.name)]
                    )
        self.store.flush_erased()

    def ask(self, desk: Desk, action: Literal["enrol", "unshared"], request: Request, by: Login) -> None:
        """Have a desk scan a sheet for enrolment, or hand over the references that only it holds."""
        with self.store.transaction():
            self.store.rows(
                "INSERT INTO requests (id, desk, action, name, kind, by, time) VALUES (?, ?, ?, ?, ?, ?, ?)",
                *(request.id, desk.id, action, request.claim, request.kind, by.name, time.time()),
            )
            self.store.audit(f"request {action}", by.name, desk=str(desk.address), name=request.claim)
        self.outgoing.append((desk, action, request))
        self.store.wake()

    def offered(self, desk: Desk, offer: Offer) -> None:
        request = self.store.row(
            """UPDATE requests SET offers = offers + 1
               WHERE id = ? AND desk = ? AND answer IS NULL AND time > ? AND offers < ? RETURNING *""",
            *(offer.request, desk.id, time.time() - REQUEST_LIFE_S, MOST_OFFERS),
        )
        if not request:
            raise Refused("Nobody asked this desk for a reference")
        site, by = desk.address.site, request["by"]
        if request["action"] == "enrol":
            self._propose(site, request["name"], request["kind"], offer.image, by, f"the scanner of {desk.address}")
        else:
            self._propose(site, offer.name, offer.kind, offer.image, by, f"{desk.address}'s own people", unshared=True)

    def answered(self, desk: Desk, response: Response) -> None:
        detail = response.detail[:500]
        answer = ". ".join(filter(None, ["Done", detail])) if response.ok else detail or "Refused"
        self.store.rows("UPDATE requests SET answer = ? WHERE id = ? AND desk = ?", answer, response.id, desk.id)

    def import_people(self, site: str, data: Path, by: str) -> int:
        """Take over the people and accounts of a data folder that are new to the site; returns how many people."""
        if not (data / DESK_FILE).exists():
            raise InkgateError(f"{data} is not a data folder")
        source, count = People(Database(data)), 0
        with self.sites.editing(site) as people:
            for person in source.all():
                name, references = person.name, source.references(person.name)
                if references and self.is_new(site, name):
                    changes = [
                        Change(change="enrol", name=name, kind=r.kind, image=r.image, signed=r.signed, by=by)
                        for r in references
                    ]
                    changes += [Change(change="staff", name=name, staff=True, by=by)] * person.staff
                    self.sites.change(site, changes)
                    count += 1
            for a in source.accounts():
                if not people.account(a.name) and a.required <= len(a.signers) and all(map(people.find, a.signers)):
                    change = Change(change="account", name=a.name, signers=a.signers, required=a.required, by=by)
                    self.sites.change(site, [change])
        source.database.close()
        return count
