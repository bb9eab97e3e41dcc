"""Propose references, from uploaded files and from accepted cases."""

from collections.abc import Sequence
from datetime import UTC, datetime

from edge import names
from edge.console import imaging
from edge.console.cases.case import Case
from edge.console.cases.store import CaseStore
from edge.console.enrolment.case_samples import CaseSamples
from edge.console.enrolment.proposals import ProposalStore, case_origin
from edge.console.imaging import Imaging, ProposedImage, UploadedFile
from edge.console.sites.store import Sites
from edge.errors import Refused
from edge.mqtt.messages import Change
from edge.store.ledger import utc_text
from edge.store.people import Reference, digest_of
from edge.verdict import Kind

MOST_WAITING_COMPARED = 100  # of a person's proposals, among which an upload's duplicates are sought


class EnrolmentService:
    """Makes proposals. `by` is the name of the login that asks."""

    def __init__(
        self, sites: Sites, cases: CaseStore, samples: CaseSamples, proposals: ProposalStore, child: Imaging
    ) -> None:
        self._sites = sites
        self._cases = cases
        self._samples = samples
        self._proposals = proposals
        self._imaging = child

    def upload(self, site: str, name: str, kind: Kind, files: Sequence[UploadedFile], by: str) -> list[str]:
        """Propose the writing in uploaded files. Returns what to tell the user; raises Refused if there is none."""
        name = names.checked(name)
        if self._sites.people(site).account(name):
            raise Refused(f"{name} is the name of an account")
        waiting = self._proposals.newest_images(site, name, kind, MOST_WAITING_COMPARED)
        lifted = self._imaging.call(imaging.references_in, self._sites.folder(site), kind, name, files, waiting)
        notes = list(lifted.notes)
        if waiting:
            notes.append(f"The {len(waiting)} that wait for approval were counted among {name}'s references.")
        if not lifted.images:
            reasons = " ".join(f"{note.rstrip('.')}." for note in notes)
            raise Refused(f"Nothing was enrolled. {reasons or 'Choose a file.'}")
        with self._sites.editing(site):
            for image in lifted.images:
                self._propose_uploaded(site, ProposedImage(name, kind, image), by)
        return [f"Lifted for {name}: {len(lifted.images)}. Look at each: none counts until it is approved.", *notes]

    def _propose_uploaded(self, site: str, proposed: ProposedImage, by: str) -> None:
        other = self._proposals.other_name_for(site, proposed)
        if other:
            raise Refused(f"Nothing was enrolled. One of these images is already proposed as a reference of {other}.")
        self._proposals.add(site, proposed, by, "an upload")

    def propose_sample(self, case: Case, by: str) -> list[str]:
        """Propose the writing on an accepted case. Returns whose it is; raises Refused if none may be proposed."""
        with self._sites.editing(case.site) as people:
            case = self._cases.get(case.n)  # it may have changed since the caller read it
            if not case.is_accepted:
                raise Refused("Only the writing on an accepted case can become a reference")
            kind = case.message.kind
            images = self._samples.images(case)
            for name, image in images.items():
                owner = people.owner_of(digest_of(kind, image))
                if owner:
                    raise Refused(f"This is already a reference of {owner}")
                proposed = ProposedImage(name, kind, image)
                self._proposals.add(case.site, proposed, by, case_origin(case.n), signed=_sheet_time(case))
        return list(images)

    def is_proposed(self, case: Case) -> bool:
        """Whether a reference from this case waits for approval, or has had it."""
        return self._proposals.has_any_from_case(case.n) or bool(self._references_from(case))

    def withdraw(self, case: Case, by: str) -> list[str]:
        """Remove the references that came from a case that is now rejected. Returns whose they were."""
        removals = [
            Change(change="remove reference", name=reference.name, reference=reference.digest, by=by)
            for reference in self._references_from(case)
        ]
        if removals:
            self._sites.change(case.site, removals)
        return [removal.name for removal in removals]

    def _references_from(self, case: Case) -> list[Reference]:
        people = self._sites.people(case.site)
        sheet_time = _sheet_time(case)
        found = []
        for name in case.message.people_concerned():
            for reference in people.references(name):
                # The time tells them from a reference that the sheet merely copies.
                if reference.signed == sheet_time and self._samples.holds(case, reference.image):
                    found.append(reference)
        return found


def _sheet_time(case: Case) -> str:
    return utc_text(datetime.fromtimestamp(case.at, UTC))
