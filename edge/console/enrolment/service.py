"""How a reference gets to a site: proposed by one login and, for a known person, approved by another."""

import threading
import time
from collections import deque
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from edge import names
from edge.console import imaging
from edge.console.cases.store import Case, CaseStore
from edge.console.desks import DeskRecord
from edge.console.enrolment.case_samples import CaseSamples
from edge.console.logins import Login, Logins
from edge.console.sites.store import LARGEST_REFERENCE, Sites
from edge.console.store import Store
from edge.errors import InkgateError, Refused
from edge.mqtt.messages import Change, Offer, Request, Response
from edge.store.database import DESK_FILE, Database
from edge.store.ledger import utc_text
from edge.store.people import People, Reference, digest_of
from edge.verdict import Kind

REQUEST_LIFE_S = 600
MOST_OFFERS = 200
MOST_WAITING_COMPARED = 100
FROM_CASE = "case "
"""How the origin of a proposal starts, before the case's number."""


class EnrolmentService:
    def __init__(self, store: Store, sites: Sites, cases: CaseStore, logins: Logins) -> None:
        self.store = store
        self.sites = sites
        self.imaging = imaging.Imaging()
        self._cases = cases
        self._logins = logins
        self.samples = CaseSamples(store, sites)
        self._approving = threading.Lock()
        self.outgoing = deque[tuple[DeskRecord, str, Request]]()

    def is_new(self, site: str, name: str) -> bool:
        """A name that was removed is not new: removing and enrolling again must not get round the approval."""
        removed = self.store.value("SELECT 1 FROM removed WHERE site = ? AND name = ?", site, name)
        return not removed and not self.sites.people(site).find(name)

    def upload(self, site: str, name: str, kind: Kind, files: Sequence[tuple[str, bytes]], by: Login) -> list[str]:
        """Propose what the files hold, so that it can be looked at before it counts. Returns what to tell the user."""
        name = names.checked(name)
        if self.sites.people(site).account(name):
            raise Refused(f"{name} is the name of an account")
        rows = self.store.rows(
            "SELECT image FROM proposals WHERE site = ? AND name = ? AND kind = ? ORDER BY id DESC LIMIT ?",
            *(site, name, kind, MOST_WAITING_COMPARED),
        )
        waiting = [image for (image,) in reversed(rows)]
        folder = self.sites.folder(site)
        images, notes = self.imaging.call(imaging.references_in, folder, kind, name, list(files), waiting)
        if waiting:
            notes.append(f"The {len(waiting)} that wait for approval were counted among {name}'s references.")
        if not images:
            raise Refused(
                "Nothing was enrolled. " + (" ".join(f"{note.rstrip('.')}." for note in notes) or "Choose a file.")
            )
        with self.sites.editing(site):
            for image in images:
                self._refuse_if_proposed_for_another(site, name, digest_of(kind, image))
                self._propose(site, name, kind, image, by.name, "an upload")
        return [f"Lifted for {name}: {len(images)}. Look at each: none counts until it is approved.", *notes]

    def _refuse_if_proposed_for_another(self, site: str, name: str, digest: str) -> None:
        others = "SELECT name FROM proposals WHERE site = ? AND name != ? AND digest = ?"
        if other := self.store.value(others, site, name, digest):
            raise Refused(f"Nothing was enrolled. One of these images is already proposed as a reference of {other}.")

    def propose_sample(self, case: Case, by: Login) -> list[str]:
        """Propose the writing on an accepted case. Returns whose it is."""
        with self.sites.editing(case.site) as people:
            case = self._cases.get(case.n)
            if not case.is_accepted:
                raise Refused("Only the writing on an accepted case can become a reference")
            images = self.samples.images(case)
            for name, image in images.items():
                if owner := people.owner_of(digest_of(case.message.kind, image)):
                    raise Refused(f"This is already a reference of {owner}")
                origin = f"{FROM_CASE}{case.n}"
                self._propose(case.site, name, case.message.kind, image, by.name, origin, signed=_sheet_time(case))
        return list(images)

    def _references_from(self, case: Case) -> list[Reference]:
        people = self.sites.people(case.site)
        theirs = [reference for name in case.message.people_concerned() for reference in people.references(name)]
        # The time tells them from a reference that the sheet merely copies.
        sheet_time = _sheet_time(case)
        return [one for one in theirs if one.signed == sheet_time and self.samples.holds(case, one.image)]

    def is_proposed(self, case: Case) -> bool:
        """Whether a reference from this case waits for approval, or has had it."""
        is_waiting = self.store.value("SELECT 1 FROM proposals WHERE origin = ?", f"{FROM_CASE}{case.n}")
        return bool(is_waiting or self._references_from(case))

    def withdraw(self, case: Case, by: Login) -> list[str]:
        """Remove the references that came from a case that is now rejected. Returns whose they were."""
        removals = [
            Change(change="remove reference", name=reference.name, reference=reference.digest, by=by.name)
            for reference in self._references_from(case)
        ]
        if removals:
            self.sites.change(case.site, removals)
        return [removal.name for removal in removals]

    def _propose(
        self,
        site: str,
        name: str,
        kind: Kind,
        image: bytes,
        by: str,
        origin: str,
        unshared: bool = False,
        signed: str | None = None,
    ) -> None:
        if len(image) > LARGEST_REFERENCE:
            raise Refused(f"A reference may take up to {LARGEST_REFERENCE // 1000} kB")
        digest = digest_of(kind, image)
        with self.store.transaction():
            if self.store.rows(
                "INSERT OR IGNORE INTO proposals VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
                *(site, names.checked(name), kind, digest, by, origin, unshared, time.time(), image, signed),
            ):
                self.store.audit("propose", by, site=site, name=name, kind=kind, reference=digest, origin=origin)

    def _proposals(self, site: str, ids: Sequence[int]) -> list[Any]:
        """Those of these proposals that still wait. Raises InkgateError if none does."""
        if not ids:
            raise InkgateError("Tick at least one of the proposed references")
        query = "SELECT * FROM proposals WHERE id = ? AND site = ?"
        rows = [row for id_ in sorted(set(ids)) if (row := self.store.row(query, id_, site))]
        if not rows:
            raise InkgateError("Someone has dealt with this proposal already")
        return rows

    def case_of(self, proposal: Any) -> Case | None:
        """The case that a row of `proposals` came from, unless that is past its retention."""
        if not proposal["origin"].startswith(FROM_CASE):
            return None
        try:
            return self._cases.get(int(proposal["origin"].removeprefix(FROM_CASE)))
        except InkgateError:
            return None

    def obstacle(self, proposal: Any, login: Login) -> str:
        """Why this login cannot approve a row of `proposals`, if so."""
        site, name, proposer = proposal["site"], proposal["name"], proposal["by"]
        if proposal["origin"].startswith(FROM_CASE):
            case = self.case_of(proposal)
            if not case or not case.is_accepted:
                return "Its case is no longer accepted"
            if objection := self.samples.objection(case, name):
                return objection
        if proposer.casefold() == login.name.casefold() and not (login.may("admin") and self.is_new(site, name)):
            second = "A second login" if login.may("admin") or self.sites.people(site).find(name) else "An admin"
            return f"{second} must approve this"
        if not (self.sites.people(site).find(name) or login.may("admin") or self._logins.is_admin(proposer)):
            return "An admin must approve a new name"
        return ""

    def approve(self, site: str, ids: Sequence[int], by: Login) -> list[str]:
        """Approve each proposal that may be approved. Returns what to tell the user; raises Refused if none was."""
        with self._approving:  # or two duplicates could pass at the same time
            faults = self._faults(site, self._proposals(site, ids), by)
            changes = []
            refusals = []
            with self.sites.editing(site):
                # Again, for a case may have changed while the images were checked.
                rows = self._proposals(site, ids)
                for row in rows:
                    if reason := faults[row["id"]] or self.obstacle(row, by):
                        refusals.append(f"Not approved: {row['name']}, from {row['origin']}. {reason}.")
                        continue
                    changes.append(_enrolment_of(row, by))
                    self.store.rows("DELETE FROM proposals WHERE id = ?", row["id"])
                if not changes:
                    raise Refused(refusals[0])
                self.sites.change(site, changes)
        asked = len(set(ids))
        if len(rows) < asked:
            refusals.append(f"Withdrawn, or dealt with by someone else meanwhile: {asked - len(rows)}.")
        return [f"Approved {len(changes)} of {asked}.", *refusals] if refusals else ["Approved."]

    def _faults(self, site: str, proposals: Sequence[Any], by: Login) -> dict[int, str]:
        """By id, why each cannot be approved, or an empty text."""
        faults = {row["id"]: self.obstacle(row, by) for row in proposals}
        allowed = [row for row in proposals if not faults[row["id"]]]
        if allowed:
            samples = [(row["name"], row["kind"], row["image"]) for row in allowed]
            found = self.imaging.call(imaging.faults_of, self.sites.folder(site), samples)
            faults.update(zip((row["id"] for row in allowed), found, strict=True))
        return faults

    def reject(self, site: str, ids: Sequence[int], by: Login) -> None:
        """A reference that a desk brought into the fleet is erased there too."""
        with self.sites.editing(site) as people:
            for row in self._proposals(site, ids):
                self.store.rows("DELETE FROM proposals WHERE id = ?", row["id"])
                name, digest = row["name"], row["digest"]
                self.store.audit("reject", by.name, site=site, name=name, reference=digest)
                if row["unshared"] and people.owner_of(digest) != name:
                    self.sites.change(
                        site, [Change(change="remove reference", name=name, reference=digest, by=by.name)]
                    )
        self.store.flush_erased()

    def ask(self, desk: DeskRecord, action: Literal["enrol", "unshared"], request: Request, by: Login) -> None:
        """Have a desk scan a sheet for enrolment, or hand over the references that only it holds."""
        with self.store.transaction():
            self.store.rows(
                "INSERT INTO requests (id, desk, action, name, kind, by, time) VALUES (?, ?, ?, ?, ?, ?, ?)",
                *(request.id, desk.id, action, request.claim, request.kind, by.name, time.time()),
            )
            self.store.audit(f"request {action}", by.name, desk=str(desk.address), name=request.claim)
        self.outgoing.append((desk, action, request))
        self.store.wake()

    def offered(self, desk: DeskRecord, offer: Offer) -> None:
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
            origin = f"{desk.address}'s own people"
            self._propose(site, offer.name, offer.kind, offer.image, by, origin, unshared=True, signed=offer.signed)

    def answered(self, desk: DeskRecord, response: Response) -> None:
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


def _sheet_time(case: Case) -> str:
    return utc_text(datetime.fromtimestamp(case.at, UTC))


def _enrolment_of(proposal: Any, approver: Login) -> Change:
    proposer = proposal["by"]
    return Change(
        change="enrol",
        name=proposal["name"],
        kind=proposal["kind"],
        image=proposal["image"],
        signed=proposal["signed"],
        by=proposer if proposer == approver.name else f"{proposer}, approved by {approver.name}",
    )
