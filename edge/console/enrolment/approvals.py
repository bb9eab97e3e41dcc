"""Approve or reject proposals. No single login can give a known person a new reference."""

import threading
from collections.abc import Sequence

from edge.console import imaging
from edge.console.cases.case import Case
from edge.console.cases.store import CaseStore
from edge.console.enrolment.case_samples import CaseSamples
from edge.console.enrolment.proposals import Proposal, ProposalStore
from edge.console.imaging import Imaging, ProposedImage
from edge.console.logins import Login, Logins
from edge.console.sites.store import Sites
from edge.console.store import Store
from edge.errors import InkgateError, Refused
from edge.mqtt.messages import Change


class Approvals:
    """Knows who may approve what, and turns approved proposals into references."""

    def __init__(
        self,
        store: Store,
        sites: Sites,
        cases: CaseStore,
        samples: CaseSamples,
        proposals: ProposalStore,
        child: Imaging,
        logins: Logins,
    ) -> None:
        self._store = store
        self._sites = sites
        self._cases = cases
        self._samples = samples
        self._proposals = proposals
        self._imaging = child
        self._logins = logins
        self._one_at_a_time = threading.Lock()

    def case_of(self, proposal: Proposal) -> Case | None:
        """The case that a proposal came from, unless there is none or it is past its retention."""
        return self._cases.find(proposal.case_number) if proposal.case_number else None

    def obstacle(self, proposal: Proposal, login: Login) -> str:
        """Why this login cannot approve a proposal; empty if it can."""
        return self._obstacle_in_case(proposal) or self._obstacle_in_logins(proposal, login)

    def _obstacle_in_case(self, proposal: Proposal) -> str:
        if proposal.case_number is None:
            return ""
        case = self.case_of(proposal)
        if not case or not case.is_accepted:
            return "Its case is no longer accepted"
        return self._samples.objection(case, proposal.name)

    def _obstacle_in_logins(self, proposal: Proposal, login: Login) -> str:
        is_own = proposal.by.casefold() == login.name.casefold()
        is_enrolled = self._sites.people(proposal.site).find(proposal.name) is not None
        if login.may("admin"):
            needs_second_login = is_own and not self._sites.is_new(proposal.site, proposal.name)
            return "A second login must approve this" if needs_second_login else ""
        if is_own:
            return "A second login must approve this" if is_enrolled else "An admin must approve this"
        if not is_enrolled and not self._logins.is_admin(proposal.by):
            return "An admin must approve a new name"
        return ""

    def approve(self, site: str, proposal_ids: Sequence[int], by: Login) -> list[str]:
        """Approve each proposal that may be approved. Returns what to tell the user; raises Refused if none was."""
        enrolments = []
        refusals = []
        with self._one_at_a_time:  # or two duplicates could pass at the same time
            faults = self._faults(site, self._waiting(site, proposal_ids), by)
            with self._sites.editing(site):
                # Again, for a case may have changed while the images were checked.
                proposals = self._waiting(site, proposal_ids)
                for proposal in proposals:
                    reason = faults[proposal.id] or self.obstacle(proposal, by)
                    if reason:
                        refusals.append(f"Not approved: {proposal.name}, from {proposal.origin}. {reason}.")
                    else:
                        enrolments.append(self._enrolment_of(proposal, by))
                        self._proposals.remove(proposal)
                if not enrolments:
                    raise Refused(refusals[0])
                self._sites.change(site, enrolments)
        asked = len(set(proposal_ids))
        if len(proposals) < asked:
            refusals.append(f"Withdrawn, or dealt with by someone else meanwhile: {asked - len(proposals)}.")
        if refusals:
            return [f"Approved {len(enrolments)} of {asked}.", *refusals]
        return ["Approved."]

    def reject(self, site: str, proposal_ids: Sequence[int], by: Login) -> None:
        """Erase proposals. A reference that a desk brought into the fleet is erased there too."""
        with self._sites.editing(site) as people:
            for proposal in self._waiting(site, proposal_ids):
                name = proposal.name
                self._proposals.remove(proposal)
                self._store.audit("reject", by.name, site=site, name=name, reference=proposal.digest)
                if proposal.unshared and people.owner_of(proposal.digest) != name:
                    removal = Change(change="remove reference", name=name, reference=proposal.digest, by=by.name)
                    self._sites.change(site, [removal])
        self._store.flush_erased()

    def _waiting(self, site: str, proposal_ids: Sequence[int]) -> list[Proposal]:
        """Those of these proposals that still wait. Raises InkgateError if none does."""
        if not proposal_ids:
            raise InkgateError("Tick at least one of the proposed references")
        proposals = self._proposals.among(site, proposal_ids)
        if not proposals:
            raise InkgateError("Someone has dealt with this proposal already")
        return proposals

    def _faults(self, site: str, proposals: Sequence[Proposal], by: Login) -> dict[int, str]:
        """By id, why each cannot be approved, or an empty text. This looks at the images, and takes a while."""
        faults = {proposal.id: self.obstacle(proposal, by) for proposal in proposals}
        to_check: dict[int, ProposedImage] = {}
        for proposal in proposals:
            image = None if faults[proposal.id] else self._proposals.image(proposal.id)
            if image is not None:
                to_check[proposal.id] = ProposedImage(proposal.name, proposal.kind, image)
        if to_check:
            found = self._imaging.call(imaging.faults_of, self._sites.folder(site), list(to_check.values()))
            faults.update(zip(to_check, found, strict=True))
        return faults

    def _enrolment_of(self, proposal: Proposal, approver: Login) -> Change:
        is_own = proposal.by == approver.name
        return Change(
            change="enrol",
            name=proposal.name,
            kind=proposal.kind,
            image=self._proposals.image(proposal.id),
            signed=proposal.signed,
            by=proposal.by if is_own else f"{proposal.by}, approved by {approver.name}",
        )
