"""The store of proposals: writing that waits for approval before it becomes a reference."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from edge import names
from edge.console.imaging import ProposedImage
from edge.console.sites.people_log import check_reference_size
from edge.console.store import Store
from edge.store.people import digest_of
from edge.verdict import Kind

_FROM_CASE = "case "  # how the origin of a proposal starts, before the case's number
_SELECT_PROPOSALS = "SELECT id, site, name, kind, digest, by, origin, unshared, time, signed FROM proposals"
_OF_ALL_OR_OF_PERSON = "?1 IS NULL OR (site = ?1 AND name = ?2)"


def case_origin(case_number: int) -> str:
    """The origin of a proposal that comes from this case."""
    return f"{_FROM_CASE}{case_number}"


class Proposal(NamedTuple):
    """A proposed reference, without its image."""

    id: int
    site: str
    name: str
    kind: Kind
    digest: str
    by: str
    """The login that proposed it."""
    origin: str
    """Where it comes from, in words for its approver."""
    unshared: bool
    """Whether a desk holds it as a reference already."""
    time: float
    signed: str | None
    """The time of the sheet that it was taken from, if known."""

    @property
    def case_number(self) -> int | None:
        """The case that it comes from, if it comes from one."""
        return int(self.origin.removeprefix(_FROM_CASE)) if self.origin.startswith(_FROM_CASE) else None


class ProposalStore:
    """Stores and finds proposals. The rules for them are in `EnrolmentService` and `Approvals`."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(
        self,
        site: str,
        proposed: ProposedImage,
        by: str,
        origin: str,
        *,
        unshared: bool = False,
        signed: str | None = None,
    ) -> None:
        """Store a proposal, unless the same one waits already. Raises Refused for a bad name or too large an image."""
        check_reference_size(proposed.image)
        name = names.checked(proposed.name)
        kind = proposed.kind
        digest = digest_of(kind, proposed.image)
        insert = """INSERT OR IGNORE INTO proposals
            (site, name, kind, digest, by, origin, unshared, time, image, signed)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id"""
        values = [site, name, kind, digest, by, origin, unshared, time.time(), proposed.image, signed]
        with self._store.transaction():
            if self._store.rows(insert, *values):
                self._store.audit("propose", by, site=site, name=name, kind=kind, reference=digest, origin=origin)

    def count(self, site: str | None = None, name: str | None = None) -> int:
        """How many proposals wait in all or, given a site and a name, for that person."""
        return int(self._store.value(f"SELECT count(*) FROM proposals WHERE {_OF_ALL_OR_OF_PERSON}", site, name))

    def listed(self, site: str | None, name: str | None, *, viewer: str, count: int, offset: int) -> list[Proposal]:
        """A page of those that `count` counts, with those of one person, proposer and origin next to each other.

        Those from cases follow the others. The login `viewer` finds its own last, for another must approve them.
        """
        from_case = f"origin LIKE '{_FROM_CASE}%'"
        select = f"""{_SELECT_PROPOSALS} WHERE {_OF_ALL_OR_OF_PERSON}
            ORDER BY {from_case}, {from_case} AND by = ?3, site, name, kind, by, origin, id LIMIT ?4 OFFSET ?5"""
        return [Proposal(**row) for row in self._store.rows(select, site, name, viewer, count, offset)]

    def among(self, site: str, proposal_ids: Iterable[int]) -> list[Proposal]:
        """Those of a site's proposals with these ids that still wait, oldest first."""
        proposals = []
        for proposal_id in sorted(set(proposal_ids)):
            row = self._store.row(f"{_SELECT_PROPOSALS} WHERE id = ? AND site = ?", proposal_id, site)
            if row:
                proposals.append(Proposal(**row))
        return proposals

    def image(self, proposal_id: int) -> bytes | None:
        """A proposal's image file, or None if it no longer waits."""
        image: bytes | None = self._store.value("SELECT image FROM proposals WHERE id = ?", proposal_id)
        return image

    def newest_images(self, site: str, name: str, kind: Kind, count: int) -> list[bytes]:
        """The images of a person's last `count` proposals of a kind, oldest first."""
        select = "SELECT image FROM proposals WHERE site = ? AND name = ? AND kind = ? ORDER BY id DESC LIMIT ?"
        return self._store.column(select, site, name, kind, count)[::-1]

    def other_name_for(self, site: str, proposed: ProposedImage) -> str | None:
        """Somebody else for whom this very image is proposed, if anybody."""
        select = "SELECT name FROM proposals WHERE site = ? AND name != ? AND digest = ?"
        name: str | None = self._store.value(select, site, proposed.name, digest_of(proposed.kind, proposed.image))
        return name

    def has_any_from_case(self, case_number: int) -> bool:
        """Whether a proposal from this case waits."""
        return bool(self._store.value("SELECT 1 FROM proposals WHERE origin = ?", case_origin(case_number)))

    def remove(self, proposal: Proposal) -> None:
        """Delete a proposal with its image."""
        self._store.rows("DELETE FROM proposals WHERE id = ?", proposal.id)

    def remove_from_case(self, case_number: int) -> None:
        """Delete all proposals that come from this case."""
        self._store.rows("DELETE FROM proposals WHERE origin = ?", case_origin(case_number))
